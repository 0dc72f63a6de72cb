"""Attention layers, set abstraction and other parts of networks."""
