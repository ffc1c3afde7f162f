"""Distances and information between distributions."""
