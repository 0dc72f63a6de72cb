"""Layers that any model may use."""

from .data_preprocessors.uploads import BatchUploader
from .layers.attention import (
    DotProductAttention,
    LorentzAttention,
    ObliqueAttention,
    ProjectedAttention,
    build_attention,
)
from .layers.pooling_stage import PoolingStage
from .layers.set_abstraction import SetAbstraction
from .object_encoders import (
    BackboneObjectEncoder,
    DetectorFeatureEncoder,
    LabelObjectEncoder,
    PointNetObjectEncoder,
)
from .text_encoders.hugging_face import HuggingFaceTextEncoder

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
    "build_attention",
]
