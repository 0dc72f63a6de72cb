"""Attention by geodesic distance, as a PyTorch reference and as CPU and Triton kernels."""

from .functions import (
    AGGREGATIONS,
    SCORES,
    checked_positive,
    dot_product_attention,
    lorentz_attention,
    oblique_attention,
)
from .neighbors import Neighbors, radius_neighbors

__all__ = [
    "AGGREGATIONS",
    "SCORES",
    "Neighbors",
    "checked_positive",
    "dot_product_attention",
    "lorentz_attention",
    "oblique_attention",
    "radius_neighbors",
]
