"""Start a Triton kernel."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

import torch
import triton


@triton.jit
def _empty_kernel() -> None:
    pass


# With TRITON_INTERPRET=1, kernels are run by Python, and take CPU tensors.
INTERPRETED = not isinstance(_empty_kernel, triton.runtime.JITFunction)


def generation(device: torch.device) -> int:
    """The major compute capability: 8 is Ampere, and 9 Hopper, which the interpreter plays."""
    return torch.cuda.get_device_capability(device)[0] if device.type == "cuda" else 9


def launch(kernel: Any, programs: int, device: torch.device, /, **arguments: Any) -> None:
    with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
        kernel[(programs,)](**arguments)
