"""Families fitted through their likelihood alone, with a prior for each parameter."""
