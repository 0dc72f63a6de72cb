"""Read a detector's features at boxes. Shapes: S seeds, K boxes, C channels."""

from __future__ import annotations

import torch
from torch import Tensor

_POOLED_SEEDS = 16


def pool_in_boxes(xyz: Tensor, features: Tensor, boxes: Tensor) -> Tensor:
    """(..., K, C): the mean of the seeds nearest each box, by distance as a share of its size.

    From the seeds' ``xyz`` (..., S, 3) and ``features`` (..., S, C), and ``boxes`` (..., K, 6).
    """
    centers, sizes = boxes[..., None, :].split(3, dim=-1)
    reach = ((xyz[..., None, :, :] - centers) / sizes.abs().clamp_min(0.1)).abs().amax(-1)
    nearest = reach.topk(min(_POOLED_SEEDS, xyz.shape[-2]), largest=False).indices
    return torch.zeros_like(reach).scatter(-1, nearest, 1 / nearest.shape[-1]) @ features
