"""Distributions of shapes whose landmarks correspond."""
