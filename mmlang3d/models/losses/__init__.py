"""Losses that any model may use."""
