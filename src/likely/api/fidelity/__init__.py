"""`fidelity`: how alike a synthetic table and the real one are, and whether rows were copied."""
