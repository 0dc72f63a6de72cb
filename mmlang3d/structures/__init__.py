"""Scans, references and classes, as plain NumPy data.

Lengths are metres and z is up. Everything is in the scan's *aligned* frame, where walls run along
the axes. A box is axis-aligned and held as six numbers: geometric centre, then size. Only
``compat.depth_boxes`` converts to and from MMDetection3D's bottom-centred boxes.
"""

from .classes import CLASSES, NO_CLASS, class_of_nyu40
from .reference import Reference
from .scan import NO_OBJECT, Scan, ScanObject, boxes_of

__all__ = [
    "CLASSES",
    "NO_CLASS",
    "NO_OBJECT",
    "Reference",
    "Scan",
    "ScanObject",
    "boxes_of",
    "class_of_nyu40",
]
