"""Which source some rows resemble, and whether two tables are alike."""
