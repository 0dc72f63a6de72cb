"""Detectors and captioners of checkpoint format 1."""

from __future__ import annotations

from typing import Any


def from_format_1(checkpoint: dict[str, Any]) -> None:
    """Rewrite its settings and weights in place."""
