"""The form that all of ViewSRD's losses take."""

from __future__ import annotations

from mmdet3d.registry import MODELS
from torch import Tensor
from torch.nn import functional as F

from mmlang3d.models.counted_loss import CountedLoss

from .class_names import UNKNOWN


@MODELS.register_module()
class RowCrossEntropyLoss(CountedLoss):
    """Cross-entropy, averaged over each sample's labelled rows, and then over such samples."""

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        """``logits`` is (samples, rows, choices), and ``labels`` (samples, rows) or -1."""
        entropy = F.cross_entropy(
            logits.flatten(0, 1).float(), labels.flatten(), ignore_index=UNKNOWN, reduction="none"
        )
        rows = (labels != UNKNOWN).sum(1)
        return self.weighted_mean(
            entropy.view_as(labels).sum(1) / rows.clamp_min(1), (rows > 0).sum()
        )
