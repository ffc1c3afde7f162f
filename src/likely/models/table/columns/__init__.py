"""The column types: what a column can hold, and the latent variables that stand for it."""
