"""Detectors that are in neither paper, and what a captioner asks of any detector."""
