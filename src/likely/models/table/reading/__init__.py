"""Choosing each column's type from a sample of the rows."""
