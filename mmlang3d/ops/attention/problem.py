"""What the CPU and Triton attention kernels are given, and what they give back."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

# How a logit follows from the inner product p of two mapped tokens; also in csrc/attention.h.
DOT = 0  # beta * p
OBLIQUE = 1  # -beta * arccos(p), or the root of the summed squares of each column's angle
LORENTZ_DISTANCE = 2  # -beta * arcosh(p)
LORENTZ_EXP = 3  # exp(-beta * arcosh(p))


class Problem(NamedTuple):
    """Tokens are (B, H, count, width), with a contiguous last axis.

    A kernel maps each token onto its manifold as it loads it, by float32 factors
    (B, H, count, columns): it scales each column by its factor. A Lorentz token has one column,
    and a second factor that is appended as its time part. Without factors a token stays as it is.
    """

    q: Tensor
    k: Tensor
    v: Tensor
    q_factors: Tensor | None
    k_factors: Tensor | None
    v_factors: Tensor | None
    beta: Tensor  # one float32
    mask: Tensor | None  # broadcasts to (B, H, L, S); boolean or float32
    xyz: Tensor | None  # (B, L, 3); only pairs closer than `radius` attend
    seed: Tensor | None  # one int32, for dropout
    geometry: int
    radius: float
    dropout_p: float
    backend: str
    stretch: Tensor | None  # one float32, by which the factors enlarge Lorentz tokens

    def layout(self, factors: Tensor | None) -> tuple[int, int]:
        """For tokens with these factors: their columns, and 1 if they have a time part."""
        timed = int(factors is not None and self.geometry >= LORENTZ_DISTANCE)
        return (1 if factors is None else factors.shape[-1] - timed), timed

    def new_mapped(self, tokens: Tensor, factors: Tensor | None, count: int) -> Tensor:
        """Room for ``count`` mapped tokens a head. A time part needs all of float32's digits."""
        timed = self.layout(factors)[1]
        dtype = torch.float32 if timed else tokens.dtype
        return tokens.new_empty(*tokens.shape[:2], count, tokens.shape[3] + timed, dtype=dtype)

    @property
    def pair_shape(self) -> tuple[int, ...]:
        return (*self.q.shape[:3], self.k.shape[2])


class Outputs(NamedTuple):
    out: Tensor  # (B, H, L, mapped value width), in the dtype of v; with a time part, float32
    stats: Tensor  # (B, H, L, 2): what the logits are lowered by, and 1 / the sum of the weights

    @classmethod
    def allocate(cls, problem: Problem) -> Outputs:
        out = problem.new_mapped(problem.v, problem.v_factors, problem.q.shape[2])
        return cls(out, out.new_empty(*out.shape[:3], 2, dtype=torch.float32))


class Gradients(NamedTuple):
    """Those of the tokens are by the *mapped* tokens, and the others are in float32.

    Oblique tokens are the exception. Their factors must be their inverse norms, and the kernels
    carry the gradient through the normalisation themselves. On the "cpu" back end, Lorentz
    tokens get theirs too, with that by the stretch in the time part's place.
    """

    q: Tensor
    k: Tensor
    v: Tensor
    beta: Tensor  # one number if wanted, else empty
    mask: Tensor  # (B, H, L, S) if wanted, else empty

    @classmethod
    def allocate(cls, problem: Problem, with_beta: bool, with_mask: bool) -> Gradients:
        pairs = zip(problem[:3], problem[3:6], strict=True)
        q, k, v = (problem.new_mapped(x, factors, x.shape[2]) for x, factors in pairs)
        mask = problem.beta.new_zeros(problem.pair_shape if with_mask else (0,))
        return cls(q, k, v, problem.beta.new_empty(() if with_beta else (0,)), mask)
