"""Turn unreliable data into a probability model, and ask it anything."""
