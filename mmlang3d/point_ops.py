"""Importing this gives mmcv's CUDA-only point ops our implementations, wherever mmcv has none.

That is on the CPU, and on a GPU if mmcv was built without CUDA. Add ``"mmlang3d.point_ops"`` to a
config's ``custom_imports``, and stock VoteNet and GroupFree3D run there.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import mmcv.ops
import torch

from mmlang3d.ops import furthest_point_sample
from mmlang3d.ops.points import mmcv_forms

_REPLACEMENTS: dict[str, Callable[..., Any]] = {
    "furthest_point_sample": furthest_point_sample,
    **{
        name: getattr(mmcv_forms, name)
        for name in (
            *("ball_query", "furthest_point_sample_with_dist", "gather_points"),
            *("grouping_operation", "knn", "points_in_boxes_all", "points_in_boxes_part"),
            *("sigmoid_focal_loss", "three_interpolate", "three_nn"),
        )
    },
}


def _either(theirs: Callable[..., Any], ours: Callable[..., Any]) -> Callable[..., Any]:
    has_cuda = mmcv.ops.get_compiling_cuda_version() != "not available"

    def op(*args: Any, **kwargs: Any) -> Any:
        device = next(value.device for value in (*args, *kwargs.values()) if torch.is_tensor(value))
        lacking = device.type == "cpu" or (device.type == "cuda" and not has_cuda)
        return (ours if lacking else theirs)(*args, **kwargs)

    return op


def _install() -> None:
    """Modules that have imported an op by name hold their own reference to it."""
    packages = ("mmcv", "mmdet", "mmdet3d", "projects")
    users = [module for name, module in sys.modules.items() if name.split(".")[0] in packages]
    for name, ours in _REPLACEMENTS.items():
        theirs = getattr(mmcv.ops, name)
        op = _either(theirs, ours)
        for module in users:
            for alias in (name, f"_{name}"):
                if vars(module).get(alias) is theirs:
                    setattr(module, alias, op)


_install()
