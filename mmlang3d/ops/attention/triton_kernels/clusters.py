"""Neighbour lists between tiles of points, in plain torch and without waiting for the GPU."""

from __future__ import annotations

import torch
from torch import Tensor

_BITS = 10


def spatial_order(xyz: Tensor) -> Tensor:
    """(B, N) indices that sort points (B, N, 3) along a Morton curve."""
    shifted = xyz - xyz.amin(1, keepdim=True)
    cells = (shifted * ((2**_BITS - 1) / shifted.amax((1, 2), keepdim=True).clamp_min(1e-9))).long()
    bits, axes = torch.arange(_BITS, device=xyz.device), torch.arange(3, device=xyz.device)
    return (
        (((cells[..., None] >> bits) & 1) << (3 * bits + axes[:, None]))
        .sum((2, 3))
        .argsort(stable=True)
    )


def tile_lists(xyz: Tensor, radius: float, size: int) -> tuple[Tensor, Tensor]:
    """The int32 order (B, N) that forms T tiles of ``size`` points, and their lists (B, T, 1 + T).

    A list holds how many tiles have a box within ``radius`` of this one's, then those tiles.
    """
    order, count = spatial_order(xyz), xyz.shape[1]
    places = torch.arange(-(-count // size) * size, device=xyz.device).clamp_max(count - 1)
    tiles = xyz.take_along_dim(order[:, places, None], dim=1).unflatten(1, (-1, size))
    low, high = tiles.aminmax(dim=2)
    gaps = torch.maximum(low[:, :, None] - high[:, None], low[:, None] - high[:, :, None])
    far = gaps.clamp_min(0).square().sum(-1) > 1.001 * radius**2  # the kernel has the last word
    lists = [(~far).sum(-1, keepdim=True), far.int().argsort(stable=True)]
    return order.int(), torch.cat(lists, dim=-1).int()
