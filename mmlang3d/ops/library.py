"""Our kernels as ``torch.ops.mmlang3d``, so that ``torch.compile`` can keep them in its graph."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

import torch

# Not torch.library.custom_op, which torch 2.1 lacks.
_LIBRARY = torch.library.Library("mmlang3d", "DEF")


def register(schema: str, run: Callable[..., Any], allocate: Callable[..., Any]) -> None:
    """``allocate`` takes the same arguments as ``run``, and returns the outputs unfilled."""
    name = _LIBRARY.define(schema)
    _LIBRARY.impl(name, run, "CompositeExplicitAutograd")
    _LIBRARY.impl(name, allocate, "Meta")


def triton_kernels(family: str) -> ModuleType:
    """Those of "attention" or "points". Imported on first use: Triton is optional, and slow."""
    return import_module(f"{__package__}.{family}.triton_kernels")
