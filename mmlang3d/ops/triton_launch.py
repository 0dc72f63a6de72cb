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


def has_tensor_cores(device: torch.device) -> bool:
    """Any that Triton uses, which it does from Ampere on. The interpreter plays such a GPU."""
    return device.type != "cuda" or torch.cuda.get_device_capability(device)[0] >= 8


def launch(kernel: Any, programs: int, device: torch.device, /, **arguments: Any) -> None:
    with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
        kernel[(programs,)](**arguments)
