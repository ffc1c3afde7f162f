"""Mixtures of any family's components."""
