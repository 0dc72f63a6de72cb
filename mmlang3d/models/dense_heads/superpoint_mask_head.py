"""From a seed superpoint to its object's mask, box, class and heading. It is in neither paper.

A box here is two corners, low and then high, in metres. Shapes: B scans, padded to P superpoints
and Q seeds; C channels, K classes.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmlang3d.models.backbones.superpoint_batch import SuperpointBatch
from mmlang3d.models.contracts import ClassRows, layer_with_classes
from mmlang3d.models.layers.perceptrons import perceptron
from mmlang3d.ops import box_iou, box_misfits, gather_points, member_max
from mmlang3d.ops.boxes import boxes_from_bounds

from .superpoint_losses import GroundTruth, Proposals, Seeds, Votes, proposal_losses, vote_losses

_MARGIN = 0.015  # metres between an object's outermost voxels and its box
_MASK_CHANNELS, _PRIORS, _OUTLINE_FEATURES, _ROUNDS = 32, 4, 22, 2


class _Geometry(NamedTuple):
    """Of the superpoints, with P last so that sums over coordinates run over long rows."""

    centers: Tensor  # (B, 3, P)
    voted: Tensor  # (B, 6, P), the boxes that they vote for
    outward: Tensor  # (B, 6, P), how far they reach along -x, -y, -z, x, y and z
    distances: Tensor  # (B, Q, P), from each seed
    floors: Tensor  # (B, Q, 1), the z of the floor
    sizes: Tensor  # (B, 1, P), in voxels; zero at padding


@MODELS.register_module()
class SuperpointMaskHead(BaseModule):
    """Each superpoint votes for a box. A seed then gathers those that agree with it, twice over.

    Args:
        channels: of the backbone's features.
        num_classes: not counting the background.
        context_radius: if given, an object's class also follows from what lies within about this
            many metres of it.
        vote_class_weight, vote_box_weight: of the losses of each superpoint's vote.
        mask_weight, box_weight, class_weight, heading_weight, quality_weight: of the losses of
            each seed's object. A loss with the weight 0 is left out.
        class_min_iou: a seed learns its object's class only if its box has this IoU with the
            object's. Otherwise a seed on a pillow that boxes the sofa learns to call that a pillow.
        init_cfg: mmengine's initialisation.
    """

    def __init__(
        self,
        channels: int,
        num_classes: int,
        context_radius: float | None = None,
        vote_class_weight: float = 1.0,
        vote_box_weight: float = 1.5,
        mask_weight: float = 1.0,
        box_weight: float = 1.0,
        class_weight: float = 0.4,
        heading_weight: float = 0.3,
        quality_weight: float = 1.5,
        class_min_iou: float = 0.0,
        init_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.num_classes, self.context_radius, wide = num_classes, context_radius, 2 * channels
        self.class_min_iou = class_min_iou
        self.loss_weights = {
            "loss_vote_class": vote_class_weight,
            "loss_vote_box": vote_box_weight,
            "loss_mask": mask_weight,
            "loss_box": box_weight,
            "loss_class": class_weight,
            "loss_heading": heading_weight,
            "loss_quality": quality_weight,
        }
        self.vote_box = perceptron(channels, channels, 6)
        self.vote_class = nn.Linear(channels, num_classes + 1)
        self.mask_key = nn.Linear(channels, _MASK_CHANNELS)
        self.mask_queries = nn.ModuleList(
            perceptron(channels, channels, _MASK_CHANNELS + _PRIORS + 1) for _ in range(_ROUNDS)
        )
        self.pooled = nn.Sequential(nn.Linear(channels, channels), nn.ReLU(True))
        self.updates = nn.ModuleList(
            perceptron(3 * channels + _OUTLINE_FEATURES, wide, channels) for _ in range(_ROUNDS)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(channels) for _ in range(_ROUNDS))
        self.context = perceptron(channels, channels, channels) if context_radius else None
        self.classify = perceptron(channels, wide, num_classes)
        self.regress = perceptron(channels, wide, 6 + 6 + 2 + 1)

    def class_weights(self) -> dict[str, ClassRows]:
        by_superpoint = layer_with_classes("vote_class", ClassRows(after=1))
        return by_superpoint | layer_with_classes("classify.2", ClassRows())

    def vote(self, tokens: Tensor, batch: SuperpointBatch) -> Votes:
        """From the backbone's ``tokens``, which are rows of ``batch``."""
        to_low, to_high = (0.25 * self.vote_box(tokens).clamp(-4, 3).exp()).chunk(2, 1)
        centers, logits = batch.packed.centers, self.vote_class(tokens)
        boxes = torch.cat([centers - to_low, centers + to_high], dim=1)
        return Votes(boxes, logits, 1 - logits.detach().softmax(1)[:, -1])

    def forward(
        self, tokens: Tensor, batch: SuperpointBatch, votes: Votes, seeds: Seeds
    ) -> Proposals:
        keys, values = batch.padded(self.mask_key(tokens)), batch.padded(self.pooled(tokens))
        voted, objectness = batch.padded(votes.boxes.detach()), batch.padded(votes.objectness)
        geometry, is_real = _geometry(batch, voted, seeds), batch.padding.is_real[:, None]
        root_sizes, absent = geometry.sizes.sqrt(), torch.where(is_real, 0, -1e4)
        closeness = (geometry.distances + 1).log_().neg_()
        queries = tokens.index_select(0, seeds.rows.flatten()).unflatten(0, seeds.rows.shape)
        boxes, masks = gather_points(voted, seeds.indices), []
        for ask, update, norm in zip(self.mask_queries, self.updates, self.norms, strict=True):
            asked, trust, bias = ask(queries).split([_MASK_CHANNELS, _PRIORS, 1], dim=2)
            priors = (*_priors(boxes, geometry), closeness)
            by_geometry = bias + absent
            for weight, prior in zip((trust + 1).split(1, dim=2), priors, strict=True):
                by_geometry = by_geometry.addcmul(weight, prior)
            masks.append(torch.baddbmm(by_geometry, asked, keys.mT))
            probs = masks[-1].detach().clamp_min(-20).sigmoid()
            probs.scatter_(2, seeds.indices[..., None], 1)
            is_inside = probs > 0.5
            shares = _shares(F.threshold(probs, 0.2, 0) * root_sizes)
            boxes = _shares(shares * (objectness[:, None] + 0.01)) @ voted
            hull, inside = _hull(is_inside, geometry), is_inside.float()
            around = _shares(((priors[0] > -1.5) & is_real) * (1 - probs))
            outline = _outline(boxes, hull, probs, inside, shares @ objectness[..., None], geometry)
            seen = torch.cat([queries, shares @ values, around @ values, outline], dim=2)
            queries = norm(queries + update(seen))
        blend, growth, headings, quality = self.regress(queries).split([6, 6, 2, 1], dim=2)
        low, high = torch.lerp(boxes, hull, blend.sigmoid()).chunk(2, 2)
        middle, half = (low + high) / 2, (high - low).clamp_min(0.02) / 2
        to_low, to_high = (half.repeat(1, 1, 2) * (0.5 * growth.tanh()).exp()).chunk(2, 2)
        boxes = torch.cat([middle - to_low, middle + to_high], dim=2)
        if self.context and self.context_radius:
            nearness = (-(geometry.distances / self.context_radius).square()).clamp_min(-20).exp()
            queries = queries + self.context(_shares(nearness * objectness[:, None]) @ values)
        logits = self.classify(queries)
        return Proposals(torch.stack(masks), boxes, logits, quality[..., 0], headings, queries)

    def loss(
        self, batch: SuperpointBatch, votes: Votes, seeds: Seeds, found: Proposals, gt: GroundTruth
    ) -> dict[str, Tensor]:
        """Each is the mean of the scans' own, so that it does not depend on the ranks."""
        losses = vote_losses(votes, gt, batch)
        losses |= proposal_losses(found, gt, seeds, self.class_min_iou)
        weights = self.loss_weights
        return {name: weights[name] * loss.mean() for name, loss in losses.items() if weights[name]}


