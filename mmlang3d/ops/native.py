"""Load the CPU kernels on first use: the wheel's library, or else one compiled into the cache."""

from __future__ import annotations

import ctypes
import os
from contextlib import suppress
from functools import cache
from importlib import util
from typing import Any

import torch

from mmlang3d.utils.files import atomic_path, cache_root

from .native_build import compile_library, fingerprint

INSTRUCTION_SETS = ("portable", "avx2", "avx512")

_IMPORTING_PROCESS = os.getpid()

Argument = torch.Tensor | ctypes.Structure | int | float


@cache
def _load() -> ctypes.CDLL | str:
    """The library, or why there is none."""
    try:
        prebuilt = util.find_spec(f"{__package__}._native")
        if prebuilt is not None:
            return ctypes.CDLL(prebuilt.origin)
        path = cache_root() / "kernels" / f"{fingerprint()}.so"
        if not path.exists():
            with atomic_path(path) as scratch:
                compile_library(scratch)
        return ctypes.CDLL(str(path))
    except OSError as error:
        return f"the C++ kernels are unavailable ({error})"


@cache
def _library() -> ctypes.CDLL:
    library = _load()
    if isinstance(library, str):
        raise RuntimeError(library)
    # Torch's idle threads spin for a while after each op; threads of our own would fight them.
    with suppress(OSError, AttributeError):
        if os.getpid() == _IMPORTING_PROCESS:
            library.share_thread_pool(ctypes.CDLL(torch._C.__file__).GOMP_parallel)
    return library


def why_unavailable() -> str | None:
    library = _load()
    return library if isinstance(library, str) else None


def instruction_set() -> str:
    """The best that this CPU has, but no better than ``MMLANG3D_CPU``, if that is set."""
    limit = os.environ.get("MMLANG3D_CPU", INSTRUCTION_SETS[-1])
    if limit not in INSTRUCTION_SETS:
        raise ValueError(f"MMLANG3D_CPU must be one of {INSTRUCTION_SETS}, not {limit!r}")
    return INSTRUCTION_SETS[min(_library().best_instruction_set(), INSTRUCTION_SETS.index(limit))]


def call(name: str, *arguments: Argument) -> None:
    """Call a kernel, adding torch's thread count. Ints go as int64, floats as double."""
    if _library()[name](*map(_as_c, [*arguments, torch.get_num_threads()])):
        raise MemoryError(f"{name} ran out of memory")


def _as_c(value: Argument) -> Any:
    if isinstance(value, torch.Tensor):
        return ctypes.c_void_p(value.data_ptr())
    if isinstance(value, ctypes.Structure):
        return ctypes.byref(value)
    return ctypes.c_double(value) if isinstance(value, float) else ctypes.c_int64(value)
