"""Learning a distribution of shapes from examples."""
