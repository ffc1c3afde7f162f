"""Hierarchical priors: what groups learn from each other. They know no family."""
