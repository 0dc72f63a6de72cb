"""Errors, limits, atomic files, progress and the model hub. Needs no torch."""
