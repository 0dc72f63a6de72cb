"""The transformer layer that all three modules use. Shapes: B batch, N views, L tokens."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from mmlang3d.models import build_attention

Config = dict[str, Any]


class PostNormLayer(nn.Module):
    """Self-attention, optional cross-attention and a feed-forward branch, each then normalised.

    Args:
        cross: where cross-attention stands: "before" or "after" self-attention, or None.
    """

    def __init__(
        self,
        channels: int,
        num_heads: int,
        feedforward_channels: int,
        dropout: float,
        attention: Config | None,
        cross: str | None = None,
    ) -> None:
        super().__init__()
        self.cross = cross
        self.self_attention = build_attention(attention, channels, num_heads, dropout)
        self.self_norm, self.final_norm = nn.LayerNorm(channels), nn.LayerNorm(channels)
        if cross:
            self.cross_attention = build_attention(attention, channels, num_heads, dropout)
            self.cross_norm = nn.LayerNorm(channels)
        self.feed_forward = nn.Sequential(
            *perceptron(channels, feedforward_channels, channels, dropout, nn.GELU),
            nn.Dropout(dropout),
        )

    def forward(
        self,
        x: Tensor,
        is_real: Tensor,
        memory: Tensor | None = None,
        memory_is_real: Tensor | None = None,
        bias: Callable[[Tensor], Tensor] | None = None,
    ) -> Tensor:
        """``x`` is (B, N, L, C) and ``is_real`` (B, L). All views read one ``memory`` (B, T, C).

        ``bias`` maps the tokens (B * N, L, C) to terms (B * N, heads, L, L) for their logits.
        """
        if self.cross == "before":
            x = self._read(x, memory, memory_is_real)
        flat = x.flatten(0, 1)
        mask = is_real.repeat_interleave(x.shape[1], dim=0)[:, None, None]
        if bias is not None:
            mask = bias(flat).masked_fill(~mask, -torch.inf)
        x = self.self_norm(flat + self.self_attention.attend(flat, flat, flat, mask)).view_as(x)
        if self.cross == "after":
            x = self._read(x, memory, memory_is_real)
        return self.final_norm(x + self.feed_forward(x))

    def _read(self, x: Tensor, memory: Tensor | None, is_real: Tensor | None) -> Tensor:
        assert memory is not None
        mask = None if is_real is None else is_real[:, None, None]
        # The views are queried as one sequence, so keys and values are mapped once.
        read = self.cross_attention.attend(x.flatten(1, 2), memory, memory, mask)
        return self.cross_norm(x + read.view_as(x))


def perceptron(
    in_channels: int,
    hidden_channels: int,
    out_channels: int,
    dropout: float,
    activation: type[nn.Module] = nn.ReLU,
) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(in_channels, hidden_channels),
        activation(),
        nn.Dropout(dropout),
        nn.Linear(hidden_channels, out_channels),
    )
