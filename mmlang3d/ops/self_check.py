"""Try a Triton kernel on a small input, before its first real use."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from . import attention, points
from .neighbors import radius_neighbors

_TOKENS = 80  # more than one tile, and not a whole number of them
_TOLERANCES = {torch.float32: 1e-3, torch.float16: 1e-2, torch.bfloat16: 5e-2}


def find_fault(op: str, device: torch.device, variant: dict[str, Any]) -> str | None:
    """How the kernel fails or differs from the reference; None if it does neither."""
    run = _run_attention if op.endswith("attention") else _run_points
    try:
        with (
            torch.random.fork_rng([device] if device.type == "cuda" else []),
            torch.inference_mode(False),
            torch.enable_grad(),
            torch.autocast(device.type, enabled=False),
        ):
            results = [run(op, backend, device, **variant) for backend in ("triton", "reference")]
            for ours, expected in zip(*results, strict=True):
                error = (ours - expected).abs().max() / expected.abs().max()
                if not error <= _TOLERANCES.get(ours.dtype, 0):
                    return f"its Triton kernel disagrees with the reference (by {error:.1e})"
    except Exception as error:  # whatever a driver or compiler raises, the reference still works
        return f"its Triton kernel failed ({type(error).__name__}: {str(error)[-300:]})"
    return None


def _run_points(op: str, backend: str, device: torch.device) -> list[Tensor]:
    # On a grid, distances are exact however they are rounded.
    xyz = torch.randint(16, (2, 1500, 3), generator=torch.Generator().manual_seed(0)).to(device) / 8
    if op == "ball_query":
        return [points.ball_query(0, 0.3, 16, xyz, xyz[:, :_TOKENS], backend=backend)]
    return [points.furthest_point_sample(xyz, 16, backend=backend)]


def _run_attention(
    op: str,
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
    generator = torch.Generator().manual_seed(0)

    def random(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator).to(device)

    q, k, v = (
        random(1, 2, _TOKENS, size).to(dtype).requires_grad_()
        for size in (width, width, value_width)
    )
    if mask_dtype is not None:
        noise = random(_TOKENS, _TOKENS)
        options["attn_mask"] = noise > 0 if mask_dtype == torch.bool else noise.to(mask_dtype)
    if near:
        options["neighbors"] = radius_neighbors(random(1, _TOKENS, 3), 1.5)
    # So small a rate compiles the same kernel, and drops nothing.
    options["dropout_p"] = 1e-12 if dropout and backend == "triton" else 0.0
    out = getattr(attention, op)(q, k, v, backend=backend, **options)
    return [out, *torch.autograd.grad(out, (q, k, v), random(*out.shape).to(dtype))]
