"""Queries that start near object centres. Shapes: B scenes, M tokens, Q queries, C channels."""

from __future__ import annotations

from typing import NamedTuple

from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor
from torch.nn import functional as F

from mmlang3d.models.layers.mlp import BatchNormMLP
from mmlang3d.ops import gather_points

from .layers import Config


class VoteQueries(NamedTuple):
    votes: Tensor  # (B, M, 3), where each token places its object's centre
    seeds: Tensor  # (B, Q), the token behind each query
    positions: Tensor  # (B, Q, 3)
    features: Tensor  # (B, Q, C)


@MODELS.register_module()
class VoteQueryGenerator(BaseModule):
    """Each token votes for its object's centre, and the votes are pooled into queries.

    Args:
        channels: of the tokens and the queries.
        grouping: the ``SetAbstraction`` that pools the votes.
        max_shift: how far a vote may lie from its token, in metres along each axis.
        init_cfg: mmengine's initialisation.
        keep_seed: add to each query the token from which it grew. Not in the paper.
    """

    def __init__(
        self,
        channels: int,
        grouping: Config,
        max_shift: float = 0.5,
        init_cfg: Config | None = None,
        keep_seed: bool = False,
    ) -> None:
        super().__init__(init_cfg)
        self.max_shift, self.keep_seed = max_shift, keep_seed
        self.voter = BatchNormMLP([channels] * 3, 3 + channels)
        self.grouping = MODELS.build(grouping)

    def forward(self, xyz: Tensor, tokens: Tensor) -> VoteQueries:
        change = self.voter(tokens)
        votes = xyz + self.max_shift * (2 * change[..., :3].float().sigmoid() - 1)
        features = F.normalize(tokens + change[..., 3:], dim=-1)
        # Seeds spread over the unshifted tokens, so that queries cover the whole room.
        positions, features, seeds = self.grouping(votes, features, self.grouping.pick_centers(xyz))
        if self.keep_seed:
            features = features + F.layer_norm(gather_points(tokens, seeds), tokens.shape[-1:])
        return VoteQueries(votes, seeds, positions, features)
