"""Boxes from queries. Shapes: L layers, B scenes, Q queries, C channels, K classes."""

from __future__ import annotations

import torch
from mmdet3d.registry import MODELS, TASK_UTILS
from mmengine.model import BaseModule
from mmengine.structures import InstanceData
from torch import Tensor

from mmlang3d.compat.depth_boxes import to_depth_boxes
from mmlang3d.models.contracts import ClassRows, layer_with_classes
from mmlang3d.models.detectors.contracts import SceneBounds
from mmlang3d.models.layers.mlp import BatchNormMLP
from mmlang3d.models.task_modules.targets import BoxTargets
from mmlang3d.ops import box_nms, count_points_in_boxes

from .layers import Config
from .matcher import Matches


@MODELS.register_module()
class QueryBoxHead(BaseModule):
    """Class, centre and size of each query, with the same weights for every decoder layer.

    Args:
        channels: the width of the queries.
        num_classes: not counting the background.
        matcher: the config of what pairs queries with ground-truth boxes.
        loss_class: called with the logits (L, B, Q, K + 1) and the labels (L, B, Q).
        loss_giou: called with the paired predicted and GT boxes (P, 6), and the number of true
            boxes.
        loss_center: likewise with their centres (P, 3), over the scene's extent.
        loss_size: likewise with their sizes.
        dropout: the dropout rate.
        min_points: at test time, a box must hold this many input points.
        nms_iou: above this, a box suppresses a less confident one of its class.
        min_objectness: boxes at or below this are dropped.
        init_cfg: mmengine's initialisation.
    """

    def __init__(
        self,
        channels: int,
        num_classes: int,
        matcher: Config,
        loss_class: Config,
        loss_giou: Config,
        loss_center: Config,
        loss_size: Config,
        dropout: float = 0.3,
        min_points: int = 5,
        nms_iou: float = 0.25,
        min_objectness: float = 0.05,
        init_cfg: Config | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.num_classes = num_classes
        self.min_points, self.nms_iou, self.min_objectness = min_points, nms_iou, min_objectness
        self.classify = BatchNormMLP([channels] * 3, num_classes + 1, dropout)
        self.center = BatchNormMLP([channels] * 3, 3, dropout)
        self.size = BatchNormMLP([channels] * 3, 3, dropout)
        self.matcher = TASK_UTILS.build(matcher)
        self.loss_class, self.loss_giou = MODELS.build(loss_class), MODELS.build(loss_giou)
        self.loss_center, self.loss_size = MODELS.build(loss_center), MODELS.build(loss_size)

    def class_weights(self) -> dict[str, ClassRows]:
        return layer_with_classes(f"classify.{len(self.classify) - 1}", ClassRows(after=1))

    def forward(
        self, queries: Tensor, positions: Tensor, bounds: SceneBounds
    ) -> tuple[Tensor, Tensor]:
        """From (L, B, Q, C) and (L, B, Q, 3): boxes (L, B, Q, 6), logits (L, B, Q, K + 1)."""
        centers = positions + self.center(queries).float().sigmoid() - 0.5
        sizes = self.size(queries).float().sigmoid() * bounds.extent
        return torch.cat([centers, sizes], dim=-1), self.classify(queries).float()

    def loss(
        self,
        boxes: Tensor,
        logits: Tensor,
        bounds: SceneBounds,
        targets: BoxTargets,
        matches: Matches,
    ) -> dict[str, Tensor]:
        """Each term is summed over the layers."""
        queries, rows = matches[:3], (matches.scene, matches.target)
        labels = torch.full_like(logits[..., 0], self.num_classes, dtype=torch.long)
        labels[queries] = targets.labels[rows]
        predicted, true, count = boxes[queries], targets.boxes[rows], sum(targets.counts)
        extent = bounds.extent[matches.scene, 0]
        return {
            "loss_class": self.loss_class(logits, labels),
            "loss_giou": self.loss_giou(predicted, true, count),
            "loss_center": self.loss_center(predicted[:, :3] / extent, true[:, :3] / extent, count),
            "loss_size": self.loss_size(predicted[:, 3:] / extent, true[:, 3:] / extent, count),
        }

    def select(self, boxes: Tensor, logits: Tensor, xyz: Tensor) -> InstanceData:
        """One scene's final detections, best first, from (Q, 6), (Q, K + 1) and its points.

        ``is_object`` is False where the background is the likeliest class. Such boxes count
        towards mAP, but get no caption.
        """
        probs = logits.softmax(-1)
        objectness, labels = 1 - probs[:, -1], probs[:, :-1].argmax(-1)
        kept = (count_points_in_boxes(xyz, boxes) >= self.min_points).nonzero()[:, 0]
        if not len(kept):
            kept = objectness.argmax()[None]
        kept = kept[box_nms(boxes[kept], objectness[kept], labels[kept], self.nms_iou)]
        kept = kept[objectness[kept] > self.min_objectness]
        return InstanceData(
            bboxes_3d=to_depth_boxes(boxes[kept]),
            scores_3d=objectness[kept],
            labels_3d=labels[kept],
            class_probs=probs[kept, :-1],
            is_object=probs[kept].argmax(-1) != self.num_classes,
            query_indices=kept,
        )
