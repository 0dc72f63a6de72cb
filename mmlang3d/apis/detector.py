"""Run a detector or a captioner over a room of any size. Both inferencers come this way."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import torch
from mmdet3d.structures import Det3DDataSample
from mmengine import Config
from mmengine.dataset import Compose, pseudo_collate

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.geometry.boxes import box_of_points, points_in_box
from mmlang3d.preparation.canonical_frame import with_dense_surface
from mmlang3d.structures import CLASSES, Scan
from mmlang3d.structures.room import Instance, Room
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import PathLike
from mmlang3d.zoo.index import STARTER_CAPTIONER

from .loading import load_chosen_model
from .measuring import with_given_points, with_measured_captions, with_measured_colors
from .merging import is_read_whole, merge_parts, merge_views, parts_of, storeys_of, views_of
from .stock_detectors import StockPipeline, reads_stock_points

_UNKNOWN = {"others": "object"}  # the data sets' name for what has no class, and a user's
_LIKELIEST = 8  # labels that an object keeps
_CLEAR_KIND = 0.85  # of the chance of a label and all its kinds
_CLEAR_FRONT = 0.5  # of a unit vector
_BOX_SLACK = 0.04  # metres by which an object's points may lie outside its box


class Detector:
    """The arguments are those of ``CaptionInferencer``."""

    def __init__(
        self,
        config: Config | PathLike | None = None,
        weights: PathLike | None = None,
        device: str | None = None,
    ) -> None:
        self.loaded = load_chosen_model(config, weights, STARTER_CAPTIONER, device)
        self.model, self.settings = self.loaded.model, self.loaded.inference
        self._names = [_UNKNOWN.get(name, name) for name in self.loaded.classes]
        steps = self.loaded.pipeline
        self._is_stock = reads_stock_points(steps)
        if not self._is_stock and not any(step["type"] == "LoadStoredScan" for step in steps):
            raise UserError(f"{self.loaded.path} is not a checkpoint of a captioner or a detector.")
        self.pipeline = StockPipeline(steps, self.loaded.name) if self._is_stock else Compose(steps)

    def detect(self, room: Room, batch_size: int = 1, min_score: float = -np.inf) -> Room:
        """The room with the objects that were found, numbered from the surest."""
        scan = with_dense_surface(room, self.settings.surface_density)
        found = []
        for storey in storeys_of(scan, room.floors):
            some = with_measured_colors(self.find(storey.scan, batch_size), storey.scan)
            if self.settings.describe:
                some = with_measured_captions(some, storey.scan)
            found += storey.placed(some)
        found = sorted((item for item in found if item.score >= min_score), key=lambda i: -i.score)
        found = with_given_points(found, scan, room.given_points)
        return replace(
            room,
            instances=tuple(replace(item, id=number) for number, item in enumerate(found)),
            origin=f"detections of {self.loaded.name}",
        )

    def find(self, scan: Scan, batch_size: int = 1) -> list[Instance]:
        """Best first, without the boxes that are more likely background.

        ``own_points`` are rows of ``scan``.
        """
        if batch_size < 1:
            raise UserError(f"batch_size must be positive, not {batch_size}")
        if is_read_whole(scan, self.settings):
            return self._from_all_sides(scan, batch_size)
        found = []
        for part in parts_of(scan, self.settings):
            found += part.placed(self._from_all_sides(part.scan, batch_size))
        return merge_parts(found)

    @torch.no_grad()
    def _from_all_sides(self, scan: Scan, batch_size: int) -> list[Instance]:
        views = views_of(replace(scan, objects=()), self.settings)
        packed = [self.pipeline({"scan": view, "scan_id": view.id}) for view in views]
        samples = []
        for _, alike in groupby(packed, lambda item: len(item["inputs"].get("points", ()))):
            items = list(alike)
            for start in range(0, len(items), batch_size):
                samples += self.model.test_step(pseudo_collate(items[start : start + batch_size]))
        found = [list(self._instances(*pair)) for pair in zip(samples, views, strict=True)]
        return [_named(item, self.settings.kinds) for item in merge_views(found, self.settings)]

    def _instances(self, sample: Det3DDataSample, scan: Scan) -> Iterator[Instance]:
        found = sample.pred_instances_3d
        classes = self.loaded.classes or CLASSES
        labels = [classes[index] for index in found.labels_3d.tolist()]
        boxes, scores = from_depth_boxes(found.bboxes_3d).cpu().numpy(), found.scores_3d.tolist()
        captions = found.get("captions", labels)
        is_object = found.get("is_object", [True] * len(labels))
        if found.bboxes_3d.with_yaw and len(boxes):
            boxes = box_of_points(found.bboxes_3d.corners.cpu().numpy()).astype(np.float32)
        order = np.argsort(-np.array(scores), kind="stable")
        if self._is_stock:  # it may list one box once for each class; the surest stands
            order = order[np.sort(np.unique(boxes[order], axis=0, return_index=True)[1])]
        for row in order:
            # With several views, a doubtful box still has a vote.
            if is_object[row] or self.settings.views > 1:
                item = Instance(boxes[row], labels[row], captions[row] or labels[row], scores[row])
                if "patch_masks" in found:
                    item = self._with_details(item, sample, int(row), scan)
                yield item

    def _with_details(
        self, item: Instance, sample: Det3DDataSample, row: int, scan: Scan
    ) -> Instance:
        """From a ``PatchCAC``'s prediction: its points, heading and each label's chance."""
        found = sample.pred_instances_3d
        chances = dict(zip(self._names, found.class_probs[row].tolist(), strict=True))
        x, y = found.fronts[row].tolist()
        rows = np.flatnonzero(found.patch_masks[row].cpu().numpy()[sample.patch_of_point])
        inside = points_in_box(scan.points[rows], item.box + np.repeat([0, 2 * _BOX_SLACK], 3))
        return replace(
            item,
            label_probs=chances,
            heading=float(np.arctan2(y, x)) if np.hypot(x, y) > _CLEAR_FRONT else None,
            own_points=rows[inside] if len(inside) else rows,
        )


def _named(item: Instance, kinds: Mapping[str, Sequence[str]]) -> Instance:
    """With its likeliest label, and the chances of only a few others."""
    if item.label_probs is None:
        return item
    chances = _with_doubtful_kinds_merged(item.label_probs, kinds)
    likeliest = sorted(chances, key=lambda name: -chances[name])[:_LIKELIEST]
    return replace(
        item,
        label=likeliest[0],
        caption=likeliest[0] if item.caption == item.label else item.caption,
        label_probs={name: chances[name] for name in likeliest},
    )


def _with_doubtful_kinds_merged(
    chances: dict[str, float], kinds: Mapping[str, Sequence[str]]
) -> dict[str, float]:
    """What may be a chair or an office chair is surely a chair."""
    merged = dict(chances)
    for label in kinds.keys() & chances.keys():
        narrower = [name for name in kinds[label] if name in chances]
        total = chances[label] + sum(chances[name] for name in narrower)
        if all(chances[name] < _CLEAR_KIND * total for name in narrower):
            merged[label] += sum(merged.pop(name) for name in narrower)
    return merged