def _shares(weights: Tensor) -> Tensor:
    return weights / weights.sum(-1, keepdim=True).clamp_min(1e-12)


def _geometry(batch: SuperpointBatch, voted: Tensor, seeds: Seeds) -> _Geometry:
    packed = batch.packed
    outward = torch.cat([-packed.low, packed.high], dim=1) + _MARGIN
    centers, voted, outward = (
        rows.mT.contiguous()
        for rows in (batch.padded(packed.centers), voted, batch.padded(outward))
    )
    own = packed.centers[seeds.rows]
    distances = (own[..., None] - centers[:, None]).square_().sum(2).sqrt_()
    floors = (own[..., 2] - packed.heights[seeds.rows])[..., None]
    sizes = batch.padded(packed.sizes)[:, None]
    return _Geometry(centers, voted, outward, distances, floors, sizes)


def _priors(boxes: Tensor, geometry: _Geometry) -> tuple[Tensor, ...]:
    """Each (B, Q, P), and lower where a superpoint is less likely to belong in a seed's box."""
    beyond, relative, unlike = box_misfits(boxes, geometry.centers, geometry.voted)
    return (
        beyond.mul_(-10).clamp_min_(-8),
        relative.add_(1).log_().mul_(-2),
        unlike.add_(1).log_().mul_(-3).add_(3),
    )


def _hull(is_inside: Tensor, geometry: _Geometry) -> Tensor:
    """(B, Q, 6): the box around the superpoints at which ``is_inside`` (B, Q, P)."""
    reach = member_max(geometry.outward, is_inside)
    return torch.cat([-reach[..., :3], reach[..., 3:]], dim=2)


def _outline(
    boxes: Tensor,
    hull: Tensor,
    probs: Tensor,
    inside: Tensor,
    objectness: Tensor,
    geometry: _Geometry,
) -> Tensor:
    """(B, Q, features): a proposal's size and height, and how well its mask and its votes agree."""
    sizes, count = hull[..., 3:] - hull[..., :3], inside.sum(2, keepdim=True)
    within = (probs * inside).sum(2, keepdim=True)
    features = [
        sizes.log() + 0.7,
        sizes[..., :2].sort(2).values.log() + 0.7,
        (boxes[..., 3:] - boxes[..., :3]).log() + 0.7,
        1.5 * (hull[..., 2::3] - geometry.floors) - 1,
        (4 * (boxes - hull) / (sizes.repeat(1, 1, 2) + 0.1)).tanh(),
        3 * box_iou(boxes_from_bounds(boxes), boxes_from_bounds(hull))[..., None] - 1.5,
        3 * objectness - 2,
        (inside @ geometry.sizes.mT).log() / 2 - 2.5,
        count.log() - 2,
        5 * within / count - 4,
        3 * within / probs.sum(2, keepdim=True) - 2,
    ]
    return torch.cat(features, dim=2)
