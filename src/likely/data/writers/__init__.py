"""Writing rows and answers."""
