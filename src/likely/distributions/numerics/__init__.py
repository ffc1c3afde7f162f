"""Quadrature, roots and special functions."""
