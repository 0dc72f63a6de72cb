"""torch's switches for float32 matrix products, in a form that suits every torch from 2.1 to 2.13.

With TF32, a GPU rounds the factors of a float32 matrix product to ten bits.
"""

from __future__ import annotations

import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path

import torch

from .torch_compile import is_compiling

# From 2.9 each back end has its own setting, and the older getters raise if those disagree.
_HAS_BACKEND_SETTINGS = torch.__version__ >= "2.9"


@contextmanager
def _matmul_precision(level: str) -> Iterator[None]:
    """``torch.set_float32_matmul_precision`` for a block. Every setting is as before afterwards."""
    backends = (torch.backends.cuda, torch.backends.mkldnn) if _HAS_BACKEND_SETTINGS else ()
    settings = [(backend.matmul, backend.matmul.fp32_precision) for backend in backends]
    for matmul, _ in settings:
        matmul.fp32_precision = "ieee"  # which lets the next line read the general level
    before = torch.get_float32_matmul_precision()
    try:
        torch.set_float32_matmul_precision(level)
        yield
    finally:
        torch.set_float32_matmul_precision(before)
        for matmul, precision in settings:
            matmul.fp32_precision = precision


def tf32(allowed: bool) -> AbstractContextManager[None]:
    """Within the block, and in all threads, matrix products may or may not use TF32."""
    matmul = torch.backends.cuda.matmul
    is_allowed = matmul.fp32_precision == "tf32" if _HAS_BACKEND_SETTINGS else matmul.allow_tf32
    if allowed == is_allowed:
        return nullcontext()
    return _matmul_precision("high" if allowed else "highest")


def fast_cpu_matmul(device: torch.device | str) -> AbstractContextManager[None]:
    """Within the block, an AMD processor multiplies float32 matrices with oneDNN, in float32.

    torch's default, MKL, does not use AVX-512 on AMD, and so runs at half of oneDNN's speed. The
    precision "medium" is torch's one switch to oneDNN. It permits bfloat16 factors, but oneDNN
    takes that up only on processors with AMX. oneDNN compiles for each new shape, which can take a
    millisecond or more, so this is for networks whose products are large or keep their shapes.
    """
    if torch.device(device).type == "cpu" and _is_amd() and _medium_keeps_float32():
        return _matmul_precision("medium")
    return nullcontext()


@cache
def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the device has instructions for it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and "avx512_bf16" in _cpu_description()


def _cpu_description() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    return cpuinfo.read_text() if cpuinfo.exists() else platform.processor()


@cache
def _is_amd() -> bool:
    return "AuthenticAMD" in _cpu_description()


@cache
def _medium_keeps_float32() -> bool:
    """Whether a product keeps a factor's last bit, which bfloat16 and TF32 would round away."""
    factor = torch.full((256, 256), 1 + 2**-23, dtype=torch.float32, device="cpu")
    identity = torch.eye(256, dtype=torch.float32, device="cpu")
    with _matmul_precision("medium"), torch.autocast("cpu", enabled=False):
        return torch.equal(factor @ identity, factor)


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
