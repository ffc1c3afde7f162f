"""One column, given the others."""
