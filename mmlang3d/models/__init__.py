"""Layers that any model may use."""

from .attention import (
    DotProductAttention,
    LorentzAttention,
    ObliqueAttention,
    ProjectedAttention,
    build_attention,
)
from .object_encoders import (
    BackboneObjectEncoder,
    DetectorFeatureEncoder,
    LabelObjectEncoder,
    PointNetObjectEncoder,
)
from .pooling_stage import PoolingStage
from .set_abstraction import SetAbstraction
from .text_encoder import HuggingFaceTextEncoder
from .uploads import BatchUploader
from .word_encoder import WordVectorTextEncoder

__all__ = [
    "BackboneObjectEncoder",
    "BatchUploader",
    "DetectorFeatureEncoder",
    "DotProductAttention",
    "HuggingFaceTextEncoder",
    "LabelObjectEncoder",
    "LorentzAttention",
    "ObliqueAttention",
    "PointNetObjectEncoder",
    "PoolingStage",
    "ProjectedAttention",
    "SetAbstraction",
    "WordVectorTextEncoder",
    "build_attention",
]
