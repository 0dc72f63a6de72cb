"""Choose between an op's native kernel and its PyTorch reference."""

from __future__ import annotations

import logging
import warnings
from functools import cache

import torch

from . import native

BACKENDS = ("auto", "reference", "cpu", "triton")
KERNELS = {
    "furthest_point_sample": ("cpu",),
    "ball_query": ("cpu",),
    "oblique_attention": (),
    "lorentz_attention": (),
}


def choose_backend(op: str, requested: str, device: torch.device) -> str:
    """Resolve ``"auto"``. Raises if a backend asked for by name cannot run ``op`` on ``device``."""
    if requested not in BACKENDS:
        raise ValueError(f"{op}: backend must be one of {BACKENDS}, not {requested!r}")
    if requested == "auto":
        return _automatic(op, device.type)
    if requested != "reference" and (obstacle := _obstacle(op, requested, device.type)):
        raise RuntimeError(f"{op}: backend {requested!r} cannot run: {obstacle}")
    return requested


def describe_backends() -> str:
    """What ``"auto"`` picks for each op on this machine, in one line."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return ", ".join(f"{op}: {_automatic(op, device)}" for op in KERNELS)


def _obstacle(op: str, backend: str, device_type: str) -> str | None:
    if backend not in KERNELS[op]:
        return "this op has no such kernel"
    if device_type != "cpu":
        return f"the tensors are on {device_type}"
    return native.why_unavailable()


@cache  # so each choice is logged once
def _automatic(op: str, device_type: str) -> str:
    choice = "reference"
    if device_type == "cpu" and "cpu" in KERNELS[op]:
        if obstacle := _obstacle(op, "cpu", device_type):
            warnings.warn(f"{op} falls back to its slow reference: {obstacle}", stacklevel=2)
        else:
            choice = "cpu"
    logging.getLogger("mmlang3d").info("%s on %s: %s backend", op, device_type, choice)
    return choice
