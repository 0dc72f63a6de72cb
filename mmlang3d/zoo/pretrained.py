"""Lets any part's ``init_cfg`` name our weights, as ``checkpoint="mmlang3d://starter-cac"``."""

from __future__ import annotations

from typing import Any

from mmengine.runner.checkpoint import CheckpointLoader

from .checkpoints import find_checkpoint, read_checkpoint

_SCHEME = "mmlang3d://"


@CheckpointLoader.register_scheme(prefixes=_SCHEME)
def load_by_name(filename: str, map_location: Any = None) -> dict[str, Any]:
    """What follows the scheme is a name from the zoo, a checkpoint's path or a work folder."""
    return read_checkpoint(find_checkpoint(filename.removeprefix(_SCHEME)))
