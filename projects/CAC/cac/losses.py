"""Every loss of CAC."""

from __future__ import annotations

import torch
from mmdet3d.registry import MODELS
from torch import Tensor
from torch.nn import functional as F

from mmlang3d.models.losses.counted_loss import CountedLoss
from mmlang3d.ops import box_giou


@MODELS.register_module()
class CoordinateL1Loss(CountedLoss):
    """L1 distance, summed over xyz."""

    def forward(self, predicted: Tensor, target: Tensor, count: Tensor | int) -> Tensor:
        return self.weighted_mean((predicted.float() - target).abs(), count)


@MODELS.register_module()
class AlignedGIoULoss(CountedLoss):
    """1 - GIoU of paired axis-aligned boxes (P, 6)."""

    def forward(self, predicted: Tensor, target: Tensor, count: Tensor | int) -> Tensor:
        return self.weighted_mean(1 - box_giou(predicted, target), count)


@MODELS.register_module()
class BackgroundWeightedLoss(CountedLoss):
    """Class-weighted mean cross-entropy, with the background last; summed over layers.

    Args:
        background_weight: of a query without an object; any other counts 1.
        loss_weight: multiplies the loss.
    """

    def __init__(self, background_weight: float = 0.25, loss_weight: float = 1.0) -> None:
        super().__init__(loss_weight)
        self.background_weight = background_weight

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        """``logits`` is (layers, ..., classes + 1) and ``labels`` (layers, ...)."""
        weights = torch.where(labels == logits.shape[-1] - 1, self.background_weight, 1.0)
        entropy = F.cross_entropy(logits.flatten(0, -2).float(), labels.flatten(), reduction="none")
        return self.weighted_mean(entropy * weights.flatten(), weights.sum() / len(weights))


@MODELS.register_module()
class CaptionLikelihoodLoss(CountedLoss):
    """Cross-entropy, averaged over all the words of the batch."""

    def forward(self, log_probs: Tensor, is_word: Tensor) -> Tensor:
        """Both are (..., T); ``log_probs`` is zero at padding."""
        return self.weighted_mean(-log_probs, is_word.sum())


@MODELS.register_module()
class SelfCriticalLoss(CountedLoss):
    """Raises the mean log-probability of each beam by how far its reward beats the greedy one's."""

    def forward(self, log_probs: Tensor, is_word: Tensor, advantage: Tensor) -> Tensor:
        """``log_probs`` and ``is_word`` are (objects, beams, T), ``advantage`` (objects, beams)."""
        lengths = is_word.sum(-1)
        mean_log_probs = log_probs.sum(-1) / lengths.clamp_min(1)
        return self.weighted_mean(-advantage * mean_log_probs, (lengths > 0).sum())
