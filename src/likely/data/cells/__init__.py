"""What a cell means: numbers, labels, dates and empty cells."""
