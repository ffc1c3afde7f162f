"""Lines and planes: one column given the others."""
