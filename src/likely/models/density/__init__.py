"""Histograms and kernel densities."""
