"""The table model's audit: which cells are wrong, and in what way."""
