"""Choose between an op's kernels and its PyTorch reference."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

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
_CPU_ONLY = ("box_misfits", "member_max", "gated_convolution")  # a GPU runs their reference

# What an attention kernel is specialised on, as name-value pairs; empty for the point ops.
Variant = tuple[tuple[str, Any], ...]


class Choice(NamedTuple):
    op: str
    backend: str
    is_fallback: bool  # "auto" found no kernel to run


_fallen_back: set[tuple[str, str]] = set()
_recordings: list[set[Choice]] = []


@assume_constant_result
def choose_backend(op: str, requested: str, device: torch.device, variant: Variant = ()) -> str:
    """Resolve ``"auto"``. Raises if a backend asked for by name cannot run."""
    if requested not in BACKENDS:
        raise ValueError(f"{op}: backend must be one of {BACKENDS}, not {requested!r}")
    if op in _CPU_ONLY and requested == "triton":
        raise ValueError(f"{op} has no Triton kernel")
    if op in _CPU_ONLY and requested == "auto" and device.type != "cpu":
        requested = "reference"
    chosen = requested
    if requested == "auto":
        kernel = {"cpu": "cpu", "cuda": "triton"}.get(device.type)
        if kernel and not _unsupported(kernel, device, variant):
            chosen = kernel if is_sound(op, kernel, device, variant) else "reference"
        else:
            chosen = "reference"
        _logged(op, chosen, device.type)
    elif requested != "reference":
        obstacle = _missing(requested) or _unsupported(requested, device, variant)
        if obstacle:
            raise RuntimeError(f"{op}: backend {requested!r} cannot run: {obstacle}")
    if _recordings:
        _recordings[-1].add(
            Choice(op, chosen, is_fallback=(requested, chosen) == ("auto", "reference"))
        )
    return chosen


@contextmanager
def recorded_choices() -> Iterator[set[Choice]]:
    """The back ends that ops take within the block. A compiled graph chooses as it is traced."""
    _recordings.append(set())
    try:
        yield _recordings[-1]
    finally:
        _recordings.pop()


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
    with recorded_choices():  # so that a user's recording gets none of the trial's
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
def _logged(op: str, choice: str, device_type: str) -> None:
    logger.getChild("ops").info("%s on %s: %s backend", op, device_type, choice)
