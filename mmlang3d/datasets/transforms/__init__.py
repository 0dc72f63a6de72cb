"""The steps of the pipelines."""

from .augmentation import (
    RandomCuboidCrop,
    RandomScanColor,
    RandomScanFlip,
    RandomScanPose,
    RandomScanRotation,
    SampleScanPoints,
)
from .detector_noise import ImitateDetector, LoadPredictedLabels
from .grounding import (
    DisturbCandidates,
    LoadCandidates,
    PackGroundingInputs,
    RandomMirror,
    RandomQuarterTurn,
    SampleObjectPoints,
    SelectContext,
)
from .loading import LoadStoredScan, PackScanInputs
from .object_superpoints import LoadObjectSuperpoints
from .sensor_noise import RoughenScan
from .superpoints import AugmentSuperpoints, PackSuperpoints, ReuseSteps
from .test_time_aug import RotatedViews
from .voxels import CropOrRepeatScan, PoolScanCells

__all__ = [
    "AugmentSuperpoints",
    "CropOrRepeatScan",
    "DisturbCandidates",
    "ImitateDetector",
    "LoadCandidates",
    "LoadObjectSuperpoints",
    "LoadPredictedLabels",
    "LoadStoredScan",
    "PackGroundingInputs",
    "PackScanInputs",
    "PackSuperpoints",
    "PoolScanCells",
    "RandomCuboidCrop",
    "RandomMirror",
    "RandomQuarterTurn",
    "RandomScanColor",
    "RandomScanFlip",
    "RandomScanPose",
    "RandomScanRotation",
    "ReuseSteps",
    "RotatedViews",
    "RoughenScan",
    "SampleObjectPoints",
    "SampleScanPoints",
    "SelectContext",
]
