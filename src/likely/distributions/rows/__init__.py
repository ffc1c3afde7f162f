"""Questions asked of many rows at once, each row with its own empty cells."""
