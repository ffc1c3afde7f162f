"""The table model, which `lk.fit` uses when no family is given."""
