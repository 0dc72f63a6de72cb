"""Run a detector or a captioner over a room of any size. Both inferencers come this way."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np
import torch
from mmengine import Config
from mmengine.dataset import Compose, pseudo_collate
from mmengine.structures import InstanceData

from mmlang3d.compat.depth_boxes import from_depth_boxes, to_depth_boxes
from mmlang3d.compat.precision import fast_cpu_matmul
from mmlang3d.datasets.transforms import RotatedViews
from mmlang3d.geometry.boxes import box_of_points, points_in_box
from mmlang3d.models import RotationTTAModel
from mmlang3d.preparation.canonical_frame import with_dense_surface
from mmlang3d.structures import CLASSES, Scan
from mmlang3d.structures.classes import SHOWN_LABELS
from mmlang3d.structures.room import Instance, Room
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import PathLike
from mmlang3d.zoo.index import STARTER_CAPTIONER

from .labels import label_probs, with_votes_of_like_objects
from .loading import load_chosen_model
from .measuring import with_given_points, with_measured_colors, with_template_captions
from .stock_detectors import StockPipeline, reads_stock_points
from .tiling import is_read_whole, merge_tiles, storeys_of, tiles_of

_CLEAR_HEADING = 0.5  # of a unit vector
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
        self._names = [SHOWN_LABELS.get(name, name) for name in self.loaded.classes]
        steps = self.loaded.pipeline
        self._is_stock = reads_stock_points(steps)
        if not self._is_stock and not any(step["type"] == "LoadStoredScan" for step in steps):
            raise UserError(f"{self.loaded.path} is not a checkpoint of a captioner or a detector.")
        self.pipeline = StockPipeline(steps, self.loaded.name) if self._is_stock else Compose(steps)

    def detect(self, room: Room, batch_size: int = 1, min_score: float = -np.inf) -> Room:
        """The room with the objects that were found, numbered from the most confident."""
        scan = with_dense_surface(room, self.settings.surface_density)
        found = []
        for storey in storeys_of(scan, room.floors):
            some = with_measured_colors(self.find(storey.scan, batch_size), storey.scan)
            if self.settings.describe:
                some = with_template_captions(some, storey.scan)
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
            return self._in_one_piece(scan, batch_size)
        found = []
        for tile in tiles_of(scan, self.settings):
            found += tile.placed(self._in_one_piece(tile.scan, batch_size))
        return merge_tiles(found)

    @torch.no_grad()
    def _in_one_piece(self, scan: Scan, batch_size: int) -> list[Instance]:
        rotate = RotatedViews([self.pipeline], self.settings.views)
        views = rotate({"scan": replace(scan, objects=()), "scan_id": scan.id})
        packed = [dict(zip(views, view, strict=True)) for view in zip(*views.values(), strict=True)]
        samples = []
        for _, alike in groupby(packed, lambda item: len(item["inputs"].get("points", ()))):
            items = list(alike)
            for start in range(0, len(items), batch_size):
                with fast_cpu_matmul(next(self.model.parameters()).device):
                    samples += self.model.test_step(
                        pseudo_collate(items[start : start + batch_size])
                    )
        for sample in samples if self._is_stock else ():
            sample.pred_instances_3d = _aligned_and_distinct(sample.pred_instances_3d)
        (merged,) = RotationTTAModel(self.model, self.settings.min_score).merge_preds([samples])
        return list(self._instances(merged.pred_instances_3d.to("cpu"), scan))

    def _instances(self, found: InstanceData, scan: Scan) -> Iterator[Instance]:
        classes = self.loaded.classes or CLASSES
        labels = [classes[index] for index in found.labels_3d.tolist()]
        boxes, scores = from_depth_boxes(found.bboxes_3d).numpy(), found.scores_3d.tolist()
        captions = found.get("captions", [None] * len(labels))
        is_object = found.get("is_object", [True] * len(labels))
        if "point_indices" in found:
            class_probs = with_votes_of_like_objects(
                found.class_probs.numpy(), boxes, np.array(scores), self.settings.like_objects
            )
        for row in np.argsort(-np.array(scores), kind="stable"):
            # With several views, their mean score has already decided.
            if not is_object[row] and self.settings.views == 1:
                continue
            item = Instance(boxes[row], labels[row], captions[row] or labels[row], scores[row])
            if "point_indices" in found:
                probs = label_probs(self._names, class_probs[row], self.settings)
                label, (x, y) = next(iter(probs)), found.headings[row].tolist()
                item = replace(
                    item,
                    label=label,
                    caption=captions[row] or label,
                    label_probs=probs,
                    heading=float(np.arctan2(y, x)) if np.hypot(x, y) > _CLEAR_HEADING else None,
                    own_points=_within(found.point_indices[row], scan.points, item.box),
                )
            yield item


def _aligned_and_distinct(found: InstanceData) -> InstanceData:
    """A stock detector's boxes may be oriented, and listed once for each class. The best stands."""
    found = found.to("cpu")[found.scores_3d.argsort(descending=True, stable=True).cpu()]
    if found.bboxes_3d.with_yaw and len(found):
        found.bboxes_3d = to_depth_boxes(box_of_points(found.bboxes_3d.corners.numpy()))
    firsts = np.unique(found.bboxes_3d.tensor.numpy(), axis=0, return_index=True)[1]
    return found[torch.from_numpy(np.sort(firsts))]


def _within(rows: np.ndarray, points: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Those ``rows`` of the ``points`` that lie in the box, if any do; sorted."""
    inside = points_in_box(points[rows], box + np.repeat([0, 2 * _BOX_SLACK], 3))
    return np.sort(rows[inside] if len(inside) else rows).astype(np.int64)
