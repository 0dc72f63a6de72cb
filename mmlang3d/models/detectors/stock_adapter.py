"""One of MMDetection3D's detectors under a caption head. Shapes: B scenes, K boxes, M seeds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from mmdet3d.models import (
    GroupFree3DHead,
    GroupFree3DNet,
    H3DNet,
    SSD3DHead,
    SSD3DNet,
    VoteHead,
    VoteNet,
)
from mmdet3d.models.roi_heads.bbox_heads import H3DBboxHead
from mmdet3d.registry import MODELS
from mmdet3d.structures import Det3DDataSample
from mmengine import ConfigDict
from mmengine.model import BaseModule
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.models.contracts import Samples
from mmlang3d.models.layers.box_pooling import pool_in_boxes
from mmlang3d.models.layers.padding import leading_mask
from mmlang3d.models.layers.perceptrons import projection
from mmlang3d.models.layers.point_backbone import Seeds, check_width, seeds_of, stock_class_outside
from mmlang3d.utils.errors import UserError

from .contracts import Assignment, SceneBounds, SceneFeatures, TrainingPass

_INDOOR_POINT_DETECTORS = (VoteNet, GroupFree3DNet, H3DNet)  # 3DSSD is a VoteNet


@MODELS.register_module()
class StockDetectorAdapter(BaseModule):
    """Describes each box by the backbone features near it. Captions learn on ground-truth boxes.

    It takes VoteNet, GroupFree3D, H3DNet or 3DSSD, or a detector of your own that has a point
    ``backbone``. The detector computes its losses and its boxes as it does alone.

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
        _check_reads_rooms(detector)
        self.detector, self.seed_channels = MODELS.build(detector), seed_channels
        self.seed_token = nn.Sequential(nn.Linear(seed_channels, channels), nn.LayerNorm(channels))
        self.size_token = projection(3, channels)
        head = getattr(self.detector, "roi_head", self.detector).bbox_head
        self._num_classes = head.num_classes
        # These heads give their class probabilities only by listing each box under every class.
        has_softmax = isinstance(head, VoteHead | GroupFree3DHead | H3DBboxHead)
        self._lists_every_class = has_softmax and not isinstance(head, SSD3DHead)
        head.test_cfg = ConfigDict(head.test_cfg or {}, per_class_proposal=self._lists_every_class)
        if isinstance(head, H3DBboxHead):
            # It adds to this ReLU's output in place, which torch cannot differentiate.
            head.bbox_pred[0].register_forward_hook(_copied_output)

    def extract_feat(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return self.detector.extract_feat(inputs)

    def training_pass(self, inputs: dict[str, Any], samples: Samples) -> TrainingPass:
        instances = [sample.gt_instances_3d for sample in samples]
        with self._noting_seeds() as seeds:
            if any(parameter.requires_grad for parameter in self.detector.parameters()):
                losses = self.detector.loss(inputs, [self._for_loss(item) for item in samples])
            else:
                losses = {}
                self.extract_feat(inputs)
        pairs = leading_mask([len(item) for item in instances]).nonzero().to(seeds[0].xyz.device)
        scenes, rows = pairs.unbind(1)
        return TrainingPass(
            lambda: losses,
            lambda: self._scene(seeds[0], inputs["points"], instances),
            lambda: Assignment(rows >= 0, scenes, rows, rows),
        )

    def detect(
        self, inputs: dict[str, Any], samples: Samples
    ) -> tuple[list[InstanceData], SceneFeatures]:
        points, detections = inputs["points"], []
        # In mmdet3d 1.4.0, GroupFree3D writes every scene of a batch into one result.
        step = 1 if isinstance(self.detector, GroupFree3DNet) else len(samples)
        with self._noting_seeds() as seeds:
            for start in range(0, len(samples), step):
                own = [sample.new() for sample in samples[start : start + step]]
                predicted = self.detector.predict({"points": points[start : start + step]}, own)
                detections += [self._objects(sample.pred_instances_3d) for sample in predicted]
        joined = Seeds(*(torch.cat(parts) for parts in zip(*seeds, strict=True)))
        return detections, self._scene(joined, points, detections)

    @contextmanager
    def _noting_seeds(self) -> Iterator[list[Seeds]]:
        """The list gets the backbone's result of each pass that the detector makes meanwhile."""
        seeds: list[Seeds] = []

        def note(_: nn.Module, arguments: tuple[Tensor, ...], output: Any) -> None:
            seeds.append(seeds_of(output, arguments[0]))
            check_width(seeds[-1], self.seed_channels, "the adapter's seed_channels")

        with self.detector.backbone.register_forward_hook(note):
            yield seeds

    def _for_loss(self, sample: Det3DDataSample) -> Det3DDataSample:
        """A copy, since the stock heads give a scene without boxes a made-up one."""
        sample = sample.new()
        gt = sample.gt_instances_3d = sample.gt_instances_3d.new()
        if isinstance(self.detector, H3DNet):
            # It pairs the n-th box with the n-th instance that the sampled points have.
            masks = sample.gt_pts_seg = sample.gt_pts_seg.new()
            order = gt.instance_ids.argsort()
            is_seen = torch.isin(gt.instance_ids[order], masks.pts_instance_mask)
            sample.gt_instances_3d = gt[order[is_seen]]
            is_boxed = torch.isin(masks.pts_instance_mask, gt.instance_ids)
            masks.pts_semantic_mask = masks.pts_semantic_mask.where(is_boxed, self._num_classes)
        return sample

    def _objects(self, predicted: InstanceData) -> InstanceData:
        """Each box once, best first, with its objectness as ``scores_3d``."""
        if self._lists_every_class:
            count = len(predicted) // self._num_classes
            by_class = predicted.scores_3d.view(self._num_classes, count).T
            found = InstanceData(bboxes_3d=predicted.bboxes_3d[:count], scores_3d=by_class.sum(1))
            found.class_probs, found.labels_3d = F.normalize(by_class, p=1), by_class.argmax(1)
        else:
            found = predicted
            found.class_probs = F.one_hot(found.labels_3d, self._num_classes).float()
        found = found[found.scores_3d.argsort(descending=True)]
        found.query_indices = torch.arange(len(found), device=found.scores_3d.device)
        found.is_object = found.query_indices >= 0
        return found

    def _scene(
        self, seeds: Seeds, points: list[Tensor], instances: list[InstanceData]
    ) -> SceneFeatures:
        tokens = self.seed_token(seeds.features)
        # One more row, so that a scene without boxes still has a query.
        boxes = pad_sequence([from_depth_boxes(item.bboxes_3d) for item in instances], True)
        boxes = F.pad(boxes, (0, 0, 0, 1))
        is_query = leading_mask([len(item) + 1 for item in instances], boxes.device)
        objects = pool_in_boxes(seeds.xyz, tokens, boxes) + self.size_token(boxes[..., 3:])
        bounds = SceneBounds.of(torch.stack(points)[..., :3])
        return SceneFeatures(objects, objects, boxes[..., :3], tokens, seeds.xyz, bounds, is_query)


def _copied_output(_: nn.Module, __: Any, output: Tensor) -> Tensor:
    return output.clone()


def _check_reads_rooms(detector: Mapping[str, Any]) -> None:
    if kind := stock_class_outside(detector, _INDOOR_POINT_DETECTORS):
        raise UserError(
            f"{kind.__name__} cannot go under a caption head, which takes a detector of rooms that "
            "reads points alone: VoteNet, GroupFree3DNet, H3DNet or SSD3DNet. See "
            "docs/extending.md."
        )
    kind = MODELS.get(detector["type"]) if isinstance(detector["type"], str) else detector["type"]
    if kind in (H3DNet, SSD3DNet) and detector["backbone"]["type"] == "SuperpointBackbone":
        raise UserError(
            f"{kind.__name__} cannot take a SuperpointBackbone: its head reads outputs that only "
            "its own backbone has. VoteNet and GroupFree3DNet can."
        )
