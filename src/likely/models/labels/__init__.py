"""Families of labels, and of their counts."""
