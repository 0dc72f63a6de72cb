"""Box and describe every object of a user's scan."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmdet3d.registry import INFERENCERS
from mmengine import Config
from mmengine.dataset import Compose
from mmengine.structures import InstanceData

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.geometry.boxes import box_of_points
from mmlang3d.language.sentences import as_prose
from mmlang3d.preparation.own_scan import OwnScan, with_dense_surface
from mmlang3d.structures import CLASSES, Scan
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import PathLike
from mmlang3d.visualization.picture import DrawnBox, beside_truth
from mmlang3d.zoo.index import STARTER_CAPTIONER

from .detection import Detection, detect_in_parts
from .inferencer import Panels, Result, ScanInferencer, true_boxes
from .inputs import Scans
from .stock_detectors import StockPipeline, reads_stock_points, stock_models


@INFERENCERS.register_module()
class CaptionInferencer(ScanInferencer):
    """``CaptionInferencer()("room.ply", out_dir="out")``.

    Args:
        model: a config or its path; needed only for a model with parts that are not ours.
        weights: a checkpoint of CAC or of an indoor MMDetection3D detector, or its name; by default
            the starter's.
        device: by default a GPU, if there is one.
    """

    def __init__(
        self,
        model: Config | PathLike | None = None,
        weights: PathLike | None = None,
        device: str | None = None,
    ) -> None:
        if (
            weights is None
            and isinstance(model, str)
            and model.removesuffix(".py") in stock_models()
            and not Path(model).exists()
        ):
            model, weights = None, model  # as MMDetection3D's inferencers take a name
        super().__init__(
            model, STARTER_CAPTIONER if model is None and weights is None else weights, device
        )
        steps = self.loaded.pipeline
        self._is_stock = reads_stock_points(steps)
        if not self._is_stock and not any(step["type"] == "LoadStoredScan" for step in steps):
            raise UserError(f"{self.loaded.path} is not a checkpoint of a captioner or a detector.")
        self.pipeline = StockPipeline(steps, self.loaded.name) if self._is_stock else Compose(steps)
        self.settings = self.loaded.inference

    def __call__(
        self,
        inputs: Scans,
        out_dir: PathLike | None = None,
        pred_score_thr: float = 0.0,
        pictures: bool = True,
        *,
        batch_size: int = 1,
        return_datasamples: bool = False,
        **reading: Any,
    ) -> dict[str, list[Any]]:
        """``predictions`` has each scan's ``result.json``, and ``visualization`` its pictures.

        Args:
            inputs: a scan, a folder of scans, an array of points, or a list of those.
            out_dir: where to write the results; by default nowhere.
            pred_score_thr: less sure boxes are left out.
            pictures: with ``out_dir``, draw them too.
            batch_size: how many views of a scan the model reads at once, where they are as large.
            return_datasamples: give ``Det3DDataSample`` objects as the predictions.
            reading: ``up``, ``units``, ``align``, ``scale`` and ``columns``, as for
                ``read_own_scan``.
        """

        def predict(own: OwnScan) -> tuple[Result, Panels]:
            found = [
                item for item in self.detect_own(own, batch_size) if item.score >= pred_score_thr
            ]
            objects = [
                own.frame.describe_box(item.box)
                | {"score": item.score, "label": item.label, "caption": item.caption}
                for item in found
            ]
            drawn = [
                DrawnBox(item.box, shown_caption(item.caption, item.label), item.score)
                for item in found
            ]
            return {"objects": objects}, beside_truth(drawn, true_boxes(own))

        return self._run(inputs, predict, out_dir, pictures, reading, return_datasamples)

    def detect_own(self, own: OwnScan, batch_size: int = 1) -> list[Detection]:
        """As :meth:`detect`, with points drawn from the scan's faces if the model wants them."""
        return self.detect(with_dense_surface(own, self.settings.surface_density), batch_size)

    def detect(self, scan: Scan, batch_size: int = 1) -> list[Detection]:
        """Best first, without the boxes that are more likely background."""
        if batch_size < 1:
            raise UserError(f"batch_size must be positive, not {batch_size}")
        return detect_in_parts(
            partial(self._detect_each, batch_size=batch_size), scan, self.settings
        )

    @torch.no_grad()
    def _detect_each(self, scans: list[Scan], batch_size: int) -> list[list[Detection]]:
        packed = [self._packed(scan) for scan in scans]
        samples = []
        for _, alike in groupby(packed, lambda item: len(item["inputs"]["points"])):
            items = list(alike)
            for start in range(0, len(items), batch_size):
                samples += self.model(
                    **self._batch(*items[start : start + batch_size]), mode="predict"
                )
        return [list(self._detections(sample.pred_instances_3d)) for sample in samples]

    def _packed(self, scan: Scan) -> dict[str, Any]:
        return self.pipeline({"scan": replace(scan, objects=()), "scan_id": scan.id})

    def _detections(self, found: InstanceData) -> Iterator[Detection]:
        classes = self.loaded.classes or CLASSES
        labels = [classes[index] for index in found.labels_3d.tolist()]
        boxes, scores = from_depth_boxes(found.bboxes_3d).cpu().numpy(), found.scores_3d.tolist()
        captions, is_object = (
            found.get("captions", labels),
            found.get("is_object", [True] * len(labels)),
        )
        if found.bboxes_3d.with_yaw and len(boxes):
            boxes = box_of_points(found.bboxes_3d.corners.cpu().numpy()).astype(np.float32)
        order = np.argsort(-np.array(scores), kind="stable")
        if self._is_stock:  # it may list one box once for each class; the surest stands
            order = order[np.sort(np.unique(boxes[order], axis=0, return_index=True)[1])]
        for row in order:
            # With several views, a doubtful box still has a vote.
            if is_object[row] or self.settings.views > 1:
                yield Detection(boxes[row], scores[row], labels[row], captions[row] or labels[row])


def shown_caption(caption: str, label: str) -> str:
    """A caption as a sentence. A bare label stays as it is."""
    return caption if caption == label else as_prose(caption)
