"""Workarounds for upstream faults, one a file, and conversion to MMDetection3D's boxes."""
