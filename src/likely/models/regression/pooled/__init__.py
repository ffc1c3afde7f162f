"""A regression with an intercept for each label, drawn from a normal."""
