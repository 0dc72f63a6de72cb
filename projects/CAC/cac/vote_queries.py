"""Queries that start near object centres. Shapes: B scenes, M tokens, Q queries, C channels."""

from __future__ import annotations

from typing import NamedTuple

from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor
from torch.nn import functional as F

from mmlang3d.models.mlp import BatchNormMLP

from .layers import Config


class VoteQueries(NamedTuple):
    votes: Tensor  # (B, M, 3), where each token places its object's centre
    seeds: Tensor  # (B, Q), the token behind each query
    positions: Tensor  # (B, Q, 3)
    features: Tensor  # (B, Q, C)


@MODELS.register_module()
class VoteQueryGenerator(BaseModule):
    """Each token votes, by up to ``max_shift`` metres per axis; ``grouping`` pools the votes."""

    def __init__(
        self,
        channels: int,
        grouping: Config,
        max_shift: float = 0.5,
        init_cfg: Config | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.max_shift = max_shift
        self.voter = BatchNormMLP([channels] * 3, 3 + channels)
        self.grouping = MODELS.build(grouping)

    def forward(self, xyz: Tensor, tokens: Tensor) -> VoteQueries:
        change = self.voter(tokens)
        votes = xyz + self.max_shift * (2 * change[..., :3].float().sigmoid() - 1)
        features = F.normalize(tokens + change[..., 3:], dim=-1)
        # Seeds spread over the unshifted tokens, so that queries cover the whole room.
        positions, features, seeds = self.grouping(votes, features, self.grouping.pick_centers(xyz))
        return VoteQueries(votes, seeds, positions, features)
