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

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.geometry.boxes import box_of_points
from mmlang3d.preparation.placing import with_dense_surface
from mmlang3d.structures import CLASSES, Scan
from mmlang3d.structures.room import Instance, Room
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import PathLike
from mmlang3d.zoo.index import STARTER_CAPTIONER

from .loading import load_chosen_model
from .merging import is_read_whole, merge_parts, merge_views, parts_of, storeys_of, views_of
from .stock_detectors import StockPipeline, reads_stock_points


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
            found += storey.placed(self.find(storey.scan, batch_size))
        found = sorted((item for item in found if item.score >= min_score), key=lambda i: -i.score)
        return replace(
            room,
            instances=tuple(replace(item, id=number) for number, item in enumerate(found)),
            origin=f"detections of {self.loaded.name}",
        )

    def find(self, scan: Scan, batch_size: int = 1) -> list[Instance]:
        """Best first, without the boxes that are more likely background."""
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
        for _, alike in groupby(packed, lambda item: len(item["inputs"]["points"])):
            items = list(alike)
            for start in range(0, len(items), batch_size):
                samples += self.model.test_step(pseudo_collate(items[start : start + batch_size]))
        found = [list(self._instances(sample.pred_instances_3d)) for sample in samples]
        return merge_views(found, self.settings)

    def _instances(self, found: InstanceData) -> Iterator[Instance]:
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
                yield Instance(boxes[row], labels[row], captions[row] or labels[row], scores[row])
