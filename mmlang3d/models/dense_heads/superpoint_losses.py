"""What ``SuperpointMaskHead`` predicts, and its losses, each (B,) by scan.

A box here is two corners, low and then high, in metres. Shapes: B scans, padded to P superpoints,
Q seeds and G ground-truth objects; T superpoints in all; C channels, K classes.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from mmdet3d.structures import Det3DDataSample
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mmlang3d.models.backbones.superpoint_batch import SuperpointBatch
from mmlang3d.models.task_modules.targets import box_targets
from mmlang3d.ops import box_bounds, box_giou, box_iou, gather_points
from mmlang3d.ops.boxes import boxes_from_bounds

# A box at the first IoU should have no confidence at all, and one at the second full confidence.
_POOR_IOU, _GOOD_IOU = 0.12, 0.6


class Votes(NamedTuple):
    """What each superpoint alone says of its object."""

    boxes: Tensor  # (T, 6)
    logits: Tensor  # (T, K + 1), with the background last
    objectness: Tensor  # (T,), without a gradient


class Seeds(NamedTuple):
    indices: Tensor  # (B, Q), superpoints of each one's own scan
    rows: Tensor  # (B, Q), the same among all T
    is_real: Tensor  # (B, Q), False at padding


class Proposals(NamedTuple):
    """The object of each seed."""

    masks: Tensor  # (rounds, B, Q, P), logits
    boxes: Tensor  # (B, Q, 6)
    logits: Tensor  # (B, Q, K), given that it is an object
    quality: Tensor  # (B, Q), the logit of its being one, and well boxed
    headings: Tensor  # (B, Q, 2), of unit length where it is certain, and zero without one
    features: Tensor  # (B, Q, C)


class GroundTruth(NamedTuple):
    """Row 0 stands for the background, and has an empty box."""

    boxes: Tensor  # (B, 1 + G, 6)
    labels: Tensor  # (B, 1 + G)
    headings: Tensor  # (B, 1 + G, 2)
    owners: Tensor  # (B, P), the row of each superpoint's object
    owner_sizes: Tensor  # (B, P), how many superpoints that object has

    @classmethod
    def of(cls, samples: Sequence[Det3DDataSample], batch: SuperpointBatch) -> GroundTruth:
        boxes, labels, _ = box_targets(samples)
        instances = [sample.gt_instances_3d for sample in samples]
        ids = pad_sequence([item.instance_ids for item in instances], True, -1)
        headings = pad_sequence([item.headings for item in instances], True)
        masks = batch.padded(torch.cat([sample.gt_pts_seg.pts_instance_mask for sample in samples]))
        is_own = (masks[..., None] == ids[:, None]) & batch.padding.is_real[..., None]
        owners = F.pad(is_own.byte(), (1, 0)).argmax(2)
        sizes = owners.new_zeros(len(ids), 1 + ids.shape[1]).scatter_add(1, owners, owners.sign())
        return cls(
            F.pad(torch.cat(box_bounds(boxes), dim=2), (0, 0, 1, 0)),
            F.pad(labels, (1, 0)),
            F.pad(headings, (0, 0, 1, 0)),
            owners,
            sizes.gather(1, owners).clamp_min(1),
        )


def vote_losses(votes: Votes, gt: GroundTruth, batch: SuperpointBatch) -> dict[str, Tensor]:
    owners, sizes = (rows.flatten()[batch.padding.places] for rows in (gt.owners, gt.owner_sizes))
    scans, boxes, logits = map(batch.real, (batch.scans, votes.boxes, votes.logits))
    on_object = owners > 0
    # Large objects have many superpoints. They should count for more, but not in proportion.
    weights = (sizes / 12).rsqrt() * on_object
    labels = gt.labels[scans, owners].where(on_object, logits.shape[1] - 1)
    entropy = F.cross_entropy(logits, labels, reduction="none") * weights.where(on_object, 1)
    errors = weights * _box_errors(boxes, gt.boxes[scans, owners])
    entropy, errors, weights = batch.padded(torch.stack([entropy, errors, weights], 1)).sum(1).T
    return {
        "loss_vote_class": entropy / batch.padding.is_real.sum(1),
        "loss_vote_box": errors / weights.clamp_min(1),
    }


def proposal_losses(
    found: Proposals, gt: GroundTruth, seeds: Seeds, class_min_iou: float = 0.0
) -> dict[str, Tensor]:
    owners = gt.owners.gather(1, seeds.indices)
    meant = (gt.owners[:, None] == owners[..., None]).float()
    # Far below, exp gives subnormal numbers, on which a CPU is very slow.
    masks = found.masks.where(meant.bool(), found.masks.clamp_min(-20))
    entropy = F.binary_cross_entropy_with_logits(masks, meant.expand_as(masks), reduction="none")
    probs, sizes = masks.sigmoid(), meant.sum(2)
    dice = 1 - (2 * (probs * meant).sum(3) + 0.1) / (probs.sum(3) + sizes + 0.1)
    labels = gt.labels.gather(1, owners)
    by_seed = {
        "loss_mask": (dice + 0.3 * entropy.sum(3) / (sizes + 8)).sum(0),
        "loss_box": _box_errors(found.boxes, gather_points(gt.boxes, owners)),
        "loss_class": F.cross_entropy(
            found.logits.flatten(0, 1), labels.flatten(), reduction="none", label_smoothing=0.03
        ).view_as(labels),
        "loss_heading": (found.headings - gather_points(gt.headings, owners)).square().sum(2),
    }
    on_object = (owners > 0) & seeds.is_real
    boxes, gt_boxes = boxes_from_bounds(found.boxes.detach()), boxes_from_bounds(gt.boxes)
    overlaps = box_iou(boxes[:, :, None], gt_boxes[:, None])
    fits = overlaps.gather(2, owners[..., None])[..., 0] >= class_min_iou
    losses = {
        name: _mean_where(values, on_object & fits if name == "loss_class" else on_object)
        for name, values in by_seed.items()
    }

    worth = ((overlaps.amax(2) - _POOR_IOU) / (_GOOD_IOU - _POOR_IOU)).clamp(0, 1)
    quality = F.binary_cross_entropy_with_logits(found.quality, worth, reduction="none")
    return losses | {"loss_quality": _mean_where(quality, seeds.is_real)}


def _mean_where(values: Tensor, counts: Tensor) -> Tensor:
    return (values * counts).sum(1) / counts.sum(1).clamp_min(1)


def _box_errors(boxes: Tensor, gt_boxes: Tensor) -> Tensor:
    sizes = (gt_boxes[..., 3:] - gt_boxes[..., :3]).tile(2)
    errors = ((boxes - gt_boxes).abs() / (sizes + 0.15)).log1p().mean(-1)
    return 1 - box_giou(boxes_from_bounds(boxes), boxes_from_bounds(gt_boxes)) + errors
