"""Judge a grounding submission by its benchmark's protocol."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mmlang3d.evaluation.functional.grounding import Matching, Outcome, f1_scores, grounding_scores
from mmlang3d.geometry.boxes import box_corners, pair_iou
from mmlang3d.io.annotations.descriptions import all_targets, references_by_scan, with_targets
from mmlang3d.io.scans import ScanFolder
from mmlang3d.io.text import whole_number
from mmlang3d.structures import Reference, boxes_of
from mmlang3d.structures.grounding_protocol import (
    counts_in_referit3d,
    kind_of_sentence,
    referit3d_groups,
    scanrefer_groups,
    with_distractors,
)
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.files import PathLike
from mmlang3d.utils.log import logger

from .box_lists import read_submitted_rows, report_coverage

# Scan id, target id and annotation id.
RowKey = tuple[str, int, str]
References = dict[str, list[Reference]]  # by scan id

PROTOCOLS = {
    "referit3d": "ReferIt3D",
    "scanrefer": "ScanRefer",
    "multi3drefer": "Multi3DRefer",
    "vigil3d": "ViGiL3D",
}
_SAME_BOX = 0.99  # the IoU from which a submitted box is taken to be the ground-truth object itself


def submission_record(key: RowKey, box: Sequence[float], groups: Sequence[str]) -> dict[str, Any]:
    """The public evaluator needs the last two fields, but only to group its figures."""
    return {
        "scene_id": key[0],
        "object_id": str(key[1]),
        "ann_id": key[2],
        "bbox": box_corners(np.asarray(box, dtype=np.float64)).tolist(),
        "unique_multiple": int("unique" not in groups),
        "others": 0,
    }


def read_grounding_submission(path: PathLike) -> dict[RowKey, np.ndarray]:
    """Each row's box (6,). Ids may be text or numbers."""
    boxes: dict[RowKey, np.ndarray] = {}
    for row in read_submitted_rows(path):
        key = (row.scan_id, whole_number(row.target, "object_id", row.place), row.ann_id)
        if key in boxes:
            raise DataError(f"{row.place}: a second box for scene, object and annotation {key}")
        if len(row.boxes) > 1:
            raise DataError(f"{row.place}: {len(row.boxes)} boxes, but a sentence means one object")
        boxes[key] = row.boxes[0] if len(row.boxes) else np.zeros(6)
    return boxes


def score_submission(
    path: PathLike,
    ann_file: PathLike,
    scan_folder: PathLike,
    split_file: PathLike | None = None,
    protocol: str | None = None,
    check_labels: bool = True,
) -> tuple[dict[str, float], int]:
    """The scores, and how many sentences the protocol counts. A row that is left out is a miss.

    Args:
        protocol: a key of ``PROTOCOLS``; by default the one that the sentences' columns suggest.
        check_labels: refuse a sentence whose object has another label in the scan.
    """
    references = references_by_scan(ann_file, split_file)
    protocol = _protocol(references, protocol, ann_file)
    folder = ScanFolder(scan_folder)
    folder.require(references, str(ann_file))
    if protocol in ("multi3drefer", "vigil3d"):
        matchings = _matchings(path, references, folder, check_labels)
        return f1_scores(matchings, pooled=protocol == "vigil3d"), len(matchings)
    outcomes = _outcomes(path, references, folder, protocol == "referit3d", check_labels)
    if not outcomes:
        raise DataError(
            f"{ann_file}: the protocol counts none of its rows. Try another --protocol."
        )
    return grounding_scores(outcomes), len(outcomes)


def _outcomes(
    path: PathLike,
    references: References,
    folder: ScanFolder,
    is_referit3d: bool,
    check_labels: bool,
) -> list[Outcome]:
    boxes, outcomes, absent = read_grounding_submission(path), [], 0
    for scan_id, rows in references.items():
        objects = folder.objects(scan_id)
        if is_referit3d:
            rows = [with_distractors(row, objects) for row in rows]
            rows = [row for row in rows if counts_in_referit3d(row, testing=True)]
        targets = [target for _, target in with_targets(rows, objects, check_labels)]
        groups = list(map(referit3d_groups, rows)) if is_referit3d else scanrefer_groups(targets)
        for row, gt_box, row_groups in zip(rows, boxes_of(targets), groups, strict=True):
            box = boxes.get((scan_id, row.target_id, row.key))
            absent += box is None
            iou = 0.0 if box is None else pair_iou(box, gt_box)
            outcomes.append(Outcome(row_groups, iou, iou >= _SAME_BOX if is_referit3d else None))
    asked = {(row.scan_id, row.target_id, row.key) for rows in references.values() for row in rows}
    if outcomes:
        report_coverage(path, absent, len(outcomes), [key for key in boxes if key not in asked])
    return outcomes


def _matchings(
    path: PathLike, references: References, folder: ScanFolder, check_labels: bool
) -> list[Matching]:
    """A sentence's boxes may stand in one row, or in a row each."""
    answers: dict[tuple[str, str], list[np.ndarray]] = {}
    for answer in read_submitted_rows(path):
        answers.setdefault((answer.scan_id, answer.ann_id), []).extend(answer.boxes)
    matchings: dict[tuple[str, str], Matching] = {}
    for scan_id, rows in references.items():
        objects = folder.objects(scan_id)
        for row in rows:
            if (key := (scan_id, row.key)) in matchings:
                raise DataError(f"{row.place}: a second sentence of {scan_id} has the id {row.key}")
            gt = boxes_of(all_targets(row, objects, check_labels))
            matching = Matching.of(answers.get(key, []), gt, [kind_of_sentence(row)])
            matchings[key] = replace(matching, is_answered=key in answers)
    absent = len(matchings.keys() - answers.keys())
    report_coverage(path, absent, len(matchings), [key for key in answers if key not in matchings])
    return list(matchings.values())


def _protocol(references: References, asked: str | None, ann_file: PathLike) -> str:
    rows = [row for own in references.values() for row in own]
    signs = {
        "vigil3d": ("has prompt ids", any(row.is_vigil3d for row in rows)),
        "multi3drefer": ("lists targets", any(row.target_ids is not None for row in rows)),
        "referit3d": ("lists distractors", any(row.distractor_ids is not None for row in rows)),
        "scanrefer": ("lists no distractors", True),
    }
    protocol = asked or next(name for name, (_, is_seen) in signs.items() if is_seen)
    if protocol not in PROTOCOLS:
        raise UserError(f"protocol is one of {list(PROTOCOLS)}, not {protocol!r}")
    reason = f"as {ann_file} {signs[protocol][0]}; --protocol chooses another"
    logger.info(
        "Scoring by %s's protocol, %s.", PROTOCOLS[protocol], "as asked" if asked else reason
    )
    return protocol
