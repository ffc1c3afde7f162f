"""Mixtures: their family and fit, and each kind of component that EM can take."""
