"""A detector of patches, which gives each object its own points. Not in the paper.

It reads one scan at a time, of any number of patches. Shapes: P patches, Q seeds, C channels.
"""

from __future__ import annotations

from itertools import product
from typing import Any, NamedTuple

import torch
from mmdet3d.models import Base3DDetector
from mmdet3d.registry import MODELS
from mmdet3d.structures import Det3DDataSample
from mmengine.model import BaseModule
from mmengine.structures import InstanceData
from torch import Tensor

from mmlang3d.compat.depth_boxes import from_depth_boxes, to_depth_boxes
from mmlang3d.geometry.boxes import distinct_boxes
from mmlang3d.ops import box_iou

from .caption_head import SceneFeatures
from .layers import Config, SceneBounds
from .mask_head import Proposals, Truth, Votes, centered, cornered
from .patch_encoder import PatchSet

Samples = list[Det3DDataSample]

_SCALE_NOISE, _DENSITY_NOISE, _COLOR_DROPOUT = 0.035, 0.25, 0.15
_SEED_SURENESS, _SEED_OVERLAP = 0.35, 0.5
# The eight ways to turn and mirror a room that keep its walls on the axes.
_TURNS = [
    torch.eye(3)[order] * torch.tensor([x, x * y, 1])
    for y, x, order in product((1, -1), (1, -1), ([0, 1, 2], [1, 0, 2]))
]


class PatchOutput(NamedTuple):
    tokens: Tensor  # (P, C)
    votes: Votes
    seeds: Tensor  # (Q,)
    found: Proposals


