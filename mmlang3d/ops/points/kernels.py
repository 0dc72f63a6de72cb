"""The kernels behind ``points.py``, as torch ops. Inputs are already checked, and not empty."""

from __future__ import annotations

import torch
from torch import Tensor

from mmlang3d.ops import native
from mmlang3d.ops.library import register, triton_kernels


def _planes(xyz: Tensor) -> Tensor:
    return xyz.transpose(1, 2).contiguous()


def _allocate_samples(xyz: Tensor, samples: int, backend: str) -> Tensor:
    return xyz.new_zeros(xyz.shape[0], samples, dtype=torch.int32)


def _furthest_point_sample(xyz: Tensor, samples: int, backend: str) -> Tensor:
    picked = _allocate_samples(xyz, samples, backend)
    if backend == "triton":
        triton_kernels("points").furthest_point_sample(_planes(xyz), picked)
    else:
        native.call("furthest_point_sample", xyz.contiguous(), *xyz.shape[:2], samples, picked)
    return picked


def _allocate_groups(
    inner: float, outer: float, wanted: int, xyz: Tensor, centers: Tensor, backend: str
) -> Tensor:
    return xyz.new_zeros(*centers.shape[:2], wanted, dtype=torch.int32)


def _ball_query(
    inner: float, outer: float, wanted: int, xyz: Tensor, centers: Tensor, backend: str
) -> Tensor:
    found = _allocate_groups(inner, outer, wanted, xyz, centers, backend)
    planes, centers = _planes(xyz), centers.contiguous()
    if backend == "triton":
        triton_kernels("points").ball_query(planes, centers, inner, outer, found)
    else:
        sizes = (*xyz.shape[:2], centers.shape[1])
        native.call("ball_query", planes, centers, *sizes, inner, outer, wanted, found)
    return found


def _allocate_winners(values: Tensor, groups: Tensor) -> Tensor:
    return values.new_empty(*groups.shape[:2], values.shape[2], dtype=torch.long)


def _neighbor_argmax(values: Tensor, groups: Tensor) -> Tensor:
    winners, sizes = _allocate_winners(values, groups), (*values.shape, *groups.shape[1:])
    native.call("neighbor_argmax", values.contiguous(), groups.contiguous(), *sizes, winners)
    return winners


register(
    "neighbor_argmax(Tensor values, Tensor groups) -> Tensor", _neighbor_argmax, _allocate_winners
)
register(
    "furthest_point_sample(Tensor xyz, int samples, str backend) -> Tensor",
    _furthest_point_sample,
    _allocate_samples,
)
register(
    "ball_query(float inner, float outer, int wanted, Tensor xyz, Tensor centers, str backend)"
    " -> Tensor",
    _ball_query,
    _allocate_groups,
)
