"""The chain: each column given those before it, from which new rows are drawn."""
