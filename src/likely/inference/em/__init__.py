"""EM for mixtures: its steps, its search for a start, and the choice of their size."""
