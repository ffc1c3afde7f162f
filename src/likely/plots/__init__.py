"""Pictures. Matplotlib loads only when one is asked for."""
