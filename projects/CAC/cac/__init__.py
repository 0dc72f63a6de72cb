"""Curvature-Aware Captioning. Importing this registers its parts, and the shared ones."""

import mmlang3d.plugin  # noqa: F401

from .box_head import QueryBoxHead
from .caption_head import PrefixCaptionHead
from .captioner import CAC
from .context import BidirectionalContext
from .decoder import CaptionQueryBridge, DecoupledDecoder
from .dense_detection import DenseBoxHead, DenseQueryDetector
from .detector import VoteQueryDetector
from .encoder import RadiusMaskedEncoder
from .language_model import PrefixLanguageModel
from .losses import (
    AlignedGIoULoss,
    BackgroundWeightedLoss,
    CaptionLikelihoodLoss,
    CoordinateL1Loss,
    SelfCriticalLoss,
)
from .matcher import AlignedBoxMatcher
from .reward import CiderReward
from .vote_queries import VoteQueryGenerator

__all__ = [
    "CAC",
    "AlignedBoxMatcher",
    "AlignedGIoULoss",
    "BackgroundWeightedLoss",
    "BidirectionalContext",
    "CaptionLikelihoodLoss",
    "CaptionQueryBridge",
    "CiderReward",
    "CoordinateL1Loss",
    "DecoupledDecoder",
    "DenseBoxHead",
    "DenseQueryDetector",
    "PrefixCaptionHead",
    "PrefixLanguageModel",
    "QueryBoxHead",
    "RadiusMaskedEncoder",
    "SelfCriticalLoss",
    "VoteQueryDetector",
    "VoteQueryGenerator",
]
