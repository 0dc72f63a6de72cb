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


def launch(kernel: Any, programs: int, device: torch.device, /, **arguments: Any) -> None:
    with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
        kernel[(programs,)](**arguments)
