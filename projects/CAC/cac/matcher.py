"""One-to-one matching. Shapes: L layers, B scenes, Q queries, K classes, P matched pairs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from mmdet3d.registry import TASK_UTILS
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from mmlang3d.ops import box_giou

from .targets import BoxTargets


class Matches(NamedTuple):
    """Four (P,) index tensors; ``target`` counts within its scene."""

    layer: Tensor
    scene: Tensor
    query: Tensor
    target: Tensor


@TASK_UTILS.register_module()
class AlignedBoxMatcher:
    """Hungarian matching that maximises weighted GIoU plus the probability of the true class.

    Args:
        giou_weight: of the boxes' generalised IoU.
        class_weight: of the probability of the true class.
    """

    def __init__(self, giou_weight: float = 2.0, class_weight: float = 1.0) -> None:
        self.giou_weight, self.class_weight = giou_weight, class_weight

    @torch.no_grad()
    def __call__(self, boxes: Tensor, logits: Tensor, targets: BoxTargets) -> Matches:
        """Match boxes (L, B, Q, 6) with logits (L, B, Q, K + 1), each layer for itself."""
        giou = box_giou(boxes[..., None, :], targets.boxes[:, None])
        probs = logits.float().softmax(-1).gather(-1, targets.labels[:, None].expand_as(giou))
        gains = (self.giou_weight * giou + self.class_weight * probs).cpu().numpy()  # one transfer
        if not np.isfinite(gains).all():
            raise FloatingPointError("The predicted boxes are not finite: training has diverged.")
        pairs = []
        for layer, scene in np.ndindex(*gains.shape[:2]):
            gain = gains[layer, scene, :, : targets.counts[scene]]
            queries, rows = linear_sum_assignment(gain, maximize=True)
            pairs.append([np.full_like(rows, layer), np.full_like(rows, scene), queries, rows])
        indices = torch.from_numpy(np.concatenate(pairs, axis=1))
        return Matches(*indices.to(boxes.device, non_blocking=True))
