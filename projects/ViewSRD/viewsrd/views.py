"""Views of a room, and the tokens that stand for them. Shapes: B rooms, N views, M objects."""

from __future__ import annotations

import torch
from mmdet3d.registry import MODELS
from torch import Tensor, nn


@MODELS.register_module()
class ViewTokens(nn.Module):
    """The cross-modal consistent view tokens: one learned row for each view.

    Args:
        channels: set by the model.
        num_views: set by the model.
    """

    def __init__(self, channels: int, num_views: int) -> None:
        super().__init__()
        self.tokens = nn.Parameter(
            nn.init.trunc_normal_(torch.empty(num_views, channels), std=0.02)
        )

    def forward(self, views: Tensor) -> Tensor:
        """The rows (N, C) of these view numbers."""
        return self.tokens[views]


def centers_in_views(centers: Tensor, angles: Tensor) -> Tensor:
    """(B, M, 3) to (B, N, M, 3), as seen from frames rotated about z by ``angles`` (N,)."""
    x, y, z = centers[:, None].unbind(-1)
    cos, sin = angles.cos()[:, None], angles.sin()[:, None]
    rotated_x = x * cos + y * sin
    return torch.stack([rotated_x, y * cos - x * sin, z.expand_as(rotated_x)], dim=-1)
