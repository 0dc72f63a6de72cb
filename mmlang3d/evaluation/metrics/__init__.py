"""The scores as mmengine metrics. Each keeps one small record a sample, and no points."""

from .captioning import DenseCaptionMetric
from .detection import AlignedDetectionMetric
from .grounding import GroundingMetric

__all__ = ["AlignedDetectionMetric", "DenseCaptionMetric", "GroundingMetric"]
