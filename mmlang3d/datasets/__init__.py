"""Data sets and their transforms.

The names load on first use, so the readers among them need neither torch nor MMDetection3D.
"""

from mmlang3d.utils.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        ".grounding_datasets": [
            "MultiTargetGroundingDataset",
            "ReferIt3DGroundingDataset",
            "ScanReferGroundingDataset",
            "SentenceDataset",
        ],
        ".scene_datasets": [
            "Nr3DCaptionDataset",
            "ScanNetDetectionDataset",
            "ScanReferCaptionDataset",
        ],
        ".transforms": [
            "CropOrRepeatScan",
            "DisturbCandidates",
            "ImitateDetector",
            "LoadCandidates",
            "LoadPredictedLabels",
            "PoolScanCells",
            "RandomScanColor",
            "RandomScanPose",
            "LoadStoredScan",
            "PackGroundingInputs",
            "PackScanInputs",
            "RandomCuboidCrop",
            "RandomMirror",
            "RandomQuarterTurn",
            "RandomScanFlip",
            "RandomScanRotation",
            "SampleObjectPoints",
            "SampleScanPoints",
            "SelectContext",
        ],
        "mmlang3d.io": ["ScanFolder", "read_own_scan", "read_references", "read_scan"],
    },
)
