"""The scene encoder. Shapes: B scenes, N tokens in, M tokens out, C channels."""

from __future__ import annotations

from collections.abc import Sequence

from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmlang3d.models.layers.attention import build_attention, joint_map
from mmlang3d.ops import Neighbors, radius_neighbors

from .layers import Config, feed_forward


@MODELS.register_module()
class RadiusMaskedEncoder(BaseModule):
    """Pre-norm transformer layers in which only nearby tokens attend to each other.

    Args:
        channels: the width of its tokens.
        radii: one per layer, in metres.
        downsample: a set abstraction, applied after the first layer.
        attention: the attention layer, which sets the geometry.
        num_heads: of each attention layer.
        feedforward_channels: the hidden width of each feed-forward branch.
        dropout: the dropout rate.
        init_cfg: mmengine's initialisation.
    """

    def __init__(
        self,
        channels: int,
        radii: Sequence[float],
        downsample: Config,
        attention: Config | None = None,
        num_heads: int = 4,
        feedforward_channels: int = 128,
        dropout: float = 0.1,
        init_cfg: Config | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.radii = tuple(radii)
        self.downsample = MODELS.build(downsample)
        self.layers = nn.ModuleList(
            _EncoderLayer(channels, attention, num_heads, feedforward_channels, dropout)
            for _ in radii
        )

    def forward(self, xyz: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From (B, N, 3) and (B, N, C): positions (B, M, 3), tokens, and their indices (B, M)."""
        for depth, (layer, radius) in enumerate(zip(self.layers, self.radii, strict=True)):
            tokens = layer(tokens, radius_neighbors(xyz, radius))
            if depth == 0:
                xyz, tokens, indices = self.downsample(xyz, tokens)
        return xyz, tokens, indices


class _EncoderLayer(nn.Module):
    def __init__(
        self, channels: int, attention: Config | None, num_heads: int, hidden: int, dropout: float
    ) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(channels)
        self.attention = build_attention(attention, channels, num_heads, dropout)
        self.feed_forward = feed_forward(channels, hidden, dropout)

    def forward(self, tokens: Tensor, neighbors: Neighbors) -> Tensor:
        rows, attention = tokens.flatten(0, 1), self.attention
        mapped = joint_map((attention.query, attention.key, attention.value), self.norm(rows))
        q, k, v = attention.split_heads(mapped, len(tokens))
        rows = rows + attention.finish(attention.mix_heads(q, k, v, neighbors=neighbors))
        return (rows + self.feed_forward(rows)).view(tokens.shape)
