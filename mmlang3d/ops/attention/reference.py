"""Attention in plain PyTorch. Inputs are already checked; the geodesic ones are widened too."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional as F

from mmlang3d.compat.torch_compile import is_compiling

from . import lorentz, oblique


def oblique_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    tau: float | Tensor,
    columns: int,
    normalize_value: bool,
    mask: Tensor | None,
    dropout_p: float,
) -> Tensor:
    q, k = oblique.project(q, columns), oblique.project(k, columns)
    logits = oblique.pairwise_distance(q, k, columns) * (-1 / tau)
    values = oblique.project(v, columns) if normalize_value else v
    return _weights(logits, mask, dropout_p) @ values


def lorentz_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    c: float | Tensor,
    tau: float | Tensor,
    scale: float,
    score: str,
    aggregation: str,
    mask: Tensor | None,
    dropout_p: float,
) -> Tensor:
    # Between near points far from the origin, float32's inner product would cancel to nothing.
    wide = torch.float32 if q.device.type == "mps" else torch.float64
    curvature = c.to(wide) if isinstance(c, Tensor) else c
    queries, keys = (lorentz.exp0(x.to(wide) * scale, curvature) for x in (q, k))
    logits = lorentz.pairwise_distance(queries, keys, curvature).to(q.dtype) * (-1 / tau)
    weights = _weights(logits.exp() if score == "exp" else logits, mask, dropout_p)
    if aggregation == "tangent":
        return weights @ v
    centroids = lorentz.centroid(
        weights.to(wide), lorentz.exp0(v.to(wide) * scale, curvature), curvature
    )
    return (lorentz.log0(centroids, curvature) / scale).to(v.dtype)


def dot_product_attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, dropout_p: float, has_empty_rows: bool
) -> Tensor:
    """torch's own, in any dtype. Before torch 2.5 it gave NaN for a fully masked row."""
    if mask is None or not has_empty_rows:
        return F.scaled_dot_product_attention(q, k, v, mask, dropout_p)
    if mask.dtype == torch.bool:
        empty = ~mask.any(-1, keepdim=True)
        mask = mask | empty
    else:
        empty = (mask == -torch.inf).all(-1, keepdim=True)
        mask = mask.masked_fill(empty, 0).to(q.dtype)
    # Torch makes floats of every entry that it is given, so the other axes stay unexpanded.
    mask = mask[(None,) * (4 - mask.ndim)].expand(-1, -1, -1, k.shape[2])
    mixed = F.scaled_dot_product_attention(q, k, v, mask, dropout_p)
    # Asking a GPU would make the host wait.
    if q.is_cpu and not is_compiling() and not empty.any():
        return mixed
    return mixed * ~empty


def plain_dot_product_attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, dropout_p: float
) -> Tensor:
    """Step by step, since torch's fused forms have no second derivative."""
    return _weights(q @ k.transpose(-1, -2) * q.shape[-1] ** -0.5, mask, dropout_p) @ v


def _weights(logits: Tensor, mask: Tensor | None, dropout_p: float) -> Tensor:
    """Softmax over the keys; a fully masked row gives zeros, and finite gradients."""
    if mask is None:
        return F.dropout(logits.softmax(-1), dropout_p)
    if mask.dtype == torch.bool:
        mask = logits.new_zeros(mask.shape).masked_fill_(~mask, -torch.inf)
    empty = (mask == -torch.inf).all(-1, keepdim=True)
    weights = (logits + mask.masked_fill(empty, 0).to(logits.dtype)).softmax(-1)
    return F.dropout(weights * ~empty, dropout_p)
