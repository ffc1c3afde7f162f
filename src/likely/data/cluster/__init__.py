"""Rows that stay on a Dask cluster. Nothing here is imported until such data is given."""
