"""The base of every loss."""

from __future__ import annotations

import torch
from mmengine.dist import all_reduce, get_world_size
from torch import Tensor, nn


class CountedLoss(nn.Module):
    """A sum divided by a count.

    The count is averaged over ranks, so that the mean of the ranks' gradients is the gradient of
    the joined batch.

    Args:
        loss_weight: multiplies the loss.
    """

    def __init__(self, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    def weighted_mean(self, terms: Tensor, count: Tensor | int) -> Tensor:
        if (ranks := get_world_size()) > 1:
            count = terms.new_zeros((), dtype=torch.float32) + count
            all_reduce(count)
        divisor = count.clamp_min(1) if isinstance(count, Tensor) else max(count, 1)
        return terms.sum() * (self.loss_weight * ranks) / divisor
