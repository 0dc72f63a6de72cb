"""The query decoder. Shapes: B scenes, M scene tokens, Q queries, C channels, L layers."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmlang3d.models.detectors.contracts import SceneBounds
from mmlang3d.models.layers.attention import build_attention, joint_map
from mmlang3d.models.layers.dropout import LeanDropout
from mmlang3d.models.layers.mlp import BatchNormMLP
from mmlang3d.models.layers.perceptrons import projection
from mmlang3d.ops.points.reference import squared_distances

from .layers import (
    Config,
    FourierPositionCode,
    feed_forward,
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

    Args:
        channels: set by the model, from the decoder.
        num_layers: set by the model, from the decoder.
        dropout: the dropout rate.
        init_cfg: mmengine's initialisation.
    """

    def __init__(
        self, channels: int, num_layers: int, dropout: float = 0.3, init_cfg: Config | None = None
    ) -> None:
        super().__init__(init_cfg)
        self.links = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(channels),
                *projection(channels, channels, dropout=dropout),
                LeanDropout(dropout),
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
        channels: of the queries and the tokens.
        num_layers, num_heads, feedforward_channels, dropout: of the transformer layers.
        self_attention, cross_attention: the attention layers; by default dot-product attention.
        num_refinements: the queries move after each of this many leading layers.
        max_step: how far a query may move at once, in metres along each axis.
        refinement_dropout: in the layers that move them.
        init_cfg: mmengine's initialisation.
        radius: if given, a query reads only what lies within this many metres, and places are
            not encoded. The result then does not depend on the scene's size. Not in the paper.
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
        radius: float | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.channels, self.num_layers, self.max_step = channels, num_layers, max_step
        self.to_memory = BatchNormMLP([channels] * 3)
        self.radius = radius
        if radius is None:
            self.position_code = FourierPositionCode(channels)
            self.query_code = nn.Sequential(
                nn.Linear(channels, channels), nn.ReLU(), nn.Linear(channels, channels), nn.ReLU()
            )
        self.layers: Any = nn.ModuleList(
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
        keys, values = self._read(memory, token_xyz, bounds)
        sets = 1 if bridge is None else 2
        queries = features[:, None].expand(-1, sets, -1, -1)
        states, positions = [], [position]
        for depth, layer in enumerate(self.layers):
            if depth <= len(self.refinements):  # later, the positions stand still
                places = self._places(position, sets, token_xyz, bounds)
            if bridge is not None:
                queries = bridge(queries, depth)
            queries = layer(queries, places, keys[depth], values[depth])
            states.append(queries)
            if depth < len(self.refinements):
                step = self.refinements[depth](self.norm(queries[:, 0])).float().sigmoid()
                position = position + self.max_step * (2 * step - 1)
            positions.append(position)
        instance = self.norm(torch.stack(states)[:, :, 0])
        context = None if bridge is None else self.norm(queries[:, 1])
        return DecodedQueries(instance, context, torch.stack(positions), memory)

    def _read(
        self, memory: Tensor, xyz: Tensor, bounds: SceneBounds
    ) -> tuple[list[Tensor], list[Tensor]]:
        """Every layer's keys and values (B, H, M, C / H), each from one product."""
        placed = memory + self.position_code(xyz, bounds) if self.radius is None else memory
        attentions = [layer.cross_attention for layer in self.layers]
        keys = joint_map([attention.key for attention in attentions], placed)
        values = joint_map([attention.value for attention in attentions], memory)
        split_heads = attentions[0].split_heads
        return split_heads(keys, len(memory)), split_heads(values, len(memory))

    def _places(
        self, position: Tensor, sets: int, token_xyz: Tensor, bounds: SceneBounds
    ) -> _Places:
        if self.radius is None:
            code = self.query_code(self.position_code(position, bounds).flatten(0, 1))
            by_set = code.view(len(position), 1, -1).expand(-1, sets, -1)
            return _Places(by_set.reshape(-1, self.channels))
        queries, tokens = (
            squared_distances(position.detach(), xyz.detach())[:, None] < self.radius**2
            for xyz in (position, token_xyz)
        )
        return _Places(0.0, queries.repeat_interleave(sets, dim=0), tokens.repeat(1, 1, sets, 1))


class _Places(NamedTuple):
    """How a layer learns where the queries are."""

    code: Tensor | float  # (B * sets * Q, C), added to the queries
    near_queries: Tensor | None = None  # (B * sets, 1, Q, Q)
    near_tokens: Tensor | None = None  # (B, 1, sets * Q, M)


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

    def forward(self, queries: Tensor, places: _Places, keys: Tensor, values: Tensor) -> Tensor:
        """``queries`` is (B, sets, Q, C), and the memory's ``keys`` and ``values`` are in heads.

        Folded into the batch, the sets cannot see each other. Folded into the queries, they share
        the memory.
        """
        scenes, sets = queries.shape[:2]
        rows = queries.flatten(0, 2)
        rows = rows + self._read_each_other(self.self_norm(rows), places, scenes * sets)
        across = self.cross_attention
        (q,) = across.split_heads(across.query(self.cross_norm(rows) + places.code), scenes)
        rows = rows + across.finish(across.mix_heads(q, keys, values, places.near_tokens))
        return (rows + self.feed_forward(rows)).view(queries.shape)

    def _read_each_other(self, rows: Tensor, places: _Places, batch: int) -> Tensor:
        within = self.self_attention
        q, k = within.split_heads(joint_map((within.query, within.key), rows + places.code), batch)
        (v,) = within.split_heads(within.value(rows), batch)
        return within.finish(within.mix_heads(q, k, v, places.near_queries))
