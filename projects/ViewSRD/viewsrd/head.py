"""The heads and their losses. Shapes: B queries, M objects, A anchor rows, K classes."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from mmdet3d.registry import MODELS
from torch import Tensor, nn

from mmlang3d.models.contracts import ClassRows, layer_with_classes
from mmlang3d.models.data_preprocessors.uploads import upload

from .class_names import UNKNOWN
from .layers import Config, perceptron
from .losses import row_loss


@MODELS.register_module()
class AnchorTargetHead(nn.Module):
    """Names an object and a class for each anchor and, in the last row, for the target.

    Args:
        channels: set by the model.
        num_classes: set by the model.
        max_anchors: A. Further labelled anchors go unsupervised.
        loss_reference: a ``contracts.RowLoss`` on the objects that each row picks.
        loss_sentence: on the classes that the sentence names.
        dropout: the dropout rate.
    """

    def __init__(
        self,
        channels: int,
        num_classes: int,
        max_anchors: int,
        loss_reference: Config,
        loss_sentence: Config,
        dropout: float = 0.15,
    ) -> None:
        super().__init__()
        self.max_anchors = max_anchors
        self.pick = perceptron(channels, channels, max_anchors + 1, dropout)
        self.pick[-1].register_parameter("bias", None)  # softmax over objects would ignore it
        self.name = perceptron(channels, channels, (max_anchors + 1) * num_classes, dropout)
        self.loss_reference = MODELS.build(loss_reference)
        self.loss_sentence = MODELS.build(loss_sentence)

    def class_weights(self) -> dict[str, ClassRows]:
        return layer_with_classes(f"name.{len(self.name) - 1}", ClassRows(self.max_anchors + 1))

    def object_logits(self, objects: Tensor, is_object: Tensor) -> Tensor:
        """(B, A + 1, M) from (B, M, C); minus infinity at padding."""
        logits = self.pick(objects).float().transpose(1, 2)
        return logits.masked_fill(~is_object[:, None], -torch.inf)

    def class_logits(self, summary: Tensor) -> Tensor:
        """(B, A + 1, K) from (B, C)."""
        return self.name(summary).unflatten(-1, (self.max_anchors + 1, -1))

    def loss(
        self,
        object_logits: Tensor,
        class_logits: Tensor,
        rows: Sequence[Sequence[int]],
        classes: Sequence[Sequence[int]],
    ) -> dict[str, Tensor]:
        """``rows`` and ``classes`` hold each query's anchors and then its target."""
        picked, named = upload([self._slots(rows), self._slots(classes)], object_logits.device)
        return {
            "loss_reference": row_loss(self.loss_reference, object_logits, picked),
            "loss_sentence": row_loss(self.loss_sentence, class_logits, named),
        }

    def _slots(self, answers: Sequence[Sequence[int]]) -> Tensor:
        """(B, A + 1): each query's anchors from the left, and its target last."""
        blank = [UNKNOWN] * self.max_anchors
        slots = [[*(anchors + blank)[: self.max_anchors], target] for *anchors, target in answers]
        return torch.tensor(slots, dtype=torch.long)
