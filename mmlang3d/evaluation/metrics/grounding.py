"""The grounding scores as an mmengine metric. It keeps one box for each sentence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from mmdet3d.registry import METRICS
from mmengine.evaluator import BaseMetric

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.evaluation.functional.captioning import IOU_THRESHOLDS
from mmlang3d.evaluation.functional.grounding import Outcome, grounding_scores
from mmlang3d.evaluation.submissions.export import export_grounding
from mmlang3d.evaluation.submissions.grounding import RowKey, submission_record
from mmlang3d.structures.boxes import pair_iou


class _Result(NamedTuple):
    key: RowKey
    box: list[float]
    outcome: Outcome | None  # None in an unlabelled scan
    chance: float


@METRICS.register_module()
class GroundingMetric(BaseMetric):
    """``accuracy`` among true objects, and ``Acc@k``; overall and by group, in percent.

    ``candidates`` says what the model chose from. ``control/accuracy`` is what guessing among
    the objects with the target's label would score.

    Args:
        iou_thresholds: the values of k; Nr3D and Sr3D need none.
        submission_file: where to write the predictions, in ScanRefer's format; .json or .zip.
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
            predicted = sample["pred_instances_3d"]
            box, outcome, chance = from_depth_boxes(predicted["bboxes_3d"])[0].tolist(), None, 0.0
            if "target_box" in sample:
                is_target = None
                if sample["has_true_objects"]:
                    is_target = int(predicted["object_ids"][0]) == sample["target_id"]
                    labels = list(sample["candidates"]["labels"])
                    chance = 1 / (labels.count(sample["target_label"]) or len(labels))
                outcome = Outcome(sample["groups"], pair_iou(box, sample["target_box"]), is_target)
            key = (sample["scan_id"], sample["target_id"], sample["ann_id"])
            self.results.append(_Result(key, box, outcome, chance))

    def compute_metrics(self, results: list[Sequence[Any]]) -> dict[str, Any]:
        rows = [_Result(*result) for result in results]
        if self.submission_file:
            records = [
                submission_record(row.key, row.box, row.outcome.groups if row.outcome else ())
                for row in rows
            ]
            export_grounding(records, self.submission_file, (self.dataset_meta or {}).get("rows"))
        outcomes = [row.outcome for row in rows if row.outcome is not None]
        metrics: dict[str, Any] = grounding_scores(outcomes, self.iou_thresholds)
        if "accuracy" in metrics:
            metrics["control/accuracy"] = 100 * sum(row.chance for row in rows) / len(outcomes)
        candidates = (self.dataset_meta or {}).get("candidates", "not stated")
        return {**metrics, "sentences": len(outcomes), "candidates": candidates}
