"""The steps of ``reference``, by the CPU kernels. Inputs are checked, and not empty."""

from __future__ import annotations

import torch
from torch import Tensor

from mmlang3d.ops import native

from .reference import LINKS


def nearest_neighbors(xyz: Tensor, count: int, reach: float) -> Tensor:
    found = torch.empty(len(xyz), count, dtype=torch.int32)
    native.call("nearest_neighbors", xyz.contiguous(), len(xyz), count, float(reach), found)
    return found


def voxel_means(rows: Tensor, side: float) -> tuple[Tensor, Tensor]:
    voxel_of, means = torch.empty(len(rows), dtype=torch.int32), torch.empty(len(rows), 6)
    count = torch.tensor(0)
    native.call("voxel_means", rows.contiguous(), len(rows), side, voxel_of, means, count)
    return voxel_of, means[:count]


def cluster_voxels(voxels: Tensor, nearest: Tensor, max_cost: float) -> tuple[Tensor, ...]:
    labels, linked = nearest.new_empty(len(voxels)), nearest.new_empty(len(voxels), LINKS + 1)
    statistics, count = torch.empty(len(voxels), 26), torch.tensor(0)
    inputs = (voxels, nearest, len(voxels), float(max_cost))
    native.call("cluster_voxels", *inputs, labels, linked, statistics, count)
    return labels, linked, statistics[:count].clone()


def touching_first(labels: Tensor, linked: Tensor, nearest: Tensor) -> tuple[Tensor, Tensor]:
    neighbors, contacts = torch.empty_like(nearest), torch.empty(nearest.shape)
    voxels = (labels, linked, len(labels))
    native.call("touching_first", *voxels, nearest, *nearest.shape, neighbors, contacts)
    return neighbors, contacts
