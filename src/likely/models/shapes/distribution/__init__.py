"""Gaussians over whole shapes."""
