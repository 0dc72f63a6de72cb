"""A detector on superpoints, which gives each object its own points. It is in neither paper.

Shapes: B scans, padded to P superpoints and Q seeds; T superpoints in all; C channels.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from mmdet3d.registry import MODELS
from mmdet3d.structures import Det3DDataSample
from mmengine.model import BaseModule
from mmengine.structures import InstanceData
from scipy.sparse import csr_matrix
from torch import Tensor

from mmlang3d.compat.depth_boxes import to_depth_boxes
from mmlang3d.geometry.boxes import distinct_boxes
from mmlang3d.models.backbones.superpoint_batch import SuperpointBatch
from mmlang3d.models.data_preprocessors.uploads import upload
from mmlang3d.models.dense_heads.superpoint_losses import GroundTruth, Proposals, Seeds, Votes
from mmlang3d.models.layers.padding import Padding
from mmlang3d.ops import box_iou
from mmlang3d.ops.boxes import boxes_from_bounds, greedy_suppression

from .contracts import Assignment, SceneBounds, SceneFeatures, TrainingPass

Config = dict[str, Any]

_SEED_OBJECTNESS, _SEED_OVERLAP = 0.35, 0.5
_MOST_PAIRS = 2**19
_SEED_STEP = 32  # counts are its multiples, since oneDNN compiles and keeps each size anew
_FAR = 1e6  # metres


class SuperpointOutput(NamedTuple):
    batch: SuperpointBatch
    tokens: Tensor  # (T, C)
    votes: Votes
    seeds: Seeds
    found: Proposals


@MODELS.register_module()
class SuperpointDetector(BaseModule):
    """Superpoints to features, features to votes, and seeds among those to masks and boxes.

    It reads what ``PackSuperpoints`` gives. Under mixed precision, only the backbone leaves
    float32.

    Args:
        backbone: a ``SuperpointBackbone``.
        box_head: a ``SuperpointMaskHead``.
        num_seeds: how many each scan trains.
        min_score: a less confident object is dropped, unless it is the best.
        max_overlap: of two objects whose boxes or masks have a higher IoU, the more confident
            stands.
        init_cfg: mmengine's initialisation.
    """

    def __init__(
        self,
        backbone: Config,
        box_head: Config,
        num_seeds: int = 80,
        min_score: float = 0.1,
        max_overlap: float = 0.35,
        init_cfg: Config | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.backbone, self.box_head = MODELS.build(backbone), MODELS.build(box_head)
        self.num_seeds, self.min_score, self.max_overlap = num_seeds, min_score, max_overlap

    def forward(self, batch: SuperpointBatch, gt: GroundTruth | None = None) -> SuperpointOutput:
        """With the ground truth, seeds are drawn as training needs them."""
        tokens = self.backbone.encode(batch).float()
        with torch.autocast(tokens.device.type, enabled=False):
            votes = self.box_head.vote(tokens, batch)
            if gt is None:
                seeds = _distinct_seeds(votes, batch)
                found = self._propose_in_groups(tokens, batch, votes, seeds)
            else:
                seeds = _training_seeds(votes, batch, gt, self.num_seeds)
                found = self.box_head(tokens, batch, votes, seeds)
        return SuperpointOutput(batch, tokens, votes, seeds, found)

    def _propose_in_groups(
        self, tokens: Tensor, batch: SuperpointBatch, votes: Votes, seeds: Seeds
    ) -> Proposals:
        """Seeds are independent, and the head holds about 30 numbers for each with each superpoint.
        A few at a time take little memory, and stay in a CPU's cache."""
        size = _SEED_STEP * max(2, _MOST_PAIRS // _SEED_STEP // batch.padding.is_real.numel())
        if tokens.device.type != "cpu" or seeds.indices.shape[1] <= size:
            return self.box_head(tokens, batch, votes, seeds)
        groups = zip(*(field.split(size, dim=1) for field in seeds), strict=True)
        found = [self.box_head(tokens, batch, votes, Seeds(*group)) for group in groups]
        masks, *rest = zip(*found, strict=True)
        return Proposals(torch.cat(masks, dim=2), *(torch.cat(parts, dim=1) for parts in rest))

    def extract_feat(self, inputs: dict[str, Any]) -> SuperpointOutput:
        return self(_batch_of(inputs))

    def training_pass(
        self, inputs: dict[str, Any], samples: Sequence[Det3DDataSample]
    ) -> TrainingPass:
        batch = _batch_of(inputs)
        gt = GroundTruth.of(samples, batch)
        output = self(batch, gt if self.training else None)
        return TrainingPass(
            lambda: self.box_head.loss(batch, output.votes, output.seeds, output.found, gt),
            lambda: _scene_features(output),
            lambda: _best_seeds(output, gt),
        )

    def detect(
        self, inputs: dict[str, Any], samples: Sequence[Det3DDataSample]
    ) -> tuple[list[InstanceData], SceneFeatures]:
        output = self.extract_feat(inputs)
        detections = self.select(output)
        for found, sample in zip(detections, samples, strict=True):
            masks = found.pop("superpoint_masks").cpu().numpy()
            found.point_indices = _points_in(masks, sample.superpoint_of_point)
        return detections, _scene_features(output)

    def select(self, output: SuperpointOutput) -> list[InstanceData]:
        """Each scan's objects after NMS, best first, with their ``superpoint_masks`` (K, P)."""
        batch, seeds, found = output.batch, output.seeds, output.found
        scores = found.quality.sigmoid().where(seeds.is_real, -1)
        scores, order = scores.sort(descending=True, stable=True)
        scans = torch.arange(len(order), device=order.device)[:, None]
        masks = (found.masks[-1] > 0).scatter(2, seeds.indices[..., None], True)[scans, order]
        boxes = boxes_from_bounds(found.boxes[scans, order])
        areas = masks * batch.padded(batch.packed.sizes)[:, None]
        with torch.autocast(areas.device.type, enabled=False):
            shared, totals = areas @ masks.float().mT, areas.sum(2, keepdim=True)
        mask_iou = shared / (totals + totals.mT - shared)
        overlaps = mask_iou.maximum(box_iou(boxes[:, :, None], boxes[:, None])) > self.max_overlap
        is_confident = scores >= scores[:, :1].clamp_max(self.min_score)
        is_kept = greedy_suppression(overlaps.cpu()) & is_confident.cpu()
        voted = batch.padded(output.votes.logits.softmax(1)[:, :-1])
        detections = []
        for scan, kept in enumerate(upload([row.nonzero()[:, 0] for row in is_kept], order.device)):
            queries = order[scan, kept]
            probs = _class_probs(found.logits[scan, queries], areas[scan, kept], voted[scan])
            detections.append(
                InstanceData(
                    bboxes_3d=to_depth_boxes(boxes[scan, kept]),
                    scores_3d=scores[scan, kept],
                    labels_3d=probs.argmax(1),
                    class_probs=probs,
                    is_object=queries >= 0,
                    headings=found.headings[scan, queries],
                    superpoint_masks=masks[scan, kept],
                    query_indices=queries,
                )
            )
        return detections


def _class_probs(logits: Tensor, areas: Tensor, voted: Tensor) -> Tensor:
    """(K, classes), the geometric mean of the head's opinion and that of each object's superpoints.

    The two err differently on real scans. ``areas`` (K, P) are zero outside an object's mask, and
    ``voted`` (P, classes) are the superpoints' own probabilities.
    """
    with torch.autocast(areas.device.type, enabled=False):
        pooled = areas.sqrt() @ voted
    return ((logits + pooled.clamp_min(1e-30).log()) / 2).softmax(1)


def _batch_of(inputs: dict[str, Any]) -> SuperpointBatch:
    if "superpoints" not in inputs:
        raise ValueError("SuperpointDetector needs a pipeline that ends with PackSuperpoints")
    return SuperpointBatch.of(inputs["superpoints"])


def _seeds(indices: Tensor, is_real: Tensor, batch: SuperpointBatch) -> Seeds:
    counts = batch.padding.is_real.sum(1, keepdim=True)
    return Seeds(indices, indices + counts.cumsum(0) - counts, is_real)


def _training_seeds(votes: Votes, batch: SuperpointBatch, gt: GroundTruth, count: int) -> Seeds:
    """Every object is about as likely, and the background as far as it is mistaken for one."""
    mistaken = 0.12 * batch.padded(votes.objectness) ** 2 + 1e-4
    weights = (gt.owner_sizes**-0.75).where(gt.owners > 0, mistaken)
    # A draw without replacement, for which the host need not wait.
    lots = (weights / torch.empty_like(weights).exponential_()).where(batch.padding.is_real, -1)
    indices = lots.topk(min(count, lots.shape[1])).indices
    is_real = batch.padding.is_real.gather(1, indices)
    return _seeds(indices * is_real, is_real, batch)


def _distinct_seeds(votes: Votes, batch: SuperpointBatch) -> Seeds:
    """The superpoints that may lie on an object, less those whose box a better one voted for."""
    table = torch.cat([boxes_from_bounds(votes.boxes.detach()), votes.objectness[:, None]], dim=1)
    chosen = []
    for rows in batch.real(table).cpu().split(batch.counts):  # one transfer
        count = max(1, int((rows[:, 6] >= _SEED_OBJECTNESS).sum()))
        order = rows[:, 6].argsort(descending=True, stable=True)[:count]
        chosen.append(order[distinct_boxes(rows[order, :6].numpy(), _SEED_OVERLAP)])
    counts = [len(own) for own in chosen]
    padding = Padding.of(counts, -(-max(counts) // _SEED_STEP) * _SEED_STEP)
    indices, is_real = upload([padding.spread(torch.cat(chosen)), padding.is_real], table.device)
    return _seeds(indices, is_real, batch)


def _best_seeds(output: SuperpointOutput, gt: GroundTruth) -> Assignment:
    """The most confident seed on each object."""
    owners = gt.owners.gather(1, output.seeds.indices) * output.seeds.is_real
    targets = torch.arange(gt.labels.shape[1] - 1, device=owners.device)
    is_on = owners[..., None] == targets + 1
    queries = output.found.quality[..., None].where(is_on, -torch.inf).argmax(1)
    scans = torch.arange(len(owners), device=owners.device)[:, None]
    columns = torch.broadcast_tensors(is_on.any(1), scans, queries, targets)
    return Assignment(*(column.flatten() for column in columns))


def _scene_features(output: SuperpointOutput) -> SceneFeatures:
    batch, is_real = output.batch, output.batch.padding.is_real[..., None]
    places = batch.padded(boxes_from_bounds(output.votes.boxes.detach())[:, :3])
    return SceneFeatures(
        output.found.features,
        output.tokens[output.seeds.rows],
        boxes_from_bounds(output.found.boxes.detach())[..., :3],
        batch.padded(output.tokens),
        places.where(is_real, _FAR),
        SceneBounds.of(places.where(is_real, places[:, :1])),
        output.seeds.is_real,
    )


def _points_in(masks: np.ndarray, superpoint_of_point: np.ndarray) -> list[np.ndarray]:
    """For each of the ``masks`` (K, P), the rows of its points, in no set order."""
    count = len(superpoint_of_point)
    entries = (np.ones(count, bool), (superpoint_of_point, np.arange(count)))
    points = csr_matrix(masks) @ csr_matrix(entries, (masks.shape[1], count))
    return np.split(points.indices, points.indptr[1:-1])
