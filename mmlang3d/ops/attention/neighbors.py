"""Which tokens may attend to which."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from mmlang3d.ops.points.functions import checked_cloud
from mmlang3d.ops.points.reference import in_chunks, squared_distances


@dataclass(frozen=True, eq=False)
class Neighbors:
    """The pairs of float32 points ``xyz`` (B, N, 3) that are closer than ``radius``.

    The kernels list them one cluster of queries at a time, so the pairs are never stored.
    """

    xyz: Tensor
    radius: float

    def __post_init__(self) -> None:
        if not self.radius > 0:
            raise ValueError(f"radius must be positive, got {self.radius}")
        checked_cloud("xyz", self.xyz)

    @property
    def shape(self) -> tuple[int, ...]:
        """(B, N, N)."""
        return (*self.xyz.shape[:2], self.xyz.shape[1])

    @property
    def device(self) -> torch.device:
        return self.xyz.device

    def to_mask(self) -> Tensor:
        """(B, 1, N, N), True where a pair attends; it broadcasts over heads."""
        chunks = in_chunks(self.xyz, self.xyz.shape[1])
        near = [squared_distances(chunk, self.xyz) < self.radius**2 for chunk in chunks]
        return torch.cat(near, dim=1)[:, None]


def radius_neighbors(xyz: Tensor, radius: float) -> Neighbors:
    """Every pair of points of ``xyz`` (B, N, 3) closer than ``radius``, with no cap.

    A point is its own neighbour.
    """
    # A copy, so that the pairs stay as they were if the caller moves the points.
    return Neighbors(checked_cloud("xyz", xyz).clone(), float(radius))
