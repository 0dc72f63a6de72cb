"""Attention scored by geodesic distance, and its flat counterpart.

Shapes: q is (B, H, L, D), k is (B, H, S, D), v is (B, H, S, E), and the result is (B, H, L, E).
``attn_mask`` broadcasts to (B, H, L, S): True attends, a float adds to the logit. With
``neighbors`` as well, a pair must pass both. A fully masked row gives zeros.

The geometry runs in at least float32, also under autocast; the result has the dtype of ``q``.
``backend`` is "auto", "reference", "cpu" or "triton". Only the reference has second derivatives.
"""

from __future__ import annotations

import math
from functools import partial

import torch
from torch import Tensor

from mmlang3d.compat.precision import full_precision
from mmlang3d.compat.torch_compile import is_compiling
from mmlang3d.ops.backends import Variant, choose_backend
from mmlang3d.ops.self_check import TRIALS

from . import fused, reference
from .neighbors import Neighbors
from .trial import run_trial

SCORES = ("exp", "neg_distance")
AGGREGATIONS = ("centroid", "tangent")


def oblique_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    tau: float | Tensor = 1.0,
    columns: int = 1,
    normalize_value: bool = True,
    attn_mask: Tensor | None = None,
    neighbors: Neighbors | None = None,
    dropout_p: float = 0.0,
    backend: str = "auto",
) -> Tensor:
    """softmax(-d / tau) v, where d is the distance between q and k on the oblique manifold.

    Args:
        tau: a positive number, or a one-element tensor that may need a gradient.
        columns: how many unit vectors a head is cut into.
        normalize_value: whether v is projected too, by the same columns.
    """
    _check_inputs(q, k, v, attn_mask, neighbors, dropout_p)
    tau = checked_positive("tau", tau)
    for name, tensor in {"q": q, "v": v if normalize_value else q}.items():
        if columns < 1 or tensor.shape[-1] % columns:
            raise ValueError(f"columns={columns} must divide {name}'s width {tensor.shape[-1]}")
    pairs = fused.Pairs(attn_mask, neighbors, dropout_p)
    traits = (("columns", columns), ("normalize_value", normalize_value))
    backend = _backend("oblique_attention", backend, q, v, pairs, traits)
    options = (tau, columns, normalize_value)
    if backend != "reference":
        return fused.oblique_attention(q, k, v, *options, pairs, backend).to(q.dtype)
    with full_precision(q.device):
        return reference.oblique_attention(
            _widened(q), _widened(k), _widened(v), *options, _joint_mask(pairs), dropout_p
        ).to(q.dtype)


def lorentz_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    c: float | Tensor = 1.0,
    tau: float | Tensor = 1.0,
    scale: float | None = None,
    score: str = "exp",
    aggregation: str = "centroid",
    attn_mask: Tensor | None = None,
    neighbors: Neighbors | None = None,
    dropout_p: float = 0.0,
    backend: str = "auto",
) -> Tensor:
    """Attention in hyperbolic space. q, k and v are tangent vectors at the origin.

    Args:
        c: the curvature is -c. Like ``tau``, a positive number or a one-element tensor.
        scale: applied before the exponential map and undone after the logarithm; None is D ** -0.5.
        score: ``"exp"`` is the paper's softmax(exp(-d / tau)); ``"neg_distance"`` is
            softmax(-d / tau).
        aggregation: ``"centroid"`` averages v on the manifold; ``"tangent"`` averages it as it is.
    """
    _check_inputs(q, k, v, attn_mask, neighbors, dropout_p)
    c, tau = checked_positive("c", c), checked_positive("tau", tau)
    scale = q.shape[-1] ** -0.5 if scale is None else float(checked_positive("scale", scale))
    if score not in SCORES:
        raise ValueError(f"score must be one of {SCORES}, not {score!r}")
    if aggregation not in AGGREGATIONS:
        raise ValueError(f"aggregation must be one of {AGGREGATIONS}, not {aggregation!r}")
    pairs = fused.Pairs(attn_mask, neighbors, dropout_p)
    traits = (("score", score), ("aggregation", aggregation))
    backend = _backend("lorentz_attention", backend, q, v, pairs, traits)
    options = (c, tau, scale, score, aggregation)
    with torch.autocast(q.device.type, enabled=False):
        if backend != "reference":
            return fused.lorentz_attention(q, k, v, *options, pairs, backend).to(q.dtype)
        return reference.lorentz_attention(
            _widened(q), _widened(k), _widened(v), *options, _joint_mask(pairs), dropout_p
        ).to(q.dtype)


