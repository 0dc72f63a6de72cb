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

from mmlang3d.compat.torch_compile import is_compiling
from mmlang3d.ops import ball_query, furthest_point_sample, gather_points

from .neighbor_rows import NeighborRows
from .sync_batch_norm import PortableSyncBatchNorm

_FUSABLE_NORMS = (nn.BatchNorm1d, PortableSyncBatchNorm)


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
        backend: "reference" runs the plain layers on every neighbour. They give the same results
            more slowly, and have second derivatives. ``torch.compile`` and ``--sync_bn`` get them.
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
        backend: str = "auto",
    ) -> None:
        super().__init__(init_cfg)
        if backend not in ("auto", "reference"):
            raise ValueError(f"backend must be 'auto' or 'reference', not {backend!r}")
        self.backend = backend
        self.unit = radius if normalize_xyz else 1.0
        self.in_channels, self.num_centers, self.presorted = in_channels, num_centers, presorted
        self.skip_origin = skip_origin
        self.radius, self.num_neighbors = radius, num_neighbors
        self.first = nn.Linear(3 + in_channels, widths[0], bias=False)
        self.rest: Any = nn.ModuleList(nn.Linear(*pair, bias=False) for pair in pairwise(widths))
        self.norms: Any = nn.ModuleList(nn.BatchNorm1d(width) for width in widths)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.kaiming_normal_(module.weight)

    def pick_centers(self, xyz: Tensor, furthest: Tensor | None = None) -> Tensor:
        """(B, M) indices into ``xyz`` (B, N, 3).

        ``furthest`` (B, count) is a furthest point sample of ``xyz``, whose head may serve.
        """
        is_share = self.num_centers < 1
        count = math.ceil(self.num_centers * xyz.shape[1] if is_share else self.num_centers)
        if self.presorted and xyz.shape[1] >= count:
            return torch.arange(count, device=xyz.device).expand(len(xyz), -1)
        if self.skip_origin:
            xyz = xyz.where(xyz.square().sum(-1, keepdim=True) > 1e-3, xyz[:, :1])
        elif furthest is not None and furthest.shape[1] >= count:
            return furthest[:, :count].long()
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
        centers = xyz.gather(1, indices.long()[..., None].expand(-1, -1, 3))
        groups = ball_query(0, self.radius, self.num_neighbors, xyz, centers)
        has_plain_norms = all(type(norm) in _FUSABLE_NORMS for norm in self.norms)
        is_fused = self.backend == "auto" and has_plain_norms and not is_compiling()
        pool = self._pool_fused if is_fused else self._pool_plainly
        # ReLU commutes with the maximum, and after it has K times less to do.
        return centers, F.relu(pool(xyz, features, centers, groups)), indices

    def _pool_plainly(
        self, xyz: Tensor, features: Tensor, centers: Tensor, groups: Tensor
    ) -> Tensor:
        offsets = (gather_points(xyz, groups) - centers[:, :, None]) / self.unit
        inputs = torch.cat([offsets, gather_points(features, groups)], dim=-1)
        hidden = self.norms[0](self.first(inputs.flatten(0, 2)))
        for linear, norm in zip(self.rest, self.norms[1:], strict=True):
            hidden = norm(linear(F.relu(hidden)))
        return hidden.unflatten(0, groups.shape).max(dim=2).values

    def _pool_fused(self, xyz: Tensor, features: Tensor, centers: Tensor, groups: Tensor) -> Tensor:
        first_points = torch.arange(0, xyz.shape[:2].numel(), xyz.shape[1], device=xyz.device)
        rows = NeighborRows((groups + first_points.view(-1, 1, 1)).flatten(0, 1))
        offsets = rows.offsets(xyz.flatten(0, 1), centers.flatten(0, 1))
        weights = [linear.weight for linear in (self.first, *self.rest)]
        signs = 1 - 2 * (self.norms[-1].weight < 0).to(weights[-1].dtype)
        weights[-1] = weights[-1] * signs[:, None]
        hidden = self._first_layer(weights[0], offsets / self.unit, features, rows.points)
        for weight, norm in zip(weights[1:], self.norms, strict=False):
            hidden = rows.next_layer(hidden, norm, weight)
        return rows.pooled(hidden, signs, self.norms[-1]).unflatten(0, groups.shape[:2])

    def _first_layer(
        self, weight: Tensor, offsets: Tensor, features: Tensor, points: Tensor
    ) -> Tensor:
        if self.in_channels < len(weight):
            return F.linear(torch.cat([offsets, _rows_at(features, points)], dim=-1), weight)
        # The same sum, but wide features are mapped once per point, not once per neighbour.
        for_offsets, for_features = weight.split([3, self.in_channels], dim=1)
        mapped = _rows_at(F.linear(features, for_features), points)
        return torch.addmm(mapped, offsets, for_offsets.T)


def _rows_at(values: Tensor, rows: Tensor) -> Tensor:
    return values.flatten(0, 1).index_select(0, rows)
