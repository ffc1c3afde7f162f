"""Exact zeros, and another family for the rest."""
