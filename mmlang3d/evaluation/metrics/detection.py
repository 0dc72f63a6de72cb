"""mAP and AR as an mmengine metric."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmdet3d.registry import METRICS
from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.evaluation.functional.captioning import (
    IOU_THRESHOLDS,
)
from mmlang3d.evaluation.functional.detection import DetectedScan, class_scores
from mmlang3d.structures.boxes import iou_matrix


def boxes_in(instances: dict[str, Any]) -> np.ndarray:
    """(K, 6) from the dictionary that mmengine makes of an ``InstanceData``."""
    return from_depth_boxes(instances["bboxes_3d"]).cpu().numpy()


@METRICS.register_module()
class AlignedDetectionMetric(BaseMetric):
    """``mAP@k`` and ``AR@k`` in percent, as means over the classes that have a true box.

    Reads ``bboxes_3d``, ``scores_3d`` (objectness) and ``class_probs`` of the predictions. Without
    the last, as from a stock detector, a box enters only the class in ``labels_3d``.
    """

    default_prefix = ""

    def __init__(self, iou_thresholds: Sequence[float] = IOU_THRESHOLDS, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.iou_thresholds = iou_thresholds

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            predicted, true = sample["pred_instances_3d"], sample["gt_instances_3d"]
            if "class_probs" in predicted:
                scores = (predicted["class_probs"] * predicted["scores_3d"][:, None]).cpu().numpy()
            else:
                scores = np.full(
                    (len(predicted["scores_3d"]), len(self.dataset_meta["classes"])), np.nan
                )
                scores[range(len(scores)), predicted["labels_3d"].tolist()] = predicted[
                    "scores_3d"
                ].tolist()
            iou = iou_matrix(boxes_in(predicted), boxes_in(true))
            self.results.append(DetectedScan(iou, scores, true["labels_3d"].cpu().numpy()))

    def compute_metrics(self, results: list[DetectedScan]) -> dict[str, float]:
        metrics: dict[str, float] = {}
        names = (self.dataset_meta or {}).get("classes")
        for threshold in self.iou_thresholds:
            by_class = class_scores(results, threshold)
            if not by_class:
                print_log("The scans have no true boxes, so there is no mAP.", "current")
                break
            precision, recall = np.mean(list(by_class.values()), axis=0).tolist()
            metrics |= {f"mAP@{threshold}": precision, f"AR@{threshold}": recall}
            listing = (f"{names[i] if names else i} {ap:.1f}" for i, (ap, _) in by_class.items())
            print_log(f"AP@{threshold}: {', '.join(listing)}", "current")
        return metrics