def dot_product_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    attn_mask: Tensor | None = None,
    neighbors: Neighbors | None = None,
    dropout_p: float = 0.0,
    backend: str = "auto",
) -> Tensor:
    """Ordinary attention. Where it has nothing to add, "auto" hands over to torch's own."""
    _check_inputs(q, k, v, attn_mask, neighbors, dropout_p)
    pairs = fused.Pairs(attn_mask, neighbors, dropout_p)
    is_plain = backend == "reference"
    # Torch's is fused already, but it cannot skip far pairs, nor drop out on the CPU.
    if backend == "auto" and neighbors is None and not (dropout_p and q.device.type == "cpu"):
        backend, is_plain = "reference", False
    backend = _backend("dot_product_attention", backend, q, v, pairs)
    if backend != "reference":
        return fused.dot_product_attention(q, k, v, pairs, backend).to(q.dtype)
    if is_plain:
        return reference.plain_dot_product_attention(q, k, v, _joint_mask(pairs), dropout_p)
    # Without attn_mask no row is empty: a point is its own neighbour.
    return reference.dot_product_attention(
        q, k, v, _joint_mask(pairs), dropout_p, has_empty_rows=attn_mask is not None
    )


def checked_positive(name: str, value: float | Tensor) -> float | Tensor:
    """``value``, as a float or a tensor without axes, once it is known to be positive."""
    if isinstance(value, Tensor) and value.numel() != 1:
        raise ValueError(f"{name} must be one number, got shape {tuple(value.shape)}")
    # Reading it would break the graph, or make the host wait for a GPU.
    if isinstance(value, Tensor) and (is_compiling() or value.device.type != "cpu"):
        return _widened(value.reshape(()))
    number = value.item() if isinstance(value, Tensor) else float(value)
    if not 0 < number < math.inf:
        raise ValueError(f"{name} must be positive and finite, got {number}")
    return _widened(value.reshape(())) if isinstance(value, Tensor) else number


def _widened(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _backend(
    op: str,
    requested: str,
    q: Tensor,
    v: Tensor,
    pairs: fused.Pairs,
    traits: Variant = (),
) -> str:
    variant = (
        ("dtype", q.dtype),
        ("width", int(q.shape[-1])),
        ("value_width", int(v.shape[-1])),
        ("mask_dtype", None if pairs.mask is None else pairs.mask.dtype),
        ("near", pairs.neighbors is not None),
        ("dropout", pairs.dropout_p > 0),
    )
    backend = choose_backend(op, requested, q.device, variant + traits)
    return backend if q.numel() and v.numel() else "reference"


def _joint_mask(pairs: fused.Pairs) -> Tensor | None:
    attn_mask, neighbors, _ = pairs
    if neighbors is None:
        return attn_mask
    near = neighbors.to_mask()
    if attn_mask is None:
        return near
    if attn_mask.dtype == torch.bool:
        return attn_mask & near
    return torch.where(near, attn_mask, -torch.inf)


def _check_inputs(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    attn_mask: Tensor | None,
    neighbors: Neighbors | None,
    dropout_p: float,
) -> None:
    if not (
        q.ndim == k.ndim == v.ndim == 4
        and q.shape[:2] == k.shape[:2]
        and k.shape[:3] == v.shape[:3]
        and q.shape[3] == k.shape[3] > 0
    ):
        shapes = ", ".join(str(tuple(x.shape)) for x in (q, k, v))
        raise ValueError(f"q, k, v must be (B, H, L, D), (B, H, S, D), (B, H, S, E), got {shapes}")
    if not (q.is_floating_point() and q.dtype == k.dtype == v.dtype):
        raise TypeError(
            f"q, k, v must share one floating dtype, got {q.dtype}, {k.dtype}, {v.dtype}"
        )
    if any(x is not None and x.device != q.device for x in (k, v, attn_mask, neighbors)):
        raise ValueError(f"k, v, attn_mask and neighbors must be on q's device, {q.device}")
    if not 0 <= dropout_p <= 1:
        raise ValueError(f"dropout_p must lie in [0, 1], got {dropout_p}")
    full = (*q.shape[:3], k.shape[2])
    if neighbors is not None and neighbors.shape != (full[0], *full[2:]):
        raise ValueError(f"neighbors are for {neighbors.shape}, but (B, H, L, S) is {full}")
    if attn_mask is None:
        return
    if attn_mask.dtype != torch.bool and not attn_mask.is_floating_point():
        raise TypeError(f"attn_mask must be boolean or floating, got {attn_mask.dtype}")
    sizes = zip(attn_mask.shape[::-1], full[::-1], strict=False)
    if attn_mask.ndim > 4 or any(size not in (1, wanted) for size, wanted in sizes):
        raise ValueError(f"attn_mask {tuple(attn_mask.shape)} does not broadcast to {full}")


for _op in (oblique_attention, lorentz_attention, dot_product_attention):
    TRIALS[_op.__name__] = partial(run_trial, _op)
