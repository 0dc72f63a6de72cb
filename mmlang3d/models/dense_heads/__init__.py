"""Heads that predict objects from a backbone's features."""
