"""Neighbour lists: which tokens may attend to which."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from .points import checked_cloud
from .points_reference import in_chunks, squared_distances


@dataclass(frozen=True)
class Neighbors:
    """The result of :func:`radius_neighbors`, for B clouds of N points. Its fields are private."""

    _mask: Tensor

    @property
    def shape(self) -> tuple[int, ...]:
        """(B, N, N)."""
        return tuple(self._mask.shape)

    @property
    def device(self) -> torch.device:
        return self._mask.device

    def to_mask(self) -> Tensor:
        """(B, 1, N, N), True where a pair attends; it broadcasts over heads."""
        return self._mask[:, None]


def radius_neighbors(xyz: Tensor, radius: float) -> Neighbors:
    """Every pair of points of ``xyz`` (B, N, 3) closer than ``radius``, with no cap.

    A point is its own neighbour.
    """
    xyz = checked_cloud("xyz", xyz)
    if not radius > 0:
        raise ValueError(f"radius must be positive, got {radius}")
    chunks = in_chunks(xyz, xyz.shape[1])
    return Neighbors(torch.cat([squared_distances(part, xyz) < radius**2 for part in chunks], 1))
