"""PointNet++'s set abstraction, channel-last and on any device.

Shapes: B clouds of N points, M centres, K neighbours, C input channels.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn
from torch.nn import functional as F

from mmlang3d.ops import ball_query, furthest_point_sample, gather_points, neighbor_max


@MODELS.register_module()
class SetAbstraction(BaseModule):
    """Pool the first ``num_neighbors`` points within ``radius`` metres of each centre.

    Args:
        in_channels: C, not counting xyz.
        num_centers: M. A number below 1 is a share of N, so that the centres keep their spacing
            in a scan of any size.
        radius: in metres.
        num_neighbors: K.
        widths: of the shared linear, BatchNorm and ReLU layers.
        presorted: the input is already in furthest-point order, so its head is the sample.
        init_cfg: mmengine's initialisation.
        normalize_xyz: divide each neighbour's offset by the radius.
        skip_origin: never sample a point within 0.032 of the origin, as the CUDA kernel of the
            original PointNet++ does not. For imported weights.
    """

    def __init__(
        self,
        in_channels: int,
        num_centers: float,
        radius: float,
        num_neighbors: int,
        widths: Sequence[int],
        presorted: bool = False,
        init_cfg: dict[str, Any] | None = None,
        normalize_xyz: bool = True,
        skip_origin: bool = False,
    ) -> None:
        super().__init__(init_cfg)
        self.unit = radius if normalize_xyz else 1.0
        self.in_channels, self.num_centers, self.presorted = in_channels, num_centers, presorted
        self.skip_origin = skip_origin
        self.radius, self.num_neighbors = radius, num_neighbors
        self.first = nn.Linear(3 + in_channels, widths[0], bias=False)
        self.rest = nn.ModuleList(nn.Linear(*pair, bias=False) for pair in pairwise(widths))
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for width in widths)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.kaiming_normal_(module.weight)

    def pick_centers(self, xyz: Tensor) -> Tensor:
        """(B, M) indices into ``xyz`` (B, N, 3)."""
        is_share = self.num_centers < 1
        count = math.ceil(self.num_centers * xyz.shape[1] if is_share else self.num_centers)
        if self.presorted and xyz.shape[1] >= count:
            return torch.arange(count, device=xyz.device).expand(len(xyz), -1)
        if self.skip_origin:
            xyz = xyz.where(xyz.square().sum(-1, keepdim=True) > 1e-3, xyz[:, :1])
        return furthest_point_sample(xyz, count).long()

    def forward(
        self, xyz: Tensor, features: Tensor, indices: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """From (B, N, 3) and (B, N, C): centres (B, M, 3), their features, and their indices."""
        if features.shape[-1] != self.in_channels:
            raise ValueError(
                f"in_channels is {self.in_channels}, but the points have {features.shape[-1]} "
                "features besides xyz"
            )
        indices = self.pick_centers(xyz) if indices is None else indices
        centers = gather_points(xyz, indices)
        groups = ball_query(0, self.radius, self.num_neighbors, xyz, centers)
        offsets = (gather_points(xyz, groups) - centers[:, :, None]) / self.unit
        hidden = self.norms[0](self._first_layer(offsets, features, groups).flatten(0, 2))
        for depth, linear in enumerate(self.rest, 1):
            hidden = self.norms[depth](linear(F.relu(hidden, inplace=True)))
        rows = torch.arange(len(hidden), device=hidden.device, dtype=torch.int32)
        pooled = neighbor_max(hidden[None], rows.view(1, -1, self.num_neighbors))
        # ReLU commutes with the maximum, and after it has K times less to do.
        return centers, F.relu(pooled.view(*groups.shape[:2], -1)), indices

    def _first_layer(self, offsets: Tensor, features: Tensor, groups: Tensor) -> Tensor:
        if self.in_channels < self.first.out_features:
            return self.first(torch.cat([offsets, gather_points(features, groups)], dim=-1))
        # The same sum, but wide features are mapped once per point, not once per neighbour.
        for_offsets, for_features = self.first.weight.split([3, self.in_channels], dim=1)
        mapped = gather_points(F.linear(features, for_features), groups)
        return mapped + F.linear(offsets, for_offsets)
