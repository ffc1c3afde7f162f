"""Drift between tables and models, and matching by distribution."""
