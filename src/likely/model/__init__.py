"""Fitting, the fitted model, and its file."""
