"""Group a scan's points into superpoints: small pieces of surface, each of one slope and colour.

Plain walls become a few large superpoints and clutter many small ones, so that a thousand tokens
can hold a room and still keep a cup apart from its table. Lengths are metres.

Shapes: N points, P superpoints, K neighbours.
"""

from __future__ import annotations

from types import ModuleType
from typing import NamedTuple

import torch
from torch import Tensor

from mmlang3d.ops.backends import choose_backend
from mmlang3d.ops.points.functions import checked_cloud

from . import kernels, reference

VOXEL_SIZE = 0.04
_NORMAL_NEIGHBORS = 12
_EYE_HEIGHT = 1.7


class Superpoints(NamedTuple):
    """The superpoints of one scan. All is float32 but ``neighbors``, which is int32."""

    centers: Tensor  # (P, 3), the mean of its voxels
    low: Tensor  # (P, 3), the lowest corner of their box
    high: Tensor  # (P, 3)
    covariances: Tensor  # (P, 3, 3), of their positions
    normal_tensors: Tensor  # (P, 3, 3), the mean outer product of their normals
    normals: Tensor  # (P, 3), towards someone who stands in the middle of the scan
    heights: Tensor  # (P,), of its centre above the floor
    colors: Tensor  # (P, 4), mean RGB and its standard deviation; zeros in a scan of one colour
    sizes: Tensor  # (P,), how many voxels it has
    neighbors: Tensor  # (P, K), its nearest superpoints; itself and those that touch it come first
    contacts: Tensor  # (P, K), how many links between voxels lead to each of those


def build_superpoints(
    xyz: Tensor,
    colors: Tensor,
    max_cost: float = 5.0,
    num_neighbors: int = 96,
    floor: float = 0.0,
    *,
    backend: str = "auto",
) -> tuple[Superpoints, Tensor]:
    """Pool the points into voxels of 4 cm, and merge neighbouring voxels as in Ward's clustering.

    It runs on the CPU and gives CPU tensors, whatever the inputs' device.

    Args:
        xyz: (N, 3), in metres.
        colors: (N, 3), RGB from 0 to 255.
        max_cost: a higher one gives fewer and larger superpoints.
        num_neighbors: K. A scan with fewer superpoints repeats the farthest.
        floor: the z of the floor. z is up.
        backend: "auto", "reference" or "cpu".

    Returns:
        The superpoints, and the superpoint of each point as (N,) int32.
    """
    if xyz.shape != colors.shape:
        raise ValueError(f"xyz is {tuple(xyz.shape)}, but colors is {tuple(colors.shape)}")
    steps = _steps("build_superpoints", backend)
    rows = torch.cat([_checked("xyz", xyz), _checked("colors", colors)], dim=1)
    with torch.autocast("cpu", enabled=False):
        voxel_of, voxels = steps.voxel_means(rows, VOXEL_SIZE)
        around = nearest_neighbors(voxels[:, :3], _NORMAL_NEIGHBORS, 0.11, backend=backend)
        labels, linked, statistics = steps.cluster_voxels(voxels, around, max_cost)
    centers, low, high, *matrices, tints, sizes = statistics.split([3, 3, 3, 6, 6, 4, 1], dim=1)
    nearest = nearest_neighbors(centers, num_neighbors, 1.0, backend=backend)
    covariances, normal_tensors = map(reference.as_matrices, matrices)
    eye = (centers * sizes).sum(0) / sizes.sum()
    eye[2] = floor + _EYE_HEIGHT
    normals = torch.linalg.eigh(normal_tensors).eigenvectors[..., -1]
    normals = normals.where((normals * (eye - centers)).sum(1, keepdim=True) >= 0, -normals)
    has_color = (voxels[:, 3:] - voxels[0, 3:]).abs().max() > 1
    superpoints = Superpoints(
        *(centers, low, high, covariances, normal_tensors, normals, centers[:, 2] - floor),
        *(tints * has_color, sizes[:, 0], *steps.touching_first(labels, linked, nearest)),
    )
    return superpoints, labels.index_select(0, voxel_of)


def nearest_neighbors(xyz: Tensor, count: int, reach: float, *, backend: str = "auto") -> Tensor:
    """(N, count) int32 on the CPU: the points nearest to each of ``xyz`` (N, 3), nearest first.

    A point is among its own. A cloud with too few points repeats the farthest. ``reach`` is about
    the distance within which most are found; it changes the time, and not the result.
    """
    if count < 1 or not reach > 0:
        raise ValueError(f"count and reach must be positive, got {count} and {reach}")
    steps, xyz = _steps("nearest_neighbors", backend), _checked("xyz", xyz)
    found = steps.nearest_neighbors(xyz, min(count, len(xyz)), reach)
    if count <= len(xyz):
        return found
    return found[:, torch.arange(count).clamp_max(len(xyz) - 1)].contiguous()


def _steps(op: str, backend: str) -> ModuleType:
    if backend == "triton":
        raise ValueError(f"{op} has no Triton kernel")
    return kernels if choose_backend(op, backend, torch.device("cpu")) == "cpu" else reference


def _checked(name: str, values: Tensor) -> Tensor:
    return checked_cloud(name, values[None].cpu().float())[0]
