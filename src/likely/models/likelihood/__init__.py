"""Any likelihood, with any priors."""
