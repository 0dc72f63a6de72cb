"""Checkpoints of earlier releases, brought up to date as they are read. The file stays as it is."""

from __future__ import annotations

from typing import Any

from mmlang3d.zoo.format import FORMAT_KEY, FORMAT_VERSION

from . import captioners, grounders


def migrate(checkpoint: dict[str, Any]) -> None:
    """Rewrite, in place, the type names and keys that a checkpoint of format 1 stores."""
    meta = checkpoint.get("meta", {})
    if meta.get(FORMAT_KEY) == 1:
        captioners.from_format_1(checkpoint)
        grounders.from_format_1(checkpoint)
        meta[FORMAT_KEY] = FORMAT_VERSION
