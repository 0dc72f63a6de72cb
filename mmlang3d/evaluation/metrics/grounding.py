"""The grounding scores as an mmengine metric. It keeps one box for each sentence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

from mmdet3d.registry import METRICS
from mmengine.evaluator import BaseMetric

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.evaluation.functional.captioning import IOU_THRESHOLDS
from mmlang3d.evaluation.functional.grounding import Outcome, grounding_scores, matching_f1
from mmlang3d.evaluation.rows import ScoredRow
from mmlang3d.evaluation.submissions.export import export_grounding, keeping_scores
from mmlang3d.evaluation.submissions.grounding import RowKey, submission_record
from mmlang3d.geometry.boxes import pair_iou


class _Result(NamedTuple):
    key: RowKey
    box: list[float]
    outcome: Outcome | None  # None in an unlabelled scan
    chance: float
    f1: dict[str, float]  # by the name of each score that it enters
    row: ScoredRow | None


@METRICS.register_module()
class GroundingMetric(BaseMetric):
    """``accuracy`` among true objects, and ``Acc@k``; overall and by group, in percent.

    ``candidates`` says what the model chose from. ``control/accuracy`` is what guessing among
    the objects with the target's label would score. Sentences that may mean none or several
    objects also get ``F1@k``.

    Args:
        iou_thresholds: the values of k; Nr3D and Sr3D need none, unless they are scored among
            proposals, which takes 0.25 and 0.5.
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
        self.rows: list[ScoredRow] = []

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
            f1 = self._f1(sample)
            row = self._row(sample, outcome, f1) if outcome or f1 else None
            self.results.append(_Result(key, box, outcome, chance, f1, row))

    def _row(
        self, sample: dict[str, Any], outcome: Outcome | None, f1: dict[str, float]
    ) -> ScoredRow:
        """A row is right if its first score is full: F1, else accuracy, else the first Acc@k."""
        scores = {name: 100 * value for name, value in f1.items() if name.startswith("F1@")}
        if outcome:
            ungrouped = replace(outcome, groups=())
            scores |= grounding_scores([ungrouped], self._thresholds([outcome]))
        predicted, candidates = sample["pred_instances_3d"], sample["candidates"]
        labels = dict(zip(candidates["object_ids"].tolist(), candidates["labels"], strict=True))
        picked = predicted["object_ids"][predicted["is_match"] if f1 else slice(1)].tolist()
        meant = ", ".join(map(str, sample.get("target_ids", [sample["target_id"]])))
        return ScoredRow(
            scan_id=sample["scan_id"],
            key=f"object {sample['target_id']} sentence {sample['ann_id']}",
            text=sample["sentences"][0],
            truth=f"{sample['target_label']} {meant}" if meant else "nothing",
            prediction=", ".join(f"{labels[id_]} {id_}" for id_ in sorted(picked)) or "nothing",
            is_right=next(iter(scores.values())) == 100,
            groups=tuple(sample["groups"]),
            scores=scores,
        )

    def _thresholds(self, outcomes: Sequence[Outcome]) -> Sequence[float]:
        # Among proposals there is no `accuracy`, so without thresholds there would be no score.
        has_accuracy = all(outcome.is_target is not None for outcome in outcomes)
        return self.iou_thresholds or (() if has_accuracy else IOU_THRESHOLDS)

    def _f1(self, sample: dict[str, Any]) -> dict[str, float]:
        if "target_boxes" not in sample:
            return {}
        predicted = sample["pred_instances_3d"]
        matches = from_depth_boxes(predicted["bboxes_3d"])[predicted["is_match"]].cpu().numpy()
        return {
            f"{group}/F1@{k}".lstrip("/"): matching_f1(matches, sample["target_boxes"], k)
            for k in self.iou_thresholds or IOU_THRESHOLDS
            for group in ("", *sample["groups"])
        }

    def compute_metrics(self, results: list[Sequence[Any]]) -> dict[str, Any]:
        rows, meta = [_Result(*result) for result in results], self.dataset_meta or {}
        outcomes = [row.outcome for row in rows if row.outcome is not None]
        self.rows = [result.row for result in rows if result.row]
        metrics: dict[str, Any] = grounding_scores(outcomes, self._thresholds(outcomes))
        if "accuracy" in metrics:
            metrics["control/accuracy"] = 100 * sum(row.chance for row in rows) / len(outcomes)
        for name in sorted({name for row in rows for name in row.f1}):
            metrics[name] = 100 * fmean(row.f1[name] for row in rows if name in row.f1)
        metrics |= {"sentences": len(outcomes), "candidates": meta.get("candidates", "not stated")}
        if self.submission_file:
            records = [
                submission_record(row.key, row.box, row.outcome.groups if row.outcome else ())
                for row in rows
            ]
            with keeping_scores(metrics):
                export_grounding(records, self.submission_file, meta.get("rows"))
        return metrics
