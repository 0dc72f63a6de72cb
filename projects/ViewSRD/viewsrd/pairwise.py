"""An attention bias from where objects lie to each other. Not in the paper.

Shapes: B rooms, N views, M objects, H heads, F pair features.
"""

from __future__ import annotations

import torch
from mmdet3d.registry import MODELS
from torch import Tensor, nn

_NEAR = 0.25  # metres; sets how finely small gaps are told apart
NUM_FEATURES = 7


def pair_features(centers: Tensor, boxes: Tensor) -> Tensor:
    """(B * N, M, F, M) from each view's ``centers`` (B, N, M, 3) and the ``boxes`` (B, M, 6).

    The features are the distance between centres, the gap between boxes, its logarithm, the
    logarithm of the gap between footprints, and the direction in the view.
    """
    offsets = centers[:, :, None] - centers[:, :, :, None]
    distance = offsets.norm(dim=-1, keepdim=True)
    reach = (boxes[:, None, :, 3:] + boxes[:, :, None, 3:]) / 2
    apart = ((boxes[:, None, :, :3] - boxes[:, :, None, :3]).abs() - reach).clamp_min(0)
    gap, floor_gap = apart.norm(dim=-1), apart[..., :2].norm(dim=-1)
    gaps = torch.stack([gap, (gap / _NEAR).log1p(), (floor_gap / _NEAR).log1p()], dim=-1)
    parts = [distance, gaps[:, None].expand_as(offsets), offsets / distance.clamp_min(1e-3)]
    return torch.cat(parts, dim=-1).flatten(0, 1).transpose(2, 3).contiguous()


@MODELS.register_module()
class PairwiseBias(nn.Module):
    """Each object weighs the pair features by its own state, which holds what the text asks.

    Args:
        channels: set by the fusion module.
        num_heads: set by the fusion module.
    """

    def __init__(self, channels: int, num_heads: int) -> None:
        super().__init__()
        self.weigh = nn.Linear(channels, num_heads * NUM_FEATURES)

    def forward(self, tokens: Tensor, features: Tensor) -> Tensor:
        """(B * N, H, M, M) from ``tokens`` (B * N, M, C)."""
        weights = self.weigh(tokens).unflatten(-1, (-1, NUM_FEATURES))
        return (weights @ features).transpose(1, 2)
