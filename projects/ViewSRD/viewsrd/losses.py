"""The form that all of ViewSRD's losses take."""

from __future__ import annotations

from collections.abc import Iterator

import torch
from mmdet3d.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from mmlang3d.models.losses.counted_loss import CountedLoss

from .class_names import UNKNOWN
from .layers import Config

_FAR_BELOW = -1e4  # as a logit it has no weight, and yet 0 times it is 0


@MODELS.register_module()
class RowCrossEntropyLoss(CountedLoss):
    """Cross-entropy, averaged over each sample's labelled rows, and then over such samples.

    Args:
        loss_weight: multiplies the loss.
        label_smoothing: the share of each label that is spread over the real choices.
    """

    def __init__(self, loss_weight: float = 1.0, label_smoothing: float = 0.0) -> None:
        super().__init__(loss_weight)
        self.label_smoothing = label_smoothing

    def forward(self, logits: Tensor, labels: Tensor, mask: Tensor) -> Tensor:
        """The arguments are those of ``contracts.RowLoss``."""
        is_real = mask[:, None]
        log_probs = logits.float().masked_fill(~is_real, -torch.inf).log_softmax(-1)
        entropy = F.nll_loss(
            log_probs.flatten(0, 1), labels.flatten(), ignore_index=UNKNOWN, reduction="none"
        ).view_as(labels)
        is_labelled = labels != UNKNOWN
        if self.label_smoothing:
            spread = -log_probs.masked_fill(~is_real, 0).sum(-1) / is_real.sum(-1)
            entropy = torch.lerp(entropy, spread * is_labelled, self.label_smoothing)
        rows = is_labelled.sum(1)
        return self.weighted_mean(entropy.sum(1) / rows.clamp_min(1), (rows > 0).sum())


@MODELS.register_module()
class StockRowLoss(CountedLoss):
    """Lets a classification loss of MMDetection serve, by showing it no padding.

    Args:
        loss: its config, such as ``dict(type="mmdet.CrossEntropyLoss")``. It is given each
            sample's labelled rows, as logits (rows, choices) and labels (rows,).
        loss_weight: multiplies the loss.
    """

    def __init__(self, loss: Config, loss_weight: float = 1.0) -> None:
        super().__init__(loss_weight)
        self.loss = MODELS.build(loss)

    def forward(self, logits: Tensor, labels: Tensor, mask: Tensor) -> Tensor:
        terms = [self.loss(*sample) for sample in _unpadded(logits, labels, mask)]
        return self.weighted_mean(sum(terms, _zero(logits, mask)), len(terms))


def row_loss(loss: nn.Module, logits: Tensor, labels: Tensor) -> Tensor:
    """Call a ``RowLoss`` on ``logits`` (B, R, M) that are minus infinity at padding."""
    mask = logits[:, 0] != -torch.inf
    return loss(logits.masked_fill(~mask[:, None], _FAR_BELOW), labels, mask=mask)


def _unpadded(logits: Tensor, labels: Tensor, mask: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    for rows, answers, is_real in zip(logits, labels, mask, strict=True):
        if (is_labelled := answers != UNKNOWN).any():
            yield rows[is_labelled][:, is_real].float(), answers[is_labelled]


def _zero(logits: Tensor, mask: Tensor) -> Tensor:
    """With a gradient, which training in several processes expects of every step."""
    return 0 * logits.masked_fill(~mask[:, None], 0).sum()
