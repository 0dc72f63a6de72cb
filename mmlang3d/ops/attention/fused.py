"""Attention that never stores the L x S matrix. Inputs are already checked, and not empty.

Work per token is plain torch here. Work per pair is one kernel, shared by all geometries.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor

from mmlang3d.ops.library import register, triton_kernels

from . import cpu, lorentz, oblique
from .neighbors import Neighbors
from .problem import DOT, LORENTZ_DISTANCE, LORENTZ_EXP, OBLIQUE, Gradients, Outputs, Problem

_ROUNDING = 2**-21

Factors = tuple[Tensor | None, Tensor | None, Tensor | None]


class Pairs(NamedTuple):
    """What decides whether, and with what bias, a query meets a key."""

    mask: Tensor | None
    neighbors: Neighbors | None
    dropout_p: float


def dot_product_attention(q: Tensor, k: Tensor, v: Tensor, pairs: Pairs, backend: str) -> Tensor:
    return _attend((q, k, v), (None, None, None), DOT, q.shape[-1] ** -0.5, pairs, backend)


def oblique_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    tau: float | Tensor,
    columns: int,
    normalize_value: bool,
    pairs: Pairs,
    backend: str,
) -> Tensor:
    with torch.no_grad():  # the kernels differentiate through these themselves
        v_factors = oblique.inverse_norms(v, columns) if normalize_value else None
        factors = (oblique.inverse_norms(q, columns), oblique.inverse_norms(k, columns), v_factors)
    return _attend((q, k, v), factors, OBLIQUE, 1 / tau, pairs, backend)


def lorentz_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    c: float | Tensor,
    tau: float | Tensor,
    scale: float,
    score: str,
    aggregation: str,
    pairs: Pairs,
    backend: str,
) -> Tensor:
    """Works on the hyperboloid of curvature -1, which is the real one enlarged by root c."""
    stretch = c**0.5 * scale
    on_manifold = aggregation == "centroid"
    if on_manifold and v.dtype == torch.float16:
        v = v.float()  # float16 lacks the range for the weights and gradients of such points
    with torch.no_grad():  # the backward pass differentiates through these itself
        # With q's space part negated, a plain inner product is the cosh of the distance.
        v_factors = lorentz.exp0_factors(v, stretch) if on_manifold else None
        factors = (
            lorentz.exp0_factors(q, stretch, -1),
            lorentz.exp0_factors(k, stretch),
            v_factors,
        )
    geometry = LORENTZ_EXP if score == "exp" else LORENTZ_DISTANCE
    mean = _attend((q, k, v), factors, geometry, 1 / (c**0.5 * tau), pairs, backend, stretch)
    if not on_manifold:
        return mean
    space, time = mean.split([v.shape[-1], 1], dim=-1)
    length = torch.linalg.vector_norm(space, dim=-1, keepdim=True).clamp_min(lorentz.MIN_DIVISOR)
    squared_norm = (time - length) * (time + length)
    # It is 1 where one value has all the weight. Within rounding of that, 1 is the best guess.
    to_centroid = squared_norm.where(squared_norm > 1 + _ROUNDING * time.square(), 1).rsqrt()
    return space * ((length * to_centroid).asinh() / (length * stretch))


def _attend(
    tokens: tuple[Tensor, Tensor, Tensor],
    factors: Factors,
    geometry: int,
    beta: float | Tensor,
    pairs: Pairs,
    backend: str,
    stretch: float | Tensor | None = None,
) -> Tensor:
    """``stretch`` is that of the Lorentz ``factors``."""
    mask, neighbors, dropout_p = pairs
    device = tokens[0].device
    rows = [x.float() if backend == "cpu" else x for x in tokens]
    # A view each, since torch.compile refuses a function that is given one tensor twice.
    rows = [x.view_as(x) if x.stride(-1) == 1 else x.contiguous() for x in rows]
    return _FusedAttention.apply(
        *rows,
        *(None if f is None else f.contiguous() for f in factors),
        _number_on(device, beta),
        mask if mask is None or mask.dtype == torch.bool else mask.float(),
        None if neighbors is None else neighbors.xyz.float().contiguous(),
        torch.randint(2**31, (), dtype=torch.int32, device=device) if dropout_p else None,
        geometry,
        0.0 if neighbors is None else neighbors.radius,
        float(dropout_p),
        backend,
        None if stretch is None else _number_on(device, stretch),
    )


def _number_on(device: torch.device, value: float | Tensor) -> Tensor:
    if isinstance(value, Tensor):
        return value.to(device, torch.float32)
    return torch.full((), value, dtype=torch.float32, device=device)


class _FusedAttention(torch.autograd.Function):
    """Takes the fields of a Problem."""

    @staticmethod
    def forward(ctx: Any, *fields: Any) -> Tensor:
        out, stats = torch.ops.mmlang3d.attend(*fields)
        ctx.save_for_backward(out, stats, fields[-1], *fields[:10])
        ctx.settings = fields[10:-1]
        return out

    @staticmethod
    def backward(ctx: Any, grad_out: Tensor) -> Any:
        if torch.is_grad_enabled():
            raise RuntimeError('Second derivatives of attention need backend="reference".')
        out, stats, stretch, *tensors = ctx.saved_tensors
        problem = Problem._make([*tensors, *ctx.settings, stretch])
        with_beta, with_mask = ctx.needs_input_grad[6:8]
        *by_tokens, by_beta, by_mask = torch.ops.mmlang3d.attend_backward(
            grad_out.contiguous(), out, stats, with_beta, with_mask, *problem
        )
        by_stretches = []
        for index, (tokens, factors) in enumerate(zip(tensors[:3], tensors[3:6], strict=True)):
            if stretch is None or factors is None:
                continue
            if problem.backend == "cpu":
                pair = by_tokens[index].split([tokens.shape[3], 1], dim=-1)
            else:
                pair = lorentz.exp0_gradients(by_tokens[index], tokens, factors, stretch)
            by_tokens[index] = pair[0]
            by_stretches.append(pair[1])
        by_stretch = torch.cat(by_stretches, dim=2).sum() if ctx.needs_input_grad[-1] else None
        by_beta = by_beta if with_beta else None
        by_mask = by_mask.sum_to_size(tensors[7].shape) if with_mask else None
        return *by_tokens, *[None] * 3, by_beta, by_mask, *[None] * 6, by_stretch


def _kernels(problem: Problem) -> Any:
    return triton_kernels("attention") if problem.backend == "triton" else cpu


def _forward(*fields: Any) -> tuple[Tensor, ...]:
    problem = Problem(*fields)
    outputs = Outputs.allocate(problem)
    _kernels(problem).attend(problem, outputs)
    return tuple(outputs)


def _backward(
    grad_out: Tensor, out: Tensor, stats: Tensor, with_beta: bool, with_mask: bool, *fields: Any
) -> tuple[Tensor, ...]:
    problem = Problem(*fields)
    gradients = Gradients.allocate(problem, with_beta, with_mask)
    _kernels(problem).attend_backward(problem, Outputs(out, stats), grad_out, gradients)
    return tuple(gradients)


_FIELDS = (
    "Tensor q, Tensor k, Tensor v, Tensor? q_factors, Tensor? k_factors, Tensor? v_factors, "
    "Tensor beta, Tensor? mask, Tensor? xyz, Tensor? seed, int geometry, float radius, "
    "float dropout_p, str backend, Tensor? stretch"
)
register(
    f"attend({_FIELDS}) -> (Tensor, Tensor)",
    _forward,
    lambda *fields: tuple(Outputs.allocate(Problem(*fields))),
)
register(
    "attend_backward(Tensor grad_out, Tensor out, Tensor stats, bool with_beta, bool with_mask, "
    f"{_FIELDS}) -> (Tensor, Tensor, Tensor, Tensor, Tensor)",
    _backward,
    lambda *arguments: tuple(Gradients.allocate(Problem(*arguments[5:]), *arguments[3:5])),
)
