"""Distributions with known parameters. They answer questions and hold no data."""
