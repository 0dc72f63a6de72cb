"""Detection in which every query on an object learns that object. Not in the paper.

One-to-one matching teaches one query for each object, and needs hundreds of epochs. This learns
from far fewer, and merges the doubles when it predicts.

Shapes: L layers, B scenes, Q queries, C channels, K classes.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch
from mmdet3d.registry import MODELS
from mmdet3d.structures import Det3DDataSample
from mmengine.model import BaseModule
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from mmlang3d.compat.depth_boxes import to_depth_boxes
from mmlang3d.models.contracts import ClassRows, layer_with_classes
from mmlang3d.models.detectors.contracts import SceneBounds
from mmlang3d.models.layers.mlp import BatchNormMLP
from mmlang3d.models.losses.counted_loss import CountedLoss
from mmlang3d.models.task_modules.targets import BoxTargets
from mmlang3d.ops import box_giou, box_iou, box_nms

from .detector import DetectorOutput, VoteQueryDetector
from .layers import Config
from .matcher import Matches

_TYPICAL_SIDE = 0.6  # metres
_GOOD_IOU = 0.6  # a box at least this good should be fully confident of its object
_LEAST_CONFIDENCE = 0.3  # so that classes are learned before boxes are


@MODELS.register_module()
class DenseQueryDetector(VoteQueryDetector):
    """``VoteQueryDetector``, but a query is matched to the object on which its seed lies.

    It needs a ``DenseBoxHead``.
    """

    def assign(
        self, output: DetectorOutput, samples: Sequence[Det3DDataSample], targets: BoxTargets
    ) -> Matches:
        seed_points = output.token_indices.gather(1, output.queries.seeds)
        masks = torch.stack([sample.gt_pts_seg.pts_instance_mask for sample in samples])
        instance_ids = [sample.gt_instances_3d.instance_ids for sample in samples]
        of_boxes = pad_sequence(instance_ids, batch_first=True, padding_value=-1)
        is_match = masks.gather(1, seed_points)[:, :, None] == of_boxes[:, None]
        return Matches(*is_match.expand(len(output.boxes), -1, -1, -1).nonzero().unbind(1))

    def learns_sentences(self, output: DetectorOutput, matches: Matches) -> Tensor:
        """Of each object's queries the best, which is the one that prediction would keep."""
        is_last = super().learns_sentences(output, matches)
        background = output.logits[-1].softmax(-1)[matches.scene, matches.query, -1]
        order = background.where(is_last, torch.inf).argsort()
        objects = matches.target * len(output.xyz) + matches.scene
        objects, by_object = objects[order].sort(stable=True)
        is_first = objects.diff(prepend=objects[:1] - 1) != 0
        return torch.zeros_like(is_last).scatter(0, order[by_object], is_first)


