"""Workarounds for upstream faults, one per file, each naming the versions that need it."""
