"""The small input on which an attention kernel is checked before its first use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from mmlang3d.ops.self_check import TRIAL_TOKENS

from .neighbors import radius_neighbors


def run_trial(
    op: Callable[..., Tensor],
    backend: str,
    device: torch.device,
    dtype: torch.dtype = torch.float32,
    width: int = 64,
    value_width: int = 64,
    mask_dtype: torch.dtype | None = None,
    near: bool = False,
    dropout: bool = False,
    **options: Any,
) -> list[Tensor]:
    """The output of ``op``, and the gradients of q, k and v."""
    generator = torch.Generator().manual_seed(0)

    def random(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator).to(device)

    q, k, v = (
        random(1, 2, TRIAL_TOKENS, size).to(dtype).requires_grad_()
        for size in (width, width, value_width)
    )
    if mask_dtype is not None:
        noise = random(TRIAL_TOKENS, TRIAL_TOKENS)
        options["attn_mask"] = noise > 0 if mask_dtype == torch.bool else noise.to(mask_dtype)
    if near:
        options["neighbors"] = radius_neighbors(random(1, TRIAL_TOKENS, 3), 1.5)
    # So small a rate compiles the same kernel, and drops nothing.
    options["dropout_p"] = 1e-12 if dropout and backend == "triton" else 0.0
    out = op(q, k, v, backend=backend, **options)
    return [out, *torch.autograd.grad(out, (q, k, v), random(*out.shape).to(dtype))]
