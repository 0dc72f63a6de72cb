"""Scoring. ``metrics`` wraps it for mmengine; the rest needs no MMDetection3D."""
