"""Workarounds for upstream faults, one a file; conversion to its boxes; our old import paths."""
