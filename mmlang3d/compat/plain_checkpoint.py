"""mmengine 0.10.7 pickles its log buffers into checkpoints, and torch 2.6+ refuses to load them.

These functions swap the buffers for tensors and back, so that safe loading can stay on.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from mmengine.logging import HistoryBuffer

_HISTORY_KEPT = 1000  # the text log has it all; this is only for smoothing after a resume


def make_plain(checkpoint: dict[str, Any]) -> None:
    """Leave only tensors and built-in types, in place."""
    for key in checkpoint.keys() - {"state_dict"}:
        checkpoint[key] = _plain(checkpoint[key], key)


def restore_log_buffers(checkpoint: dict[str, Any]) -> None:
    scalars = checkpoint.get("message_hub", {}).get("log_scalars", {})
    for name, saved in scalars.items():
        scalars[name] = HistoryBuffer(saved["values"].tolist(), saved["counts"].tolist())


def _plain(value: Any, place: str) -> Any:
    if isinstance(value, HistoryBuffer):
        values, counts = (torch.tensor(part[-_HISTORY_KEPT:]) for part in value.data)
        return {"values": values, "counts": counts}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        items = ((key, _plain(item, f"{place}.{key}")) for key, item in value.items())
        return OrderedDict(items) if isinstance(value, OrderedDict) else dict(items)
    if isinstance(value, list | tuple):
        return (tuple if isinstance(value, tuple) else list)(_plain(item, place) for item in value)
    if value is None or isinstance(value, torch.Tensor | str | bytes | int | float):
        return value
    raise TypeError(f"A checkpoint holds only plain data, but {place} is a {type(value).__name__}")
