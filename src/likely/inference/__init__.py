"""Algorithms that take functions and summaries, and know no family."""
