"""Try a Triton kernel on a small input, before its first real use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

# By op name: runs the op as ``trial(backend, device, **variant)``, and gives what to compare.
TRIALS: dict[str, Callable[..., list[Tensor]]] = {}
TRIAL_TOKENS = 80  # more than one tile, and not a whole number of them
_TOLERANCES = {torch.float32: 4e-3, torch.float16: 1e-2, torch.bfloat16: 5e-2}


def find_fault(op: str, device: torch.device, variant: dict[str, Any]) -> str | None:
    """How the kernel fails or differs from the reference; None if it does neither."""
    try:
        with (
            torch.random.fork_rng([device] if device.type == "cuda" else []),
            torch.inference_mode(False),
            torch.enable_grad(),
            torch.autocast(device.type, enabled=False),
            torch.autocast("cpu", enabled=False),
        ):
            # The reference runs on the CPU, where TF32 cannot make it the one that is off.
            results = (
                [item.cpu() for item in TRIALS[op]("triton", device, **variant)],
                TRIALS[op]("reference", torch.device("cpu"), **variant),
            )
            for ours, expected in zip(*results, strict=True):
                error = (ours - expected).abs().max() / expected.abs().max()
                if not error <= _TOLERANCES.get(ours.dtype, 0):
                    return f"its Triton kernel disagrees with the reference (by {error:.1e})"
    except Exception as error:  # whatever a driver or compiler raises, the reference still works
        return f"its Triton kernel failed ({type(error).__name__}: {str(error)[-300:]})"
    return None
