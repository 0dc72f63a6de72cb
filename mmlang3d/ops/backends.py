"""Choose between an op's kernels and its PyTorch reference."""

from __future__ import annotations

import warnings
from functools import cache
from importlib import import_module
from typing import Any

import torch

from mmlang3d.compat.torch_compile import assume_constant_result
from mmlang3d.utils.log import logger

from . import native
from .library import triton_kernels
from .self_check import find_fault

BACKENDS = ("auto", "reference", "cpu", "triton")
OPS = (
    "furthest_point_sample",
    "ball_query",
    "oblique_attention",
    "lorentz_attention",
    "dot_product_attention",
)
MAX_TRITON_WIDTH = 128

# What an attention kernel is specialised on, as name-value pairs; empty for the point ops.
Variant = tuple[tuple[str, Any], ...]

_fallen_back: set[tuple[str, str]] = set()


@assume_constant_result
def choose_backend(op: str, requested: str, device: torch.device, variant: Variant = ()) -> str:
    """Resolve ``"auto"``. Raises if a backend asked for by name cannot run."""
    if requested not in BACKENDS:
        raise ValueError(f"{op}: backend must be one of {BACKENDS}, not {requested!r}")
    if requested == "auto":
        kernel = {"cpu": "cpu", "cuda": "triton"}.get(device.type)
        if kernel is None or _unsupported(kernel, device, variant):
            return _logged(op, "reference", device.type)
        return _logged(
            op, kernel if is_sound(op, kernel, device, variant) else "reference", device.type
        )
    if requested != "reference":
        obstacle = _missing(requested) or _unsupported(requested, device, variant)
        if obstacle:
            raise RuntimeError(f"{op}: backend {requested!r} cannot run: {obstacle}")
    return requested


def describe_backends() -> str:
    """What ``"auto"`` picks for each op on this machine, in one line."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    choices = {op: choose_backend(op, "auto", device) for op in OPS}
    detail = f" ({native.instruction_set()})" if "cpu" in choices.values() else ""
    return ", ".join(f"{op}: {choice}" for op, choice in choices.items()) + detail


def is_sound(op: str, kernel: str, device: torch.device, variant: Variant) -> bool:
    """False, with one warning per op, once its kernel is missing, fails or disagrees."""
    if (op, kernel) in _fallen_back:
        return False
    fault = _missing(kernel) or (kernel == "triton" and _fault(op, device, variant))
    if fault:
        _fallen_back.add((op, kernel))
        warnings.warn(f"{op} falls back to its slow reference: {fault}", stacklevel=4)
    return not fault


@cache
def _fault(op: str, device: torch.device, variant: Variant) -> str | None:
    return find_fault(op, device, dict(variant))


@cache
def _missing(kernel: str) -> str | None:
    if kernel == "cpu":
        return native.why_unavailable()
    try:
        triton_kernels("attention")
        triton_kernels("points")
    except Exception as error:  # an old or broken Triton fails in many ways
        return f"Triton is unavailable ({error})"
    return None


def _unsupported(kernel: str, device: torch.device, variant: Variant) -> str | None:
    """Why these inputs are outside a kernel's range; no fault of the machine."""
    traits = dict(variant)
    if traits.get("dtype") == torch.float64:
        return "the kernels compute in float32, and the inputs are float64"
    if kernel == "cpu":
        return None if device.type == "cpu" else f"the tensors are on {device.type}"
    if max(traits.get("width", 0), traits.get("value_width", 0)) > MAX_TRITON_WIDTH:
        return f"a head is wider than {MAX_TRITON_WIDTH}"
    if device.type != "cuda" and not import_module(f"{__package__}.triton_launch").INTERPRETED:
        return f"the tensors are on {device.type}, and TRITON_INTERPRET is not set"
    return None


@cache
def _logged(op: str, choice: str, device_type: str) -> str:
    logger.getChild("ops").info("%s on %s: %s backend", op, device_type, choice)
    return choice
