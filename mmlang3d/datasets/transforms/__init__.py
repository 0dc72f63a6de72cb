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
    RandomMirror,
    RandomQuarterTurn,
    SampleObjectPoints,
    SelectContext,
)
from .imitation import ImitateDetector, LoadPredictedLabels
from .loading import LoadStoredScan, PackScanInputs
from .patches import PackScanPatches, ReuseSteps
from .roughening import RoughenScan

__all__ = [
    "CropOrRepeatScan",
    "DisturbCandidates",
    "ImitateDetector",
    "LoadCandidates",
    "LoadPredictedLabels",
    "LoadStoredScan",
    "PackGroundingInputs",
    "PackScanInputs",
    "PackScanPatches",
    "PoolScanCells",
    "RandomCuboidCrop",
    "RandomMirror",
    "RandomQuarterTurn",
    "RandomScanColor",
    "RandomScanFlip",
    "RandomScanPose",
    "RandomScanRotation",
    "ReuseSteps",
    "RoughenScan",
    "SampleObjectPoints",
    "SampleScanPoints",
    "SelectContext",
]
