"""Plain PyTorch twins of the kernels behind ``points.py``. Inputs are already checked."""

from __future__ import annotations

import torch
from torch import Tensor

_PAIRS_AT_ONCE = 2**24


def squared_distances(first: Tensor, second: Tensor) -> Tensor:
    """(B, M, 3) and (B, N, 3) to (B, M, N), by differences: a matrix product would cancel."""
    dx, dy, dz = (first[:, :, None, axis] - second[:, None, :, axis] for axis in range(3))
    return dx.square_().add_(dy.square_()).add_(dz.square_())


def in_chunks(queries: Tensor, count: int) -> tuple[Tensor, ...]:
    """Split (B, M, 3) along M so that its distances to ``count`` points stay small in memory."""
    return queries.split(max(1, _PAIRS_AT_ONCE // max(1, len(queries) * count)), dim=1)


def furthest_point_sample(xyz: Tensor, num_points: int) -> Tensor:
    batch, count, _ = xyz.shape
    picked = xyz.new_zeros(batch, num_points, dtype=torch.long)
    nearest = xyz.new_full((batch, count), torch.inf)
    for step in range(1, num_points):
        last = xyz.gather(1, picked[:, step - 1, None, None].expand(-1, 1, 3))
        nearest = torch.minimum(nearest, squared_distances(last, xyz)[:, 0])
        picked[:, step] = nearest.argmax(1)
    return picked.int()


def ball_query(inner: float, outer: float, sample_num: int, xyz: Tensor, centers: Tensor) -> Tensor:
    """``inner`` and ``outer`` are squared radii."""
    count = xyz.shape[1]
    ranks = torch.arange(1, sample_num + 1, device=xyz.device, dtype=torch.int32)
    parts = []
    for chunk in in_chunks(centers, count):
        squared = squared_distances(chunk, xyz)
        inside = (squared == 0) | ((squared >= inner) & (squared < outer))
        hits_so_far = inside.cumsum(-1, dtype=torch.int32)
        found = torch.searchsorted(hits_so_far, ranks.expand(*chunk.shape[:2], -1).contiguous())
        parts.append(torch.where(found < count, found, found[..., :1] % count))
    return torch.cat(parts, dim=1).int()