@MODELS.register_module()
class DenseBoxHead(BaseModule):
    """Class and box of each query, in metres whatever the size of the scene.

    A query's probability of being an object follows how well its box fits.

    Args:
        channels: of the queries.
        num_classes: not counting the background.
        class_weight, giou_weight, l1_weight: of the three losses. The last is on the centre, over
            the object's size, and on the logarithm of the size.
        merge_iou: above this, boxes of one class are averaged into the most confident of them.
        rival_iou: above this, boxes of different classes are too.
        min_objectness: merged boxes at or below this are dropped.
        min_score: a box is captioned and shown if its ``scores_3d`` reaches this. The best
            one always is.
        init_cfg: mmengine's initialisation.
    """

    def __init__(
        self,
        channels: int,
        num_classes: int,
        class_weight: float = 1.0,
        giou_weight: float = 1.0,
        l1_weight: float = 0.2,
        merge_iou: float = 0.2,
        rival_iou: float = 0.45,
        min_objectness: float = 0.05,
        min_score: float = 0.15,
        init_cfg: Config | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.num_classes, self.merge_iou, self.rival_iou = num_classes, merge_iou, rival_iou
        self.min_objectness, self.min_score = min_objectness, min_score
        self.classify = BatchNormMLP([channels] * 2, num_classes + 1)
        self.regress = BatchNormMLP([channels] * 2, 6)
        nn.init.zeros_(self.regress.get_parameter("4.weight"))
        self.loss_class, self.loss_giou, self.loss_l1 = map(
            CountedLoss, (class_weight, giou_weight, l1_weight)
        )

    def class_weights(self) -> dict[str, ClassRows]:
        return layer_with_classes(f"classify.{len(self.classify) - 1}", ClassRows(after=1))

    def forward(
        self, queries: Tensor, positions: Tensor, bounds: SceneBounds
    ) -> tuple[Tensor, Tensor]:
        """From (L, B, Q, C) and (L, B, Q, 3): boxes (L, B, Q, 6), logits (L, B, Q, K + 1)."""
        shift, log_size = self.regress(queries).float().split(3, dim=-1)
        sizes = _TYPICAL_SIDE * log_size.clamp(-4, 3).exp()
        return torch.cat([positions + shift / 2, sizes], dim=-1), self.classify(queries).float()

    def loss(
        self,
        boxes: Tensor,
        logits: Tensor,
        bounds: SceneBounds,
        targets: BoxTargets,
        matches: Matches,
    ) -> dict[str, Tensor]:
        queries, rows = matches[:3], (matches.scene, matches.target)
        predicted, true = boxes[queries], targets.boxes[rows]
        # Large objects have many queries. They should count for more, but not in proportion.
        members = torch.zeros_like(targets.labels, dtype=boxes.dtype)
        members.index_put_(rows, members.new_ones(()), accumulate=True)
        weights = (members[rows] / len(boxes) / 6).rsqrt()

        fit = (box_iou(predicted.detach(), true) / _GOOD_IOU).clamp_max(1)
        confidence = _LEAST_CONFIDENCE + (1 - _LEAST_CONFIDENCE) * fit
        log_probs = logits.log_softmax(-1)
        as_class = log_probs[(*queries, targets.labels[rows])]
        as_background = log_probs[..., -1]
        on_objects = weights * (confidence * as_class + (1 - confidence) * as_background[queries])
        entropy = -as_background.index_put(queries, on_objects)

        misplaced = (predicted[:, :3] - true[:, :3]).abs() / true[:, 3:].clamp_min(0.3)
        misshapen = (predicted[:, 3:] / true[:, 3:].clamp_min(0.01)).log().abs()
        count = weights.sum()
        return {
            "loss_class": self.loss_class.weighted_mean(entropy, count),
            "loss_giou": self.loss_giou.weighted_mean(
                weights * (1 - box_giou(predicted, true)), count
            ),
            "loss_l1": self.loss_l1.weighted_mean(weights * (misplaced + misshapen).sum(1), count),
        }

    def select(self, boxes: Tensor, logits: Tensor, xyz: Tensor) -> InstanceData:
        """One scene's merged detections, best first, from (Q, 6) and (Q, K + 1)."""
        probs = logits.softmax(-1)[:, :-1]
        confidence, labels = probs.max(-1)
        is_candidate = (probs.sum(-1) > self.min_objectness) | (confidence == confidence.max())
        queries = is_candidate.nonzero()[:, 0]
        boxes, probs, confidence, labels = (
            part[queries] for part in (boxes, probs, confidence, labels)
        )
        kept = box_nms(boxes, confidence, labels, self.merge_iou)
        kept = kept[box_nms(boxes[kept], confidence[kept], torch.zeros_like(kept), self.rival_iou)]

        overlaps = box_iou(boxes[kept, None], boxes[None])
        shares = (overlaps > self.rival_iou) * overlaps * probs.sum(-1) ** 2
        shares = shares / shares.sum(1, keepdim=True).clamp_min(1e-12)
        merged = (shares @ probs + probs[kept]) / 2
        scores, order = merged.amax(-1).sort(descending=True, stable=True)
        return InstanceData(
            bboxes_3d=to_depth_boxes((shares @ boxes)[order]),
            scores_3d=scores,
            labels_3d=merged.argmax(-1)[order],
            class_probs=merged[order],
            is_object=scores >= scores[0].clamp_max(self.min_score),
            query_indices=queries[kept[order]],
        )
