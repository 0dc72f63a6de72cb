"""From files to structures and back, with the scan store. Needs no torch."""

from .annotations.references import read_references
from .scans import ScanFolder, read_scan

__all__ = ["ScanFolder", "read_references", "read_scan"]
