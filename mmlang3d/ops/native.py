"""Load the CPU kernels on first use: the wheel's library, or else one compiled into the cache."""

from __future__ import annotations

import ctypes
from functools import cache
from importlib import util
from typing import Any

import torch

from ..files import atomic_path, cache_root
from .native_build import compile_library, fingerprint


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


def why_unavailable() -> str | None:
    library = _load()
    return library if isinstance(library, str) else None


def call(name: str, *arguments: torch.Tensor | int | float) -> None:
    """Call a kernel, adding torch's thread count. Ints go as int64, floats as double."""
    getattr(_load(), name)(*map(_as_c, [*arguments, torch.get_num_threads()]))


def _as_c(value: torch.Tensor | int | float) -> Any:
    if isinstance(value, torch.Tensor):
        return ctypes.c_void_p(value.data_ptr())
    return ctypes.c_double(value) if isinstance(value, float) else ctypes.c_int64(value)
