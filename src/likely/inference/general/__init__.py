"""Inference for any likelihood and any prior: optimisation, and sequential Monte Carlo."""
