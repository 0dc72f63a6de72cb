"""The grounding scores as an mmengine metric. It keeps one box for each sentence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from mmdet3d.registry import METRICS
from mmengine.evaluator import BaseMetric

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.evaluation.functional.captioning import IOU_THRESHOLDS
from mmlang3d.evaluation.functional.grounding import Matching, Outcome, f1_scores, grounding_scores
from mmlang3d.evaluation.rows import ScoredRow
from mmlang3d.evaluation.submissions.export import export_grounding, export_matches, keeping_scores
from mmlang3d.evaluation.submissions.grounding import RowKey, submission_record
from mmlang3d.geometry.boxes import pair_iou


class _Result(NamedTuple):
    key: RowKey
    box: list[float]
    outcome: Outcome | None  # None in an unlabelled scan
    guess_rate: float
    matches: list[list[float]]  # all the boxes that it takes to be meant
    matching: Matching | None  # None where every sentence means one object
    row: ScoredRow | None
    candidates_from: str | None  # where the model found its own


@METRICS.register_module()
class GroundingMetric(BaseMetric):
    """``accuracy`` among ground-truth objects, and ``Acc@k``; overall and by group, in percent.

    ``candidates`` says what the model chose from. ``control/accuracy`` is what guessing among
    the objects with the target's label would score. Sentences that may mean none or several
    objects also get ``F1@k``.

    Args:
        iou_thresholds: the values of k; Nr3D and Sr3D need none, unless they are scored among
            proposals, which takes 0.25 and 0.5.
        submission_file: where to write the predictions, in ScanRefer's format; .json or .zip. With
            none or several targets it is in M3DRef-CLIP's, and may also be a folder.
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
            box, outcome, guess_rate = (
                from_depth_boxes(predicted["bboxes_3d"])[0].tolist(),
                None,
                0.0,
            )
            if "target_box" in sample:
                is_target = None
                if sample["has_gt_objects"]:
                    is_target = int(predicted["object_ids"][0]) == sample["target_id"]
                    labels = list(sample["candidates"]["labels"])
                    guess_rate = 1 / (labels.count(sample["target_label"]) or len(labels))
                outcome = Outcome(sample["groups"], pair_iou(box, sample["target_box"]), is_target)
            key = (sample["scan_id"], sample["target_id"], sample["ann_id"])
            matches, matching = [], None
            if "target_boxes" in sample:
                matches = from_depth_boxes(predicted["bboxes_3d"])[predicted["is_match"]].tolist()
                matching = Matching.of(matches, sample["target_boxes"], sample["groups"])
            row = self._row(sample, outcome, matching) if outcome or matching else None
            self.results.append(
                _Result(
                    key,
                    box,
                    outcome,
                    guess_rate,
                    matches,
                    matching,
                    row,
                    sample.get("candidates_from"),
                )
            )

    def _row(
        self, sample: dict[str, Any], outcome: Outcome | None, matching: Matching | None
    ) -> ScoredRow:
        """A row is right if its first score is full: F1, else accuracy, else the first Acc@k."""
        scores = {f"F1@{k}": 100 * matching.f1(k) for k in self._f1_thresholds} if matching else {}
        if outcome:
            ungrouped = replace(outcome, groups=())
            scores |= grounding_scores([ungrouped], self._thresholds([outcome]))
        predicted, candidates = sample["pred_instances_3d"], sample["candidates"]
        labels = dict(zip(candidates["object_ids"].tolist(), candidates["labels"], strict=True))
        picked = predicted["object_ids"][predicted["is_match"] if matching else slice(1)].tolist()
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

    @property
    def _f1_thresholds(self) -> Sequence[float]:
        return self.iou_thresholds or IOU_THRESHOLDS

    def compute_metrics(self, results: list[Sequence[Any]]) -> dict[str, Any]:
        rows, meta = [_Result(*result) for result in results], self.dataset_meta or {}
        outcomes = [row.outcome for row in rows if row.outcome is not None]
        self.rows = [result.row for result in rows if result.row]
        metrics: dict[str, Any] = grounding_scores(outcomes, self._thresholds(outcomes))
        if "accuracy" in metrics:
            metrics["control/accuracy"] = 100 * sum(row.guess_rate for row in rows) / len(outcomes)
        matchings = [row.matching for row in rows if row.matching]
        metrics |= f1_scores(matchings, self._f1_thresholds, meta.get("pools_f1", False))
        stated = next((row.candidates_from for row in rows), None) or meta.get("candidates")
        metrics |= {"sentences": len(self.rows), "candidates": stated or "not stated"}
        if self.submission_file and matchings:
            with keeping_scores(metrics):
                answers = [(row.key[0], row.key[2], row.matches) for row in rows]
                export_matches(answers, self.submission_file, meta.get("rows"))
        elif self.submission_file:
            records = [
                submission_record(row.key, row.box, row.outcome.groups if row.outcome else ())
                for row in rows
            ]
            with keeping_scores(metrics):
                export_grounding(records, self.submission_file, meta.get("rows"))
        return metrics
