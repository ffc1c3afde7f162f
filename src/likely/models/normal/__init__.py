"""The normal and Student t families, alone and as components."""
