"""The door for data: sources, column types, and the fold over blocks of rows."""
