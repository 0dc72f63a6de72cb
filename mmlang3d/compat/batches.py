"""Reach every tensor of a batch. mmengine's own ``to`` moves them one at a time, passes over
samples within lists, and makes a deep copy of all metainfo."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from mmdet3d.structures import BaseInstance3DBoxes, BasePoints
from mmengine.structures import BaseDataElement
from torch import Tensor


def map_tensors(function: Callable[[Tensor], Any], value: Any) -> Any:
    """A copy of ``value`` in which ``function`` has replaced each tensor outside the metainfo."""
    if isinstance(value, Tensor):
        return function(value)
    if isinstance(value, dict):
        return {key: map_tensors(function, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [map_tensors(function, item) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    if isinstance(value, BaseDataElement | BaseInstance3DBoxes | BasePoints):
        twin, metainfo = copy.copy(value), getattr(value, "_metainfo_fields", ())
        data = {key: item for key, item in vars(value).items() if key not in metainfo}
        vars(twin).update(map_tensors(function, data))
        return twin
    return set(value) if isinstance(value, set) else value  # a sample lists its fields in sets
