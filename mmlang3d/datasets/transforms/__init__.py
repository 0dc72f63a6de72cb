"""The steps of the pipelines."""

from .augmentation import RandomCuboidCrop, RandomScanFlip, RandomScanRotation, SampleScanPoints
from .grounding import (
    LoadCandidates,
    PackGroundingInputs,
    RandomQuarterTurn,
    SampleObjectPoints,
    SelectContext,
)
from .loading import LoadStoredScan, PackScanInputs

__all__ = [
    "LoadCandidates",
    "LoadStoredScan",
    "PackGroundingInputs",
    "PackScanInputs",
    "RandomCuboidCrop",
    "RandomQuarterTurn",
    "RandomScanFlip",
    "RandomScanRotation",
    "SampleObjectPoints",
    "SampleScanPoints",
    "SelectContext",
]
