"""torch's switch for TF32, in a form that suits every torch from 2.1 to 2.13.

With TF32, a GPU rounds the factors of a float32 matrix product to ten bits.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import torch

from .torch_compile import is_compiling


@contextmanager
def tf32(allowed: bool) -> Iterator[None]:
    """Within the block, and in all threads, matrix products may or may not use TF32."""
    matmul = torch.backends.cuda.matmul
    # From 2.9, the older name cannot be read once a program has used the newer.
    before = matmul.fp32_precision == "tf32" if torch.__version__ >= "2.9" else matmul.allow_tf32
    try:
        if allowed != before:
            matmul.allow_tf32 = allowed
        yield
    finally:
        if allowed != before:
            matmul.allow_tf32 = before


def full_precision(device: torch.device) -> AbstractContextManager[object]:
    """For geometry: without autocast and TF32. A compiled graph can only leave out the former."""
    without_autocast = torch.autocast(device.type, enabled=False)
    if is_compiling() or device.type != "cuda":
        return without_autocast
    return _without_tf32(without_autocast)


@contextmanager
def _without_tf32(other: AbstractContextManager[object]) -> Iterator[None]:
    with other, tf32(False):
        yield
