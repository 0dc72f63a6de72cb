"""Box and describe every object of a user's scan."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from mmdet3d.registry import INFERENCERS
from mmengine import Config
from mmengine.dataset import Compose

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.io.own_scan import OwnScan
from mmlang3d.structures import CLASSES, Scan
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import PathLike
from mmlang3d.visualization import DrawnBox

from .inferencer import Panels, Result, ScanInferencer, Scans, truth_panel


@dataclass(frozen=True, eq=False)
class Detection:
    """``box`` (6,) is in the models' frame. Without a caption head, ``caption`` is the label."""

    box: np.ndarray
    score: float
    label: str
    caption: str


@INFERENCERS.register_module()
class CaptionInferencer(ScanInferencer):
    """``CaptionInferencer(weights="model.pth")("room.ply", out_dir="out")``.

    Args:
        model: a config or its path; needed only for a model with parts that are not ours.
        weights: a checkpoint of CAC, of any stage.
    """

    def __init__(
        self,
        model: Config | PathLike | None = None,
        weights: PathLike | None = None,
        device: str | None = None,
    ) -> None:
        super().__init__(model, weights, device)
        if not any(step["type"] == "LoadStoredScan" for step in self.loaded.pipeline):
            raise UserError(f"{self.loaded.path} is not a checkpoint of a captioner or a detector.")
        self.pipeline = Compose(self.loaded.pipeline)

    def __call__(
        self,
        inputs: Scans,
        out_dir: PathLike | None = None,
        pred_score_thr: float = 0.0,
        pictures: bool = True,
        **reading: Any,
    ) -> dict[str, list[Any]]:
        """``predictions`` has each scan's ``result.json``, and ``visualization`` its pictures.

        Args:
            inputs: a scan, a folder of scans, or a list of them.
            reading: ``up``, ``units`` and ``align``, as for ``read_own_scan``.
        """

        def predict(own: OwnScan) -> tuple[Result, Panels]:
            found = [item for item in self.detect(own.scan) if item.score >= pred_score_thr]
            objects = [
                own.frame.describe_box(item.box)
                | {"score": item.score, "label": item.label, "caption": item.caption}
                for item in found
            ]
            drawn = [DrawnBox(item.box, item.caption, item.score) for item in found]
            return {"objects": objects}, {"Prediction": drawn, **truth_panel(own)}

        return self._run(inputs, predict, out_dir, pictures, reading)

    @torch.no_grad()
    def detect(self, scan: Scan) -> list[Detection]:
        """Best first, without the boxes that are more likely background."""
        packed = self.pipeline({"scan": replace(scan, objects=()), "scan_id": scan.id})
        found = self.model(**self._batch(packed), mode="predict")[0].pred_instances_3d
        labels = [(self.loaded.classes or CLASSES)[index] for index in found.labels_3d.tolist()]
        boxes = from_depth_boxes(found.bboxes_3d).cpu().numpy()
        rows = zip(
            boxes, found.scores_3d.tolist(), labels, found.get("captions", labels), strict=True
        )
        is_object = found.get("is_object", [True] * len(labels))
        return [Detection(*row) for row, keep in zip(rows, is_object, strict=True) if keep]
