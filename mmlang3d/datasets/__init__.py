"""Readers, the scan store and generated rooms.

This module needs neither torch nor MMDetection3D. The datasets and transforms, which do, are
registered by importing ``mmlang3d.plugin``.
"""

from .own_scan import read_own_scan
from .readers.references import read_references
from .scans import ScanFolder, read_scan

__all__ = ["ScanFolder", "read_own_scan", "read_references", "read_scan"]
