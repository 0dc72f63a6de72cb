"""From files to structures and back, with the scan store. Needs no torch."""

from .own_scan import read_own_scan
from .references import read_references
from .scans import ScanFolder, read_scan

__all__ = ["ScanFolder", "read_own_scan", "read_references", "read_scan"]
