"""What a fit may keep of its rows, so that later ones can be tested for drift."""
