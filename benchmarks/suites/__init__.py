"""Each module has `rows()`, which yields a `Row` for each job."""
