"""Distributions with no formula: histograms and kernel densities."""
