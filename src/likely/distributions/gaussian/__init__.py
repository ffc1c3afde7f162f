"""Gaussian and Student t vectors, and their conjugate priors."""
