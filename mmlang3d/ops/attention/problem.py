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

    def layout(self, factors: Tensor | None) -> tuple[int, int]:
        """For tokens with these factors: their columns, and 1 if they have a time part."""
        timed = int(factors is not None and self.geometry >= LORENTZ_DISTANCE)
        return (1 if factors is None else factors.shape[-1] - timed), timed

    def mapped_shape(self, tokens: Tensor, factors: Tensor | None) -> tuple[int, ...]:
        return (*tokens.shape[:3], tokens.shape[3] + self.layout(factors)[1])

    @property
    def pair_shape(self) -> tuple[int, ...]:
        return (*self.q.shape[:3], self.k.shape[2])


class Outputs(NamedTuple):
    out: Tensor  # (B, H, L, mapped value width), in the dtype of q
    stats: Tensor  # (B, H, L, 2): the top logit, and 1 / the sum of the weights below it

    @classmethod
    def allocate(cls, problem: Problem) -> Outputs:
        q, width = problem.q, problem.mapped_shape(problem.v, problem.v_factors)[3]
        return cls(
            q.new_empty(*q.shape[:3], width), q.new_empty(*q.shape[:3], 2, dtype=torch.float32)
        )


class Gradients(NamedTuple):
    """In float32. Those of the tokens are by the *mapped* tokens.

    Oblique tokens are the exception. Their factors must be their inverse norms, and the kernels
    carry the gradient through the normalisation themselves.
    """

    q: Tensor
    k: Tensor
    v: Tensor
    beta: Tensor
    mask: Tensor  # (B, H, L, S) if wanted, else empty

    @classmethod
    def allocate(cls, problem: Problem, with_mask: bool) -> Gradients:
        shapes = [
            problem.mapped_shape(*pair) for pair in zip(problem[:3], problem[3:6], strict=True)
        ]
        q, k, v, beta = (problem.beta.new_empty(shape) for shape in (*shapes, ()))
        return cls(q, k, v, beta, beta.new_zeros(problem.pair_shape if with_mask else (0,)))
