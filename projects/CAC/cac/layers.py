"""Small pieces that several parts of CAC share."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from mmlang3d.models.detectors.contracts import SceneBounds
from mmlang3d.models.layers.dropout import LeanDropout

Config = dict[str, Any]


class FourierPositionCode(nn.Module):
    """Sines and cosines of scene-normalised positions under a fixed random matrix."""

    frequencies: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", torch.randn(3, channels // 2))

    @torch.no_grad()
    def forward(self, xyz: Tensor, bounds: SceneBounds) -> Tensor:
        """(B, N, 3) to (B, N, channels). No gradient reaches the positions."""
        angles = 2 * torch.pi * (xyz - bounds.low) / bounds.extent
        # Not a matrix product, which autocast or TF32 would round.
        phases = (angles[..., None] * self.frequencies).sum(-2)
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
