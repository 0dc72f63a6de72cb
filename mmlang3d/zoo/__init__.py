"""Checkpoint files, and weights by name."""
