"""Compiled loops over one block of rows: arrays in, arrays out."""
