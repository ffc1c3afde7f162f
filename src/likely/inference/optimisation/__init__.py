"""Climbing to an optimum."""
