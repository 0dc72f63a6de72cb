"""The steps of the pipelines."""

from .augmentation import (
    RandomCuboidCrop,
    RandomScanColor,
    RandomScanFlip,
    RandomScanPose,
    RandomScanRotation,
    SampleScanPoints,
)
from .cells import CropOrRepeatScan, PoolScanCells
from .grounding import (
    DisturbCandidates,
    LoadCandidates,
    PackGroundingInputs,
    RandomQuarterTurn,
    SampleObjectPoints,
    SelectContext,
)
from .loading import LoadStoredScan, PackScanInputs

__all__ = [
    "CropOrRepeatScan",
    "DisturbCandidates",
    "LoadCandidates",
    "LoadStoredScan",
    "PackGroundingInputs",
    "PackScanInputs",
    "PoolScanCells",
    "RandomCuboidCrop",
    "RandomQuarterTurn",
    "RandomScanColor",
    "RandomScanFlip",
    "RandomScanPose",
    "RandomScanRotation",
    "SampleObjectPoints",
    "SampleScanPoints",
    "SelectContext",
]
