"""Layers that any model may use."""

from .backbones.superpoint_backbone import SuperpointBackbone, SuperpointTokenizer
from .data_preprocessors.uploads import BatchUploader
from .dense_heads.superpoint_mask_head import SuperpointMaskHead
from .detectors.exemplar_detector import ExemplarDetector
from .detectors.stock_adapter import StockDetectorAdapter
from .detectors.superpoint_detector import SuperpointDetector
from .layers.attention import (
    DotProductAttention,
    LorentzAttention,
    ObliqueAttention,
    ProjectedAttention,
    build_attention,
)
from .layers.point_backbone import Seeds
from .layers.pooling_stage import PoolingStage
from .layers.set_abstraction import SetAbstraction
from .object_encoders import (
    BackboneObjectEncoder,
    DetectorFeatureEncoder,
    LabelObjectEncoder,
    PointNetObjectEncoder,
)
from .test_time_augs.rotations import RotationTTAModel
from .text_encoders.hugging_face import HuggingFaceTextEncoder

__all__ = [
    "BackboneObjectEncoder",
    "BatchUploader",
    "DetectorFeatureEncoder",
    "DotProductAttention",
    "ExemplarDetector",
    "HuggingFaceTextEncoder",
    "LabelObjectEncoder",
    "LorentzAttention",
    "ObliqueAttention",
    "PointNetObjectEncoder",
    "PoolingStage",
    "ProjectedAttention",
    "RotationTTAModel",
    "Seeds",
    "SetAbstraction",
    "StockDetectorAdapter",
    "SuperpointBackbone",
    "SuperpointDetector",
    "SuperpointMaskHead",
    "SuperpointTokenizer",
    "build_attention",
]
