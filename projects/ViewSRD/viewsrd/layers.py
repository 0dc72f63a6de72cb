"""The transformer layer that all three modules use. Shapes: B batch, N views, L tokens."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from mmlang3d.compat.torch_compile import is_compiling
from mmlang3d.models.layers.attention import build_attention, joint_map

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

    def silence_branches(self) -> None:
        """Zero each branch's last map, so that the layer starts by only normalising."""
        attentions = [self.self_attention, *([self.cross_attention] if self.cross else [])]
        for linear in (*(attention.output for attention in attentions), self.feed_forward[3]):
            for weight in linear.parameters():
                nn.init.zeros_(weight)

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
        packing = _Packing(is_real, x.shape[1])
        tokens, attention = packing.pack(x.flatten(0, 2)), self.self_attention
        if self.cross == "before":
            tokens = self._read(tokens, packing, memory, memory_is_real)
        mask = is_real.repeat_interleave(x.shape[1], dim=0)[:, None, None]
        if bias is not None:
            by_view = packing.spread(tokens).view(-1, *x.shape[2:])
            mask = bias(by_view).masked_fill(~mask, -torch.inf)
        mapped = joint_map((attention.query, attention.key, attention.value), tokens)
        q, k, v = attention.split_heads(packing.spread(mapped), len(mask))
        mixed = packing.pack(attention.mix_heads(q, k, v, mask))
        tokens = self.self_norm(tokens + attention.finish(mixed))
        if self.cross == "after":
            tokens = self._read(tokens, packing, memory, memory_is_real)
        return packing.spread(self.final_norm(tokens + self.feed_forward(tokens))).view(x.shape)

    def _read(
        self, tokens: Tensor, packing: _Packing, memory: Tensor | None, is_real: Tensor | None
    ) -> Tensor:
        assert memory is not None
        attention, mask = self.cross_attention, None if is_real is None else is_real[:, None, None]
        # The views are queried as one sequence, so keys and values are mapped once.
        (q,) = attention.split_heads(packing.spread(attention.query(tokens)), len(memory))
        mapped = joint_map((attention.key, attention.value), memory.flatten(0, 1))
        k, v = attention.split_heads(mapped, len(memory))
        mixed = attention.mix_heads(q, k, v, mask)
        return self.cross_norm(tokens + attention.finish(packing.pack(mixed)))


class _Packing:
    """Between all rows (B * N * L, C) and the real ones, so that no linear map runs on padding.

    A GPU keeps the padding, since finding the real tokens would make the host wait in each layer.
    """

    def __init__(self, is_real: Tensor, views: int) -> None:
        self._count, self._rows = is_real.numel() * views, None
        if is_real.is_cpu and not is_compiling() and not is_real.all():
            self._rows = is_real[:, None].expand(-1, views, -1).flatten().nonzero()[:, 0]

    def pack(self, rows: Tensor) -> Tensor:
        return rows if self._rows is None else rows.index_select(0, self._rows)

    def spread(self, tokens: Tensor) -> Tensor:
        if self._rows is None:
            return tokens
        return tokens.new_zeros(self._count, tokens.shape[1]).index_copy_(0, self._rows, tokens)


def pooled_views(objects: Tensor, pooling: str) -> Tensor:
    """(B, N, M, C) to (B, M, C)."""
    pooled = [objects.mean(1) if how == "mean" else objects.amax(1) for how in pooling.split("+")]
    return sum(pooled[1:], pooled[0])


def checked_pooling(pooling: str) -> str:
    if pooling not in ("mean+max", "mean", "max"):
        raise ValueError(f"pooling must be 'mean+max', 'mean' or 'max', not {pooling!r}")
    return pooling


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
