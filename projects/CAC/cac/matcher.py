"""Queries matched to boxes. Shapes: L layers, B scenes, Q queries, K classes, P matched pairs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from mmdet3d.registry import TASK_UTILS
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from mmlang3d.models.task_modules.targets import BoxTargets
from mmlang3d.ops import box_giou, box_iou


class Matches(NamedTuple):
    """Four (P,) index tensors; ``target`` counts within its scene."""

    layer: Tensor
    scene: Tensor
    query: Tensor
    target: Tensor


@TASK_UTILS.register_module()
class AlignedBoxMatcher:
    """Hungarian matching that maximises weighted GIoU plus the probability of the GT class.

    Args:
        giou_weight: of the boxes' generalised IoU.
        class_weight: of the probability of the ground-truth class.
        extra_iou: if given, a query that is left over also learns the GT box that it overlaps
            most, where their IoU is above this. Short runs then learn much faster, and NMS removes
            the doubles. Not in the paper.
        max_extras: only this many of a box's best-fitting queries may do so, lest large objects,
            which have the most, drown the small ones.
    """

    def __init__(
        self,
        giou_weight: float = 2.0,
        class_weight: float = 1.0,
        extra_iou: float | None = None,
        max_extras: int = 4,
    ) -> None:
        self.giou_weight, self.class_weight, self.extra_iou = giou_weight, class_weight, extra_iou
        self.max_extras = max_extras

    @torch.no_grad()
    def __call__(self, boxes: Tensor, logits: Tensor, targets: BoxTargets) -> Matches:
        """Match boxes (L, B, Q, 6) with logits (L, B, Q, K + 1), each layer for itself."""
        giou = box_giou(boxes[..., None, :], targets.boxes[:, None])
        probs = logits.float().softmax(-1).gather(-1, targets.labels[:, None].expand_as(giou))
        gains = (self.giou_weight * giou + self.class_weight * probs).cpu().numpy()  # one transfer
        if not np.isfinite(gains).all():
            raise FloatingPointError("The predicted boxes are not finite: training has diverged.")
        pairs, near = [], self._near_targets(boxes, targets)
        for layer, scene in np.ndindex(*gains.shape[:2]):
            gain = gains[layer, scene, :, : targets.counts[scene]]
            queries, rows = linear_sum_assignment(gain, maximize=True)
            if near is not None:
                near[layer, scene, queries] = rows
                queries = np.flatnonzero(near[layer, scene] >= 0)
                rows = near[layer, scene, queries]
            pairs.append([np.full_like(rows, layer), np.full_like(rows, scene), queries, rows])
        indices = torch.from_numpy(np.concatenate(pairs, axis=1))
        return Matches(*indices.to(boxes.device, non_blocking=True))

    def _near_targets(self, boxes: Tensor, targets: BoxTargets) -> np.ndarray | None:
        """(L, B, Q): the GT box that each query overlaps most, if above ``extra_iou``, or -1."""
        if self.extra_iou is None or not any(targets.counts):
            return None
        iou = box_iou(boxes[..., None, :], targets.boxes[:, None])
        least = iou.topk(min(self.max_extras, iou.shape[2]), dim=2).values[:, :, -1:]
        overlaps, rows = iou.where(iou >= least, 0.0).max(-1)
        return rows.where(overlaps > self.extra_iou, -1).cpu().numpy()
