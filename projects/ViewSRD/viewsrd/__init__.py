"""Structured multi-view decomposition. Importing this registers its parts, and the shared ones."""

import mmlang3d.plugin  # noqa: F401

from .aggregation import TextualAggregation
from .classifier import TargetClassifier, TargetClassMetric
from .contracts import Fusion, GroundingHead, ObjectEncoder, RowLoss
from .grounder import ViewSRD
from .head import AnchorTargetHead
from .losses import RowCrossEntropyLoss, StockRowLoss
from .matching_head import MatchHead
from .modules import ViewFusion, ViewSceneModule, ViewTextModule
from .pairwise import PairwiseBias
from .relations import RelationFusion
from .srd import (
    ClauseRewriter,
    LocalLanguageModel,
    QuantizedLanguageModel,
    QueryParaphraser,
    RelationDecoupler,
    ServedLanguageModel,
)
from .superpoint_encoder import SuperpointObjectEncoder
from .views import ViewTokens

__all__ = [
    "AnchorTargetHead",
    "ClauseRewriter",
    "Fusion",
    "GroundingHead",
    "LocalLanguageModel",
    "MatchHead",
    "ObjectEncoder",
    "PairwiseBias",
    "QuantizedLanguageModel",
    "QueryParaphraser",
    "RelationDecoupler",
    "RelationFusion",
    "RowCrossEntropyLoss",
    "RowLoss",
    "ServedLanguageModel",
    "StockRowLoss",
    "SuperpointObjectEncoder",
    "TargetClassMetric",
    "TargetClassifier",
    "TextualAggregation",
    "ViewFusion",
    "ViewSRD",
    "ViewSceneModule",
    "ViewTextModule",
    "ViewTokens",
]
