"""What a table model keeps of its rows, so that later ones can be tested for drift."""
