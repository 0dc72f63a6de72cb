"""The oblique manifold: a vector of width D, cut into ``columns`` unit vectors."""

from __future__ import annotations

import torch
from torch import Tensor

COSINE_MARGIN = 1e-4  # keeps the slope of arccos below 71
MIN_NORM = 1e-12


def inverse_norms(x: Tensor, columns: int = 1) -> Tensor:
    """(..., D) to (..., columns), in at least float32.

    A zero column has no direction: it gets zero, and passes no gradient.
    """
    dtype = torch.promote_types(x.dtype, torch.float32)
    norm = torch.linalg.vector_norm(x.unflatten(-1, (columns, -1)), dim=-1, dtype=dtype)
    return torch.threshold(norm, MIN_NORM, torch.inf).reciprocal()


def project(x: Tensor, columns: int = 1) -> Tensor:
    """Scale each column of ``x`` (..., D) to unit length."""
    return (x.unflatten(-1, (columns, -1)) * inverse_norms(x, columns)[..., None]).flatten(-2)


def pairwise_distance(x: Tensor, y: Tensor, columns: int = 1) -> Tensor:
    """The root of the summed squared angles between columns, in radians.

    Takes projected points (..., L, D) and (..., S, D), and returns (..., L, S).
    """
    x, y = (points.unflatten(-1, (columns, -1)).transpose(-2, -3) for points in (x, y))
    angles = (x @ y.transpose(-1, -2)).clamp(-1 + COSINE_MARGIN, 1 - COSINE_MARGIN).acos()
    return angles.squeeze(-3) if columns == 1 else angles.square().sum(-3).sqrt()
