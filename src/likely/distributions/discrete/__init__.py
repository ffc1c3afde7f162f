"""Distributions of counts and labels, and their conjugate priors."""
