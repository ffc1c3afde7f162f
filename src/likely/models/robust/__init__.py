"""Location and scatter that outliers do not move."""
