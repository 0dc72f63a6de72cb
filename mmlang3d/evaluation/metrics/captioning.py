"""The caption scores as an mmengine metric."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from mmdet3d.registry import METRICS
from mmengine.evaluator import BaseMetric

from mmlang3d.evaluation.functional.captioning import (
    IOU_THRESHOLDS,
    METEOR_TIMEOUT,
    CaptionedScan,
    caption_scores,
    object_ciders,
    shuffled_cider,
)
from mmlang3d.evaluation.rows import ScoredRow
from mmlang3d.evaluation.submissions.captioning import submission_entries
from mmlang3d.evaluation.submissions.export import export_captioning, keeping_scores

from .detection import boxes_in


@METRICS.register_module()
class DenseCaptionMetric(BaseMetric):
    """CIDEr, BLEU-4, METEOR and ROUGE-L ``@k`` in percent; ``matched@k`` of ``described`` objects.

    Reads ``bboxes_3d`` and ``captions`` of the predictions; a box without a caption is left out.

    Args:
        iou_thresholds: the values of k.
        meteor: False leaves out the one score that needs Java.
        meteor_timeout: seconds, after which METEOR alone is given up.
        control_rounds: if positive, also report ``control/CIDEr@k``, the mean over this many
            shuffles of each scan's captions among its boxes.
        submission_file: where to write the predictions, in the Scan2Cap format; .json or .zip.
    """

    default_prefix = ""

    def __init__(
        self,
        iou_thresholds: Sequence[float] = IOU_THRESHOLDS,
        meteor: bool = True,
        meteor_timeout: float = METEOR_TIMEOUT,
        control_rounds: int = 0,
        submission_file: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.iou_thresholds, self.control_rounds = iou_thresholds, control_rounds
        self.meteor, self.meteor_timeout = meteor, meteor_timeout
        self.submission_file = submission_file
        self.rows: list[ScoredRow] = []

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            predicted, gt = sample["pred_instances_3d"], sample["gt_instances_3d"]
            kept = [index for index, text in enumerate(predicted["captions"]) if text is not None]
            scan = CaptionedScan(
                boxes=boxes_in(predicted)[kept],
                captions=[predicted["captions"][index] for index in kept],
                gt_boxes=boxes_in(gt),
                gt_ids=gt["object_ids"].tolist(),
                descriptions=sample["descriptions"],
                gt_classes=self._class_names(gt),
            )
            entries = None
            if self.submission_file:
                odds = (predicted[key].cpu().numpy()[kept] for key in ("class_probs", "scores_3d"))
                entries = submission_entries(scan.boxes, scan.captions, *odds)
            self.results.append((sample["scan_id"], scan, entries))

    def _class_names(self, gt: dict[str, Any]) -> dict[int, str]:
        names = (self.dataset_meta or {}).get("classes")
        if not names or "labels_3d" not in gt:
            return {}
        pairs = zip(gt["object_ids"].tolist(), gt["labels_3d"].tolist(), strict=True)
        return {object_id: names[label] for object_id, label in pairs}

    def compute_metrics(self, results: list[tuple[str, CaptionedScan, Any]]) -> dict[str, float]:
        scans = [scan for _, scan, _ in results]
        metrics: dict[str, float] = {"described": sum(len(scan.descriptions) for scan in scans)}
        if metrics["described"]:
            self.rows = list(self._rows(results))
            metrics |= caption_scores(scans, self.iou_thresholds, self.meteor, self.meteor_timeout)
            for k in self.iou_thresholds if self.control_rounds else ():
                metrics[f"control/CIDEr@{k}"] = shuffled_cider(scans, k, self.control_rounds)
        if self.submission_file:
            submission = {scan_id: entries for scan_id, _, entries in results}
            with keeping_scores(metrics):
                export_captioning(
                    submission, self.submission_file, (self.dataset_meta or {}).get("rows")
                )
        return metrics

    def _rows(self, results: list[tuple[str, CaptionedScan, Any]]) -> Iterator[ScoredRow]:
        """An object is right if it has a box at the first threshold."""
        scans = [scan for _, scan, _ in results]
        ciders = {k: iter(object_ciders(scans, k)) for k in self.iou_thresholds}
        for scan_id, scan, _ in results if self.iou_thresholds else ():
            for object_id, caption in scan.matched_captions(self.iou_thresholds[0]).items():
                label = scan.gt_classes.get(object_id, "object")
                yield ScoredRow(
                    scan_id=scan_id,
                    key=f"object {object_id}",
                    text=" | ".join(" ".join(words) for words in scan.descriptions[object_id]),
                    truth=f"{label} {object_id}",
                    prediction="nothing" if caption is None else caption,
                    is_right=caption is not None,
                    groups=(label,),
                    scores={f"CIDEr@{k}": next(values) for k, values in ciders.items()},
                )
