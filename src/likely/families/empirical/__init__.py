"""Fits that let the data speak: histograms, kernel densities, and the closest on bins."""
