"""From a user's cloud to a scan that the models can read. Needs no torch."""

from .canonical_frame import read_own_scan

__all__ = ["read_own_scan"]
