"""What to fit: each family has its summary, its estimate and its conjugate update."""
