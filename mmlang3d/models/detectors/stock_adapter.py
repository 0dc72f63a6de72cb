"""One of MMDetection3D's detectors under a caption head. Shapes: B scenes, Q boxes, M seeds."""

from __future__ import annotations

from typing import Any

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.models.contracts import Samples
from mmlang3d.models.layers.box_pooling import pool_in_boxes
from mmlang3d.models.layers.padding import leading_mask
from mmlang3d.models.layers.perceptrons import projection

from .contracts import Assignment, SceneBounds, SceneFeatures, TrainingPass


@MODELS.register_module()
class StockDetectorAdapter(BaseModule):
    """Describes each box by the backbone features near it. Captions learn on ground-truth boxes.

    The detector needs a PointNet++ backbone, as VoteNet and GroupFree3D have, and
    ``per_class_proposal=False``. Test GroupFree3D one scene at a time.

    Args:
        detector: the config of the stock detector.
        channels: of the caption head.
        seed_channels: the width of the backbone's last features.
        init_cfg: mmengine's initialisation.
    """

    def __init__(
        self,
        detector: dict[str, Any],
        channels: int,
        seed_channels: int = 256,
        init_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.detector = MODELS.build(detector)
        self.seed_token = nn.Sequential(nn.Linear(seed_channels, channels), nn.LayerNorm(channels))
        self.size_token = projection(3, channels)

    def extract_feat(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return self.detector.extract_feat(inputs)

    def training_pass(self, inputs: dict[str, Any], samples: Samples) -> TrainingPass:
        features, points = self.extract_feat(inputs), inputs["points"]
        instances = [sample.gt_instances_3d for sample in samples]
        # Before the head's loss, which gives a scene without boxes a made-up one.
        scene = self._scene(features, points, instances)
        pairs = leading_mask([len(item) for item in instances]).nonzero().to(points[0].device)
        scenes, rows = pairs.unbind(1)
        return TrainingPass(
            lambda: self.detector.bbox_head.loss(points, features, samples),
            lambda: scene,
            lambda: Assignment(rows >= 0, scenes, rows, rows),
        )

    def detect(
        self, inputs: dict[str, Any], samples: Samples
    ) -> tuple[list[InstanceData], SceneFeatures]:
        features, points = self.extract_feat(inputs), inputs["points"]
        detections = _with_class_probs(self.detector.bbox_head, points, features, samples)
        detections = [found[found.scores_3d.argsort(descending=True)] for found in detections]
        for found in detections:
            found.query_indices = torch.arange(len(found), device=points[0].device)
            found.is_object = found.query_indices >= 0
        return detections, self._scene(features, points, detections)

    def _scene(
        self, features: dict[str, Any], points: list[Tensor], instances: list[InstanceData]
    ) -> SceneFeatures:
        xyz = features["fp_xyz"][-1]
        seeds = self.seed_token(features["fp_features"][-1].transpose(1, 2))
        # One more row, so that a scene without boxes still has a query.
        boxes = pad_sequence([from_depth_boxes(item.bboxes_3d) for item in instances], True)
        boxes = nn.functional.pad(boxes, (0, 0, 0, 1))
        is_query = leading_mask([len(item) + 1 for item in instances], boxes.device)
        objects = pool_in_boxes(xyz, seeds, boxes) + self.size_token(boxes[..., 3:])
        bounds = SceneBounds.of(torch.stack(points)[..., :3])
        return SceneFeatures(objects, objects, boxes[..., :3], seeds, xyz, bounds, is_query)


def _with_class_probs(
    head: Any, points: list[Tensor], features: dict[str, Any], samples: Samples
) -> list[InstanceData]:
    """The head's detections, with the class probabilities that its own ``predict`` drops.

    Those are taken as it hands them to its NMS, and found again by each box's objectness and place.
    """
    seen, select = [], head.multiclass_nms_single

    def noting(objectness: Tensor, class_probs: Tensor, boxes: Tensor, *rest: Any) -> Any:
        seen.append((objectness, class_probs, boxes))
        return select(objectness, class_probs, boxes, *rest)

    head.multiclass_nms_single = noting
    try:
        detections = head.predict(points, features, samples)
    finally:
        del head.multiclass_nms_single
    for found, (objectness, class_probs, boxes) in zip(detections, seen, strict=True):
        keys = torch.cat([found.scores_3d[:, None], found.bboxes_3d.tensor[:, :2]], dim=1)
        offered = torch.cat([objectness[:, None], boxes[:, :2]], dim=1)
        found.class_probs = class_probs[(keys[:, None] - offered).abs().sum(-1).argmin(1)]
    return detections