@MODELS.register_module()
class PatchDetector(BaseModule):
    """Patches to tokens, tokens to votes, and seeds among them to masks and boxes.

    In training it sees each scan turned, scaled and recoloured at random.

    Args:
        encoder: a ``PatchEncoder``.
        box_head: a ``PatchMaskHead``.
        num_seeds: how many each scan trains.
        mirror: whether training may also show a scan's mirror image.
        min_score: a less sure object is dropped, unless it is the best.
        max_overlap: of two objects whose boxes or masks have a higher IoU, the surer stands.
        init_cfg: mmengine's initialisation.
    """

    def __init__(
        self,
        encoder: Config,
        box_head: Config,
        num_seeds: int = 80,
        mirror: bool = True,
        min_score: float = 0.1,
        max_overlap: float = 0.35,
        init_cfg: Config | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.encoder, self.box_head = MODELS.build(encoder), MODELS.build(box_head)
        self.num_seeds = num_seeds
        self.training_turns = [turn for turn in _TURNS if mirror or turn.det() > 0]
        self.min_score, self.max_overlap = min_score, max_overlap

    def loss(self, patches: PatchSet, truth: Truth) -> tuple[dict[str, Tensor], PatchOutput]:
        turn = self.training_turns[int(torch.randint(len(self.training_turns), ()))]
        turn = turn.to(patches.centers)
        scale = float((_SCALE_NOISE * torch.randn(())).exp())
        patches = _disturbed(patches.turned(turn), scale)
        boxes, fronts = scale * _turned(truth.boxes, turn), truth.fronts @ turn[:2, :2]
        truth = truth._replace(boxes=boxes, fronts=fronts)
        tokens = self.encoder(patches)
        votes = self.box_head.vote(tokens, patches)
        seeds = self._training_seeds(votes, truth)
        found = self.box_head(tokens, patches, votes, seeds)
        losses = self.box_head.vote_losses(votes, truth) | self.box_head.losses(found, truth, seeds)
        return losses, PatchOutput(tokens, votes, seeds, found)

    def forward(self, patches: PatchSet) -> PatchOutput:
        tokens = self.encoder(patches)
        votes = self.box_head.vote(tokens, patches)
        seeds = _distinct_seeds(votes)
        return PatchOutput(tokens, votes, seeds, self.box_head(tokens, patches, votes, seeds))

    def select(self, output: PatchOutput, patches: PatchSet) -> InstanceData:
        """The objects, best first and without doubles."""
        found = output.found
        scores, order = found.quality.sigmoid().sort(descending=True, stable=True)
        order = order[: max(1, int((scores >= self.min_score).sum()))]
        masks = found.masks[-1] > 0
        masks[torch.arange(len(masks)), output.seeds] = True
        boxes, areas = centered(found.boxes[order]), masks[order] * patches.cells
        shared = areas @ masks[order].float().T
        mask_iou = shared / (areas.sum(1)[:, None] + areas.sum(1) - shared)
        overlaps = mask_iou.maximum(box_iou(boxes[:, None], boxes[None]))
        rivals = (overlaps > self.max_overlap).cpu().numpy()
        kept: list[int] = []
        for row in range(len(order)):
            if not rivals[row, kept].any():
                kept.append(row)
        rows = order[kept]
        chances = found.logits[rows].softmax(1)
        return InstanceData(
            bboxes_3d=to_depth_boxes(boxes[kept]),
            scores_3d=scores[kept],
            labels_3d=chances.argmax(1),
            class_probs=chances,
            fronts=found.fronts[rows],
            patch_masks=masks[rows],
            query_indices=rows,
        )

    def _training_seeds(self, votes: Votes, truth: Truth) -> Tensor:
        """Every object has about the same chance, and the background as it is mistaken for one."""
        sureness = 1 - votes.logits.detach().softmax(1)[:, -1]
        on_objects = (truth.owners + 1).bincount()[truth.owners + 1] ** -0.75
        weights = on_objects.where(truth.owners >= 0, 0.12 * sureness**2 + 1e-4)
        return weights.multinomial(min(self.num_seeds, len(weights)))


@MODELS.register_module()
class PatchCAC(Base3DDetector):
    """A ``PatchDetector``, and perhaps CAC's caption head on its objects.

    Predictions are as ``CAC``'s. They also have ``fronts`` (K, 2), which is about a unit vector
    where an object has a heading and about zero elsewhere, and ``patch_masks`` (K, P).

    Args:
        detector: the config of a ``PatchDetector``.
        caption_head: its config; with None, the model only detects.
        data_preprocessor: the config of what moves a batch to the device.
        init_cfg: mmengine's initialisation.
    """

    def __init__(
        self,
        detector: Config,
        caption_head: Config | None = None,
        data_preprocessor: Config | None = None,
        init_cfg: Config | None = None,
    ) -> None:
        super().__init__(data_preprocessor=data_preprocessor, init_cfg=init_cfg)
        self.detector = MODELS.build(detector)
        self.caption_head: Any = MODELS.build(caption_head) if caption_head else None

    def extract_feat(self, batch_inputs: dict[str, Any]) -> list[PatchOutput]:
        return [self.detector(patches) for patches in _patch_sets(batch_inputs)]

    def loss(self, batch_inputs: dict[str, Any], batch_data_samples: Samples) -> dict[str, Tensor]:
        by_scan = []
        for patches, sample in zip(_patch_sets(batch_inputs), batch_data_samples, strict=True):
            truth = _truth(sample)
            losses, output = self.detector.loss(patches, truth)
            if self.caption_head is not None:
                described = _described(output, truth, sample)
                losses |= self.caption_head.loss(_scene_features(output), *described)
            by_scan.append(losses)
        return {name: torch.stack([one[name] for one in by_scan]).mean() for name in by_scan[0]}

    def predict(self, batch_inputs: dict[str, Any], batch_data_samples: Samples) -> Samples:
        detections = []
        for patches in _patch_sets(batch_inputs):
            output = self.detector(patches)
            found = self.detector.select(output, patches)
            if self.caption_head is not None:
                pairs = _in_first_scene(found.query_indices)
                found.captions = self.caption_head.predict(_scene_features(output), pairs)
            detections.append(found)
        return self.add_pred_to_datasample(batch_data_samples, detections)

    def _forward(
        self, batch_inputs: dict[str, Any], batch_data_samples: Samples | None = None
    ) -> list[PatchOutput]:
        return self.extract_feat(batch_inputs)


def _patch_sets(batch_inputs: dict[str, Any]) -> list[PatchSet]:
    fields = (batch_inputs["patches"][name] for name in PatchSet._fields)
    return [PatchSet(*scan) for scan in zip(*fields, strict=True)]


def _truth(sample: Det3DDataSample) -> Truth:
    true = sample.gt_instances_3d
    is_own = sample.gt_pts_seg.pts_instance_mask[:, None] == true.instance_ids
    owners = (is_own * torch.arange(1, len(true) + 1, device=is_own.device)).sum(1) - 1
    return Truth(cornered(from_depth_boxes(true.bboxes_3d)), true.labels_3d, true.fronts, owners)


def _disturbed(patches: PatchSet, scale: float) -> PatchSet:
    """Larger by ``scale``, denser or sparser, under other light, and with its floor misjudged."""
    gains = (0.15 * torch.randn(()) + 0.04 * torch.randn(4)).exp()
    gains *= torch.rand(()) > _COLOR_DROPOUT
    return patches._replace(
        centers=scale * patches.centers,
        low=scale * patches.low,
        high=scale * patches.high,
        spreads=scale**2 * patches.spreads,
        heights=scale * patches.heights + 0.02 * float(torch.randn(())),
        cells=patches.cells * float((_DENSITY_NOISE * torch.randn(())).exp()),
        colors=patches.colors * gains.to(patches.colors),
    )


def _distinct_seeds(votes: Votes) -> Tensor:
    """The patches that may lie on an object, less those whose box a surer one voted for."""
    sureness = 1 - votes.logits.softmax(1)[:, -1]
    count = max(1, int((sureness >= _SEED_SURENESS).sum()))
    rows = sureness.argsort(descending=True, stable=True)[:count]
    return rows[distinct_boxes(centered(votes.boxes[rows]).detach().cpu().numpy(), _SEED_OVERLAP)]


def _described(output: PatchOutput, truth: Truth, sample: Det3DDataSample) -> tuple[Tensor, list]:
    """The surest seed of each object that has sentences, as (scene, query) pairs; and those."""
    order = output.found.quality.argsort()
    seed_of = dict(zip(truth.owners[output.seeds[order]].tolist(), order.tolist(), strict=True))
    descriptions = sample.get("descriptions", {})
    sentences = [descriptions.get(i) for i in sample.gt_instances_3d.object_ids.tolist()]
    owners = [owner for owner in seed_of if owner >= 0 and sentences[owner]]
    queries = order.new_tensor([seed_of[owner] for owner in owners])
    return _in_first_scene(queries), [sentences[owner] for owner in owners]


def _scene_features(output: PatchOutput) -> SceneFeatures:
    places = centered(output.votes.boxes.detach())[None, :, :3]
    return SceneFeatures(
        output.found.features[None],
        output.tokens[None, output.seeds],
        centered(output.found.boxes.detach())[None, :, :3],
        output.tokens[None],
        places,
        SceneBounds.of(places),
    )


def _in_first_scene(queries: Tensor) -> Tensor:
    return torch.stack([torch.zeros_like(queries), queries], dim=1)


def _turned(corners: Tensor, turn: Tensor) -> Tensor:
    low, high = (corner @ turn for corner in corners.chunk(2, 1))
    return torch.cat([low.minimum(high), low.maximum(high)], dim=1)
