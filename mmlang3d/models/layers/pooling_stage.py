"""Cheap local reasoning on points. Shapes: B clouds of N points, M centres, C channels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmlang3d.compat.precision import full_precision
from mmlang3d.ops import ball_query, neighbor_max

from .mlp import BatchNormMLP


@MODELS.register_module()
class PoolingStage(BaseModule):
    """A set abstraction, then residual blocks in which each centre pools the centres near it.

    It can stand wherever a ``SetAbstraction`` does. A block maps each centre once, and not once
    for each of its neighbours, so depth costs little.

    Args:
        abstraction: the config of the ``SetAbstraction``.
        channels: of the result.
        radii: one for each block, in metres.
        num_neighbors: how many centres a block pools.
        init_cfg: mmengine's initialisation.
    """

    def __init__(
        self,
        abstraction: dict[str, Any],
        channels: int,
        radii: Sequence[float],
        num_neighbors: int = 16,
        init_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.radii, self.num_neighbors = tuple(radii), num_neighbors
        self.abstraction = MODELS.build(abstraction)
        self.widen = nn.Linear(abstraction["widths"][-1], channels)
        self.blocks = nn.ModuleList(_PoolingBlock(channels) for _ in radii)

    def forward(self, xyz: Tensor, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From (B, N, 3) and (B, N, C): centres (B, M, 3), their features, and their indices."""
        centers, features, indices = self.abstraction(xyz, features)
        features = self.widen(features)
        groups = {
            r: ball_query(0, r, self.num_neighbors, centers, centers) for r in set(self.radii)
        }
        for block, radius in zip(self.blocks, self.radii, strict=True):
            features = block(centers / radius, features, groups[radius])
        return centers, features, indices


class _PoolingBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.message = nn.Linear(channels, channels, bias=False)
        self.place = nn.Linear(3, channels, bias=False)
        self.norm = nn.BatchNorm1d(channels)
        self.mix = BatchNormMLP([channels, 2 * channels], channels)
        nn.init.constant_(self.norm.weight, 0.5)

    def forward(self, places: Tensor, features: Tensor, groups: Tensor) -> Tensor:
        # Both maps are linear, so only differences from the centre remain: in features and place.
        with full_precision(places.device):
            messages = self.message(features.float()) + self.place(places)
        pooled = neighbor_max(messages, groups) - messages
        features = features + self.norm(pooled.flatten(0, 1)).view_as(pooled)
        return features + self.mix(features)
