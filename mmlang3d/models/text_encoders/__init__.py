"""Sentences to token features."""
