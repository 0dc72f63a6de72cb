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

    def exp0_factors(tokens: Tensor, sign: int = 1) -> Tensor:
        rapidity = lorentz.scaled_norm(tokens, stretch**2)
        capped = rapidity.clamp_max(lorentz.MAX_RAPIDITY)
        return torch.cat([sign * stretch * capped.sinh() / rapidity, capped.cosh()], dim=-1)

    # With q's space part negated, a plain inner product is the cosh of the distance.
    on_manifold = aggregation == "centroid"
    factors = (exp0_factors(q, -1), exp0_factors(k), exp0_factors(v) if on_manifold else None)
    geometry = LORENTZ_EXP if score == "exp" else LORENTZ_DISTANCE
    mean = _attend((q, k, v), factors, geometry, 1 / (c**0.5 * tau), pairs, backend)
    if not on_manifold:
        return mean
    space, time = mean.split([v.shape[-1], 1], dim=-1)
    length = lorentz.scaled_norm(space, 1.0)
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
) -> Tensor:
    mask, neighbors, dropout_p = pairs
    device = tokens[0].device
    rows = [x.float() if backend == "cpu" else x for x in tokens]
    # A view each, since torch.compile refuses a function that is given one tensor twice.
    rows = [x.view_as(x) if x.stride(-1) == 1 else x.contiguous() for x in rows]
    if not isinstance(beta, Tensor):
        beta = torch.full((), beta, dtype=torch.float32, device=device)
    return _FusedAttention.apply(
        *rows,
        *(None if f is None else f.float().contiguous() for f in factors),
        beta.to(device, torch.float32),
        mask if mask is None or mask.dtype == torch.bool else mask.float(),
        None if neighbors is None else neighbors.xyz.float().contiguous(),
        torch.randint(2**31, (), dtype=torch.int32, device=device) if dropout_p else None,
        geometry,
        0.0 if neighbors is None else neighbors.radius,
        float(dropout_p),
        backend,
    )


class _FusedAttention(torch.autograd.Function):
    """Takes the fields of a Problem."""

    @staticmethod
    def forward(ctx: Any, *fields: Any) -> Tensor:
        out, stats = torch.ops.mmlang3d.attend(*fields)
        ctx.save_for_backward(out, stats, *fields[:10])
        ctx.settings = fields[10:]
        return out

    @staticmethod
    def backward(ctx: Any, grad_out: Tensor) -> Any:
        if torch.is_grad_enabled():
            raise RuntimeError('Second derivatives of attention need backend="reference".')
        out, stats, *tensors = ctx.saved_tensors
        problem = Problem(*tensors, *ctx.settings)
        with_mask = problem.mask is not None and ctx.needs_input_grad[7]
        *mapped, beta, mask = torch.ops.mmlang3d.attend_backward(
            grad_out.contiguous(), out, stats, with_mask, *problem
        )
        parts = [_unmap(problem, mapped[i], tensors[i], tensors[3 + i]) for i in range(3)]
        mask = mask.sum_to_size(tensors[7].shape) if with_mask else None
        return *(part[0] for part in parts), *(part[1] for part in parts), beta, mask, *[None] * 6


def _unmap(
    problem: Problem, grad: Tensor, tokens: Tensor, factors: Tensor | None
) -> tuple[Tensor, Tensor | None]:
    """The gradients of tokens and of their factors, from what the kernel gave."""
    if factors is None or problem.geometry == OBLIQUE:
        return grad.to(tokens.dtype), None
    space, time = grad.split([tokens.shape[-1], 1], dim=-1)
    by_scale = (space * tokens).sum(-1, keepdim=True)
    return space * factors[..., :1], torch.cat([by_scale, time], dim=-1)


def _kernels(problem: Problem) -> Any:
    return triton_kernels("attention") if problem.backend == "triton" else cpu


def _forward(*fields: Any) -> tuple[Tensor, ...]:
    problem = Problem(*fields)
    outputs = Outputs.allocate(problem)
    _kernels(problem).attend(problem, outputs)
    return tuple(outputs)


def _backward(
    grad_out: Tensor, out: Tensor, stats: Tensor, with_mask: bool, *fields: Any
) -> tuple[Tensor, ...]:
    problem = Problem(*fields)
    gradients = Gradients.allocate(problem, with_mask)
    _kernels(problem).attend_backward(problem, Outputs(out, stats), grad_out, gradients)
    return tuple(gradients)


_FIELDS = (
    "Tensor q, Tensor k, Tensor v, Tensor? q_factors, Tensor? k_factors, Tensor? v_factors, "
    "Tensor beta, Tensor? mask, Tensor? xyz, Tensor? seed, int geometry, float radius, "
    "float dropout_p, str backend"
)
register(
    f"attend({_FIELDS}) -> (Tensor, Tensor)",
    _forward,
    lambda *fields: tuple(Outputs.allocate(Problem(*fields))),
)
register(
    f"attend_backward(Tensor grad_out, Tensor out, Tensor stats, bool with_mask, {_FIELDS})"
    " -> (Tensor, Tensor, Tensor, Tensor, Tensor)",
    _backward,
    lambda *arguments: tuple(Gradients.allocate(Problem(*arguments[4:]), arguments[3])),
)
