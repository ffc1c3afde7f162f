"""Mergeable, centred sums of rows."""
