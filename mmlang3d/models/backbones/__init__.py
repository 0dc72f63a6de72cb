"""Backbones that any model may use."""
