"""The table model: a Bayesian mixture over number and label columns together."""
