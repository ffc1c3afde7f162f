"""Making the profile of a table's rows."""
