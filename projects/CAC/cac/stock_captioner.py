"""Our caption head on one of MMDetection3D's detectors. Shapes: B scenes, Q boxes, M seeds."""

from __future__ import annotations

from typing import Any

import torch
from mmdet3d.models import Base3DDetector
from mmdet3d.registry import MODELS
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.models.layers.box_pooling import pool_in_boxes

from .caption_head import SceneFeatures
from .captioner import Inputs, Samples
from .layers import Config, SceneBounds, projection


@MODELS.register_module()
class DetectorCaptioner(Base3DDetector):
    """Captions a detector's boxes from the backbone features near each; it learns on true boxes.

    Predictions are as CAC's. The detector needs a PointNet++ backbone, as VoteNet and GroupFree3D
    have, and ``per_class_proposal=False``. Test GroupFree3D one scene at a time.

    Args:
        detector: the config of the stock detector.
        caption_head: the config of the caption head.
        seed_channels: the width of the backbone's last features.
        data_preprocessor: the config of what moves a batch to the device.
        init_cfg: mmengine's initialisation.
        train_cfg: unused; MMDetection3D's ``init_model`` passes it.
        test_cfg: unused, like ``train_cfg``.
    """

    def __init__(
        self,
        detector: Config,
        caption_head: Config,
        seed_channels: int = 256,
        data_preprocessor: Config | None = None,
        init_cfg: Config | None = None,
        train_cfg: None = None,
        test_cfg: None = None,
    ) -> None:
        super().__init__(data_preprocessor=data_preprocessor, init_cfg=init_cfg)
        self.detector, self.caption_head = MODELS.build(detector), MODELS.build(caption_head)
        channels = caption_head["channels"]
        self.seed_token = nn.Sequential(nn.Linear(seed_channels, channels), nn.LayerNorm(channels))
        self.size_token = projection(3, channels)

    def extract_feat(self, batch_inputs: Inputs) -> dict[str, Any]:
        return self.detector.extract_feat(batch_inputs)

    def _forward(self, batch_inputs: Inputs, batch_data_samples: Samples | None = None) -> Any:
        return self.extract_feat(batch_inputs)

    def loss(self, batch_inputs: Inputs, batch_data_samples: Samples) -> dict[str, Tensor]:
        features, points = self.extract_feat(batch_inputs), batch_inputs["points"]
        truths = [sample.gt_instances_3d for sample in batch_data_samples]
        ids = pad_sequence([truth.object_ids for truth in truths], True, -1).tolist()
        pairs, references = [], []
        for scene, sample in enumerate(batch_data_samples):
            for row, object_id in enumerate(ids[scene]):
                if sentences := sample.descriptions.get(object_id):
                    pairs.append((scene, row))
                    references.append(sentences)
        chosen = torch.tensor(pairs, dtype=torch.long, device=points[0].device).view(-1, 2)
        losses = self.caption_head.loss(self._scene(features, points, truths), chosen, references)
        return losses | self.detector.bbox_head.loss(points, features, batch_data_samples)

    def predict(self, batch_inputs: Inputs, batch_data_samples: Samples) -> Samples:
        features, points = self.extract_feat(batch_inputs), batch_inputs["points"]
        head = self.detector.bbox_head
        detections = _with_class_probs(head, points, features, batch_data_samples)
        for scene, found in enumerate(detections):
            detections[scene] = found = found[found.scores_3d.argsort(descending=True)]
            own = {key: [features[key][-1][scene, None]] for key in ("fp_xyz", "fp_features")}
            rows = torch.arange(len(found), device=points[scene].device)
            chosen = torch.stack([torch.zeros_like(rows), rows], dim=1)
            found.captions = self.caption_head.predict(
                self._scene(own, [points[scene]], [found]), chosen
            )
        return self.add_pred_to_datasample(batch_data_samples, detections)

    def _scene(
        self, features: dict[str, Any], points: list[Tensor], instances: list[InstanceData]
    ) -> SceneFeatures:
        xyz = features["fp_xyz"][-1]
        seeds = self.seed_token(features["fp_features"][-1].transpose(1, 2))
        # One more row, so that a batch without boxes still has a query.
        boxes = pad_sequence([from_depth_boxes(item.bboxes_3d) for item in instances], True)
        boxes = nn.functional.pad(boxes, (0, 0, 0, 1))
        objects = pool_in_boxes(xyz, seeds, boxes) + self.size_token(boxes[..., 3:])
        bounds = SceneBounds.of(torch.stack(points)[..., :3])
        return SceneFeatures(objects, objects, boxes[..., :3], seeds, xyz, bounds)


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
