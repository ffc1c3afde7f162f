"""What reading and writing model files share: field types, tags and migrations."""
