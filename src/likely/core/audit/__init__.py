"""Listing the suspect cells of a table, for any model."""
