"""Data sets. Their pipelines' steps are in ``transforms``."""

from .grounding_datasets import (
    MultiTargetGroundingDataset,
    ReferIt3DGroundingDataset,
    ScanReferGroundingDataset,
    SceneVerseGroundingDataset,
    SentenceDataset,
)
from .scene_datasets import Nr3DCaptionDataset, ScanNetDetectionDataset, ScanReferCaptionDataset

__all__ = [
    "MultiTargetGroundingDataset",
    "Nr3DCaptionDataset",
    "ReferIt3DGroundingDataset",
    "ScanNetDetectionDataset",
    "ScanReferCaptionDataset",
    "ScanReferGroundingDataset",
    "SceneVerseGroundingDataset",
    "SentenceDataset",
]
