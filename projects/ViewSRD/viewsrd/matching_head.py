"""Does a sentence mean no object, one or several? Not in the paper.

Shapes: B queries, M objects, C channels.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from mmdet3d.registry import MODELS
from mmdet3d.structures import Det3DDataSample
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from mmlang3d.models.losses.counted_loss import CountedLoss

from .class_names import UNKNOWN
from .layers import perceptron

NONE, ONE, SEVERAL = range(3)


class MatchLogits(NamedTuple):
    objects: Tensor  # (B, M), that each fits the sentence
    how_many: Tensor  # (B, 3), over NONE, ONE and SEVERAL


@MODELS.register_module()
class MatchHead(nn.Module):
    """Says how many objects a sentence means and, if several, which.

    The count is predicted apart from the objects. Otherwise a sentence that clearly means one of
    five like chairs would match none, since each is unlikely.

    Args:
        channels: of the fused objects and the text.
        loss_weight: of both its losses.
        min_presence: there is no match unless some object is at least this likely to be meant.
        min_fit: where several are meant, those are the objects at least this likely to fit.
    """

    def __init__(
        self,
        channels: int,
        loss_weight: float = 1.0,
        min_presence: float = 0.5,
        min_fit: float = 0.5,
    ) -> None:
        super().__init__()
        self.min_presence, self.min_fit = min_presence, min_fit
        self.fit = perceptron(channels, channels, 1, 0.0)
        self.count = perceptron(2 * channels, channels, 3, 0.0)
        self.reduce = CountedLoss(loss_weight)

    def forward(self, objects: Tensor, is_object: Tensor, summary: Tensor) -> MatchLogits:
        """From fused ``objects`` (B, M, C), ``is_object`` (B, M) and the text's (B, C)."""
        fits = self.fit(objects)[..., 0].float()
        shares = fits.masked_fill(~is_object, -torch.inf).softmax(1)
        best = (shares[..., None] * objects).sum(1)
        return MatchLogits(fits, self.count(torch.cat([best, summary], dim=1)).float())

    def loss(self, logits: MatchLogits, samples: Sequence[Det3DDataSample]) -> dict[str, Tensor]:
        labels = pad_sequence([sample.candidates.is_match for sample in samples], True, UNKNOWN)
        entropy = F.binary_cross_entropy_with_logits(
            logits.objects, labels.clamp_min(0).float(), reduction="none"
        )
        counts = torch.tensor(
            [min(sample.match_count, SEVERAL) for sample in samples], device=labels.device
        )
        miscount = F.cross_entropy(logits.how_many, counts, ignore_index=UNKNOWN, reduction="none")
        return {
            "loss_match": self.reduce.weighted_mean(
                entropy * (labels != UNKNOWN) / 2, len(samples)
            ),
            "loss_count": self.reduce.weighted_mean(miscount, len(samples)),
        }

    def decide(self, fits: Tensor, count: Tensor) -> Tensor:
        """(M,) bool, from one query's logits, with its objects ranked best first."""
        is_best = torch.arange(len(fits), device=fits.device) == 0
        is_fit = fits.sigmoid() >= self.min_fit
        meant = torch.where((count[SEVERAL] > count[ONE]) & is_fit.any(), is_fit, is_best)
        return meant & (1 - count.softmax(0)[NONE] >= self.min_presence)
