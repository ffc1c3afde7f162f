"""A normal that outliers do not move."""
