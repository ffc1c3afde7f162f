"""A fit for each group of rows."""
