"""The Lorentz model of hyperbolic space with curvature -c, for c > 0.

A point is held by its space part (..., D); its time part follows from that. The origin is zero.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor

Curvature = float | Tensor

MAX_RAPIDITY = math.asinh(2**15)  # products of two points then stay far inside float32
MIN_DIVISOR = 1e-8
# Where the cosh of a distance is less than this share of the product of the two time parts, an
# inner product has lost too many digits, and the kernels work from differences instead.
CANCELLED = 1 / 128
MIN_COSH = 1 + 1e-6  # the paper's 1 + 1e-15 is 1 in float32, where arcosh has no slope


def time_part(x: Tensor, c: Curvature) -> Tensor:
    """(..., D) to (..., 1)."""
    return (1 / c + x.square().sum(-1, keepdim=True)).sqrt()


def exp0(u: Tensor, c: Curvature) -> Tensor:
    """Map tangent vectors at the origin onto the manifold."""
    rapidity = scaled_norm(u, c)
    return u * (rapidity.clamp_max(MAX_RAPIDITY).sinh() / rapidity)


def log0(x: Tensor, c: Curvature) -> Tensor:
    """The inverse of :func:`exp0`."""
    norm = scaled_norm(x, c)
    return x * (norm.asinh() / norm)


def exp0_factors(u: Tensor, stretch: float | Tensor, sign: int = 1) -> Tensor:
    """(..., 2) in float32: what scales ``u`` to a space part, times ``sign``; and the time part.

    They give exp0 of ``u * stretch`` at curvature -1.
    """
    norm = _norm(u)
    rapidity = (norm * stretch).clamp_max(MAX_RAPIDITY)
    signed = rapidity if sign > 0 else -rapidity
    return torch.cat([signed.sinh() / norm, rapidity.cosh()], dim=-1)


def exp0_gradients(
    grad: Tensor, u: Tensor, factors: Tensor, stretch: Tensor
) -> tuple[Tensor, Tensor]:
    """From the gradient (..., D + 1) by the points, those by ``u`` and by each one's ``stretch``.

    The terms along ``u`` nearly cancel, and autograd would round each to the type of ``u`` first.
    """
    (by_space, by_time), (scale, time) = grad.split([u.shape[-1], 1], -1), factors.split(1, -1)
    norm = _norm(u)
    outward = (by_space * u).sum(-1, keepdim=True) / norm
    by_rapidity = torch.addcmul(outward * time, by_time, scale * norm) * scale.sign()
    by_rapidity = by_rapidity * (norm * stretch < MAX_RAPIDITY)
    along = (by_rapidity * stretch - scale * outward) / norm
    return torch.addcmul(by_space * scale, u, along), by_rapidity * norm


def _norm(u: Tensor) -> Tensor:
    norm = torch.linalg.vector_norm(u, dim=-1, keepdim=True, dtype=torch.float32)
    return norm.clamp_min(MIN_DIVISOR)


def pairwise_distance(x: Tensor, y: Tensor, c: Curvature) -> Tensor:
    """Geodesic distances (..., L, S) between points (..., L, D) and (..., S, D)."""
    cosh = c * (time_part(x, c) * time_part(y, c).transpose(-1, -2) - x @ y.transpose(-1, -2))
    return cosh.clamp_min(MIN_COSH).acosh() / c**0.5


def centroid(weights: Tensor, x: Tensor, c: Curvature) -> Tensor:
    """Lorentzian centroids (..., L, D) of points (..., S, D) under ``weights`` (..., L, S)."""
    space, time = weights @ x, weights @ time_part(x, c)
    squared_norm = c * (time.square() - space.square().sum(-1, keepdim=True))
    return space * squared_norm.clamp_min(1).rsqrt()


def scaled_norm(x: Tensor, c: Curvature) -> Tensor:
    """The root of c times the length, (..., 1), kept away from zero."""
    return (c**0.5 * torch.linalg.vector_norm(x, dim=-1, keepdim=True)).clamp_min(MIN_DIVISOR)
