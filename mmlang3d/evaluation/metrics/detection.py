"""mAP and AR as an mmengine metric."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmdet3d.registry import METRICS
from mmengine.evaluator import BaseMetric

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.evaluation.functional.captioning import (
    IOU_THRESHOLDS,
)
from mmlang3d.evaluation.functional.detection import DetectedScan, class_scores
from mmlang3d.evaluation.submissions.export import keeping_scores
from mmlang3d.geometry.boxes import iou_matrix
from mmlang3d.io.annotations.boxes import box_entry, check_holds_only_detections
from mmlang3d.utils.files import write_json
from mmlang3d.utils.log import logger


def boxes_in(instances: dict[str, Any]) -> np.ndarray:
    """(K, 6) from the dictionary that mmengine makes of an ``InstanceData``."""
    return from_depth_boxes(instances["bboxes_3d"]).cpu().numpy()


@METRICS.register_module()
class AlignedDetectionMetric(BaseMetric):
    """``mAP@k`` and ``AR@k`` in percent, as means over the classes that have a ground-truth box.

    Reads ``bboxes_3d``, ``scores_3d`` (objectness) and ``class_probs`` of the predictions. Without
    the last, as from a stock detector, a box enters only the class in ``labels_3d``.

    Args:
        iou_thresholds: the values of k.
        submission_file: where to write the boxes with their labels and scores, as JSON that
            serves as proposals.
    """

    default_prefix = ""

    def __init__(
        self,
        iou_thresholds: Sequence[float] = IOU_THRESHOLDS,
        submission_file: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.iou_thresholds, self.submission_file = iou_thresholds, submission_file

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            predicted, gt = sample["pred_instances_3d"], sample["gt_instances_3d"]
            iou = iou_matrix(boxes_in(predicted), boxes_in(gt))
            scan = DetectedScan(iou, self._class_scores(predicted), gt["labels_3d"].cpu().numpy())
            boxes = (
                {sample["scan_id"]: self._labelled_boxes(predicted)} if self.submission_file else {}
            )
            self.results.append((scan, boxes))

    def _class_scores(self, predicted: dict[str, Any]) -> np.ndarray:
        if "class_probs" in predicted:
            return (predicted["class_probs"] * predicted["scores_3d"][:, None]).cpu().numpy()
        labels = predicted["labels_3d"].tolist()
        scores = np.full((len(labels), len(self.dataset_meta["classes"])), np.nan)
        scores[range(len(labels)), labels] = predicted["scores_3d"].tolist()
        return scores

    def _labelled_boxes(self, predicted: dict[str, Any]) -> list[dict[str, Any]]:
        labels = [self.dataset_meta["classes"][index] for index in predicted["labels_3d"].tolist()]
        rows = zip(boxes_in(predicted), labels, predicted["scores_3d"].tolist(), strict=True)
        is_object = predicted.get("is_object", [True] * len(labels))
        return [box_entry(*row) for row, keep in zip(rows, is_object, strict=True) if keep]

    def compute_metrics(
        self, results: list[tuple[DetectedScan, dict[str, Any]]]
    ) -> dict[str, float]:
        scans = [scan for scan, _ in results]
        metrics: dict[str, float] = {}
        names = (self.dataset_meta or {}).get("classes")
        for threshold in self.iou_thresholds:
            by_class = class_scores(scans, threshold)
            if not by_class:
                logger.info("The scans have no ground-truth boxes, so there is no mAP.")
                break
            precision, recall = np.mean(list(by_class.values()), axis=0).tolist()
            metrics |= {f"mAP@{threshold}": precision, f"AR@{threshold}": recall}
            listing = (f"{names[i] if names else i} {ap:.1f}" for i, (ap, _) in by_class.items())
            logger.info(f"AP@{threshold}: {', '.join(listing)}")
        if self.submission_file:
            with keeping_scores(metrics):
                check_holds_only_detections(self.submission_file)
                write_json(
                    self.submission_file, {k: v for _, boxes in results for k, v in boxes.items()}
                )
        return metrics
