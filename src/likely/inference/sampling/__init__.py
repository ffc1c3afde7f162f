"""Posteriors that have no closed form."""
