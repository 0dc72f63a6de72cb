"""The query decoder. Shapes: B scenes, M scene tokens, Q queries, C channels, L layers."""

from __future__ import annotations

from typing import NamedTuple

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmlang3d.models import build_attention
from mmlang3d.models.mlp import BatchNormMLP

from .layers import (
    Config,
    FourierPositionCode,
    SceneBounds,
    feed_forward,
    projection,
)


class DecodedQueries(NamedTuple):
    instance: Tensor  # (L, B, Q, C), the localisation queries after each layer
    context: Tensor | None  # (B, Q, C), the caption queries after the last
    positions: Tensor  # (L + 1, B, Q, 3), before each layer and after the last
    memory: Tensor  # (B, M, C)


@MODELS.register_module()
class CaptionQueryBridge(BaseModule):
    """Feeds the localisation queries into the caption queries before each decoder layer.

    It stands outside the detector, because it is new in stage 2.
    """

    def __init__(
        self, channels: int, num_layers: int, dropout: float = 0.3, init_cfg: Config | None = None
    ) -> None:
        super().__init__(init_cfg)
        self.links = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(channels),
                *projection(channels, channels, dropout=dropout),
                nn.Dropout(dropout),
            )
            for _ in range(num_layers)
        )

    def forward(self, queries: Tensor, layer: int) -> Tensor:
        """(B, 2, Q, C) in and out: localisation queries, then caption queries."""
        instance, context = queries.unbind(1)
        return torch.stack([instance, context + self.links[layer](instance)], dim=1)


@MODELS.register_module()
class DecoupledDecoder(BaseModule):
    """Decodes localisation and caption queries with shared weights and positions.

    Args:
        num_refinements: after this many leading layers, queries move by up to ``max_step`` metres
            per axis.
    """

    def __init__(
        self,
        channels: int,
        num_layers: int = 8,
        num_heads: int = 4,
        feedforward_channels: int = 256,
        dropout: float = 0.1,
        self_attention: Config | None = None,
        cross_attention: Config | None = None,
        num_refinements: int = 3,
        max_step: float = 0.1,
        refinement_dropout: float = 0.3,
        init_cfg: Config | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.channels, self.num_layers, self.max_step = channels, num_layers, max_step
        self.to_memory = BatchNormMLP([channels] * 3)
        self.position_code = FourierPositionCode(channels)
        self.query_code = nn.Sequential(
            nn.Linear(channels, channels), nn.ReLU(), nn.Linear(channels, channels), nn.ReLU()
        )
        self.layers = nn.ModuleList(
            _DecoderLayer(
                channels, self_attention, cross_attention, num_heads, feedforward_channels, dropout
            )
            for _ in range(num_layers)
        )
        self.norm = nn.LayerNorm(channels)
        self.refinements = nn.ModuleList(
            projection(channels, channels, 3, refinement_dropout)
            for _ in range(min(num_refinements, num_layers))
        )

    def forward(
        self,
        features: Tensor,
        position: Tensor,
        tokens: Tensor,
        token_xyz: Tensor,
        bounds: SceneBounds,
        bridge: CaptionQueryBridge | None = None,
    ) -> DecodedQueries:
        """Decode queries (B, Q, C) at (B, Q, 3). Without a bridge there are no caption queries."""
        memory = self.to_memory(tokens)
        memory_keys = memory + self.position_code(token_xyz, bounds)
        queries = features[:, None].expand(-1, 1 if bridge is None else 2, -1, -1)
        instance, positions = [], [position]
        for depth, layer in enumerate(self.layers):
            if depth <= len(self.refinements):  # later, the positions stand still
                code = self.query_code(self.position_code(position, bounds))[:, None]
            if bridge is not None:
                queries = bridge(queries, depth)
            queries = layer(queries, code, memory_keys, memory)
            instance.append(self.norm(queries[:, 0]))
            if depth < len(self.refinements):
                step = self.refinements[depth](instance[-1]).float().sigmoid()
                position = position + self.max_step * (2 * step - 1)
            positions.append(position)
        context = None if bridge is None else self.norm(queries[:, 1])
        return DecodedQueries(torch.stack(instance), context, torch.stack(positions), memory)


class _DecoderLayer(nn.Module):
    def __init__(
        self,
        channels: int,
        self_attention: Config | None,
        cross_attention: Config | None,
        num_heads: int,
        hidden: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.self_norm, self.cross_norm = nn.LayerNorm(channels), nn.LayerNorm(channels)
        self.self_attention = build_attention(self_attention, channels, num_heads, dropout)
        self.cross_attention = build_attention(cross_attention, channels, num_heads, dropout)
        self.feed_forward = feed_forward(channels, hidden, dropout)

    def forward(self, queries: Tensor, code: Tensor, memory_keys: Tensor, memory: Tensor) -> Tensor:
        """``queries`` is (B, sets, Q, C).

        Folded into the batch, the sets cannot see each other. Folded into the queries, they share
        one projection of the memory.
        """
        normed = self.self_norm(queries)
        placed = (normed + code).flatten(0, 1)
        within = self.self_attention.attend(placed, placed, normed.flatten(0, 1))
        queries = queries + within.view(queries.shape)
        placed = (self.cross_norm(queries) + code).flatten(1, 2)
        across = self.cross_attention.attend(placed, memory_keys, memory)
        queries = queries + across.view(queries.shape)
        return queries + self.feed_forward(queries)
