"""Layers that any model may use."""

from .attention import DotProductAttention, LorentzAttention, ObliqueAttention, ProjectedAttention
from .set_abstraction import SetAbstraction

__all__ = [
    "DotProductAttention",
    "LorentzAttention",
    "ObliqueAttention",
    "ProjectedAttention",
    "SetAbstraction",
]
