"""Small pieces that several parts of CAC share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from mmlang3d.models.layers.dropout import LeanDropout

Config = dict[str, Any]

_MIN_EXTENT = 0.1  # metres


@dataclass(frozen=True)
class SceneBounds:
    """The lowest corner and the extent of each input cloud, both (B, 1, 3), in metres."""

    low: Tensor
    extent: Tensor

    @classmethod
    def of(cls, xyz: Tensor) -> SceneBounds:
        low, high = xyz.aminmax(dim=1, keepdim=True)
        return cls(low, (high - low).clamp_min(_MIN_EXTENT))


class FourierPositionCode(nn.Module):
    """Sines and cosines of scene-normalised positions under a fixed random matrix."""

    frequencies: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", torch.randn(3, channels // 2))

    @torch.no_grad()
    def forward(self, xyz: Tensor, bounds: SceneBounds) -> Tensor:
        """(B, N, 3) to (B, N, channels). No gradient reaches the positions."""
        turns = 2 * torch.pi * (xyz - bounds.low) / bounds.extent
        # Not a matrix product, which autocast or TF32 would round.
        phases = (turns[..., None] * self.frequencies).sum(-2)
        return torch.cat([phases.sin(), phases.cos()], dim=-1)


def feed_forward(channels: int, hidden_channels: int, dropout: float) -> nn.Sequential:
    """A pre-norm feed-forward branch, without its residual."""
    expand, reduce = nn.Linear(channels, hidden_channels), nn.Linear(hidden_channels, channels)
    for linear in (expand, reduce):
        nn.init.xavier_uniform_(linear.weight)
    return nn.Sequential(
        nn.LayerNorm(channels),
        expand,
        LeanDropout(dropout),
        nn.ReLU(),
        reduce,
        LeanDropout(dropout),
    )


def projection(
    in_channels: int, channels: int, out_channels: int | None = None, dropout: float = 0.0
) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(in_channels, channels),
        nn.LayerNorm(channels),
        nn.ReLU(),
        LeanDropout(dropout),
        nn.Linear(channels, out_channels or channels),
    )
