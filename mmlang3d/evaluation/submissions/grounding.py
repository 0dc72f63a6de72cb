"""ScanRefer submission files: one box for each sentence."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mmlang3d.evaluation.functional.grounding import Outcome
from mmlang3d.geometry.boxes import box_corners, box_of_points, pair_iou
from mmlang3d.io.annotations.boxes import finite_array
from mmlang3d.io.annotations.descriptions import references_by_scan, with_targets
from mmlang3d.io.scans import ScanFolder
from mmlang3d.io.tables import read_rows
from mmlang3d.io.text import whole_number
from mmlang3d.structures import Reference, ScanObject, boxes_of
from mmlang3d.structures.grounding_protocol import (
    counts_in_referit3d,
    referit3d_groups,
    scanrefer_groups,
)
from mmlang3d.utils.errors import DataError, UserError, abridged
from mmlang3d.utils.files import PathLike
from mmlang3d.utils.log import logger

# Scan id, target id and annotation id.
RowKey = tuple[str, int, str]

PROTOCOLS = {"referit3d": "ReferIt3D", "scanrefer": "ScanRefer"}
_SAME_BOX = 0.99  # the IoU from which a submitted box is taken to be the true object itself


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
    columns = {
        "scan": ("scene_id", "scan_id"),
        "target": ("object_id", "target_id"),
        "ann": ("ann_id",),
        "corners": ("bbox",),
    }
    boxes: dict[RowKey, np.ndarray] = {}
    for row in read_rows(Path(path), columns):
        scan, target, ann, corners = (row.fields[name] for name in columns)
        key = (
            str(scan),
            whole_number(target, "object_id", row.place),
            re.sub(r"\.0$", "", str(ann)),
        )
        if key in boxes:
            raise DataError(f"{row.place}: a second box for scene, object and annotation {key}")
        if (corners := finite_array(corners, (8, 3))) is None:
            raise DataError(f"{row.place}: bbox must be 8 corners of 3 finite numbers")
        boxes[key] = box_of_points(corners)
    return boxes


def judge_submission(
    path: PathLike,
    ann_file: PathLike,
    scan_folder: PathLike,
    split_file: PathLike | None = None,
    protocol: str | None = None,
    check_labels: bool = True,
) -> list[Outcome]:
    """One outcome for each row that the protocol counts. A row that is left out is a miss.

    Args:
        protocol: "referit3d" or "scanrefer"; by default the first if the rows list distractors.
        check_labels: refuse a sentence whose object has another label in the scan.
    """
    boxes = read_grounding_submission(path)
    references = references_by_scan(ann_file, split_file)
    is_referit3d = _protocol(references, protocol, ann_file) == "referit3d"
    folder = ScanFolder(scan_folder)
    folder.require(references, str(ann_file))
    outcomes, absent = [], 0
    for scan_id, rows in references.items():
        objects = folder.objects(scan_id)
        if is_referit3d:
            rows = [_with_distractors(row, objects) for row in rows]
            rows = [row for row in rows if counts_in_referit3d(row, testing=True)]
        targets = [target for _, target in with_targets(rows, objects, check_labels)]
        groups = list(map(referit3d_groups, rows)) if is_referit3d else scanrefer_groups(targets)
        for row, true_box, row_groups in zip(rows, boxes_of(targets), groups, strict=True):
            box = boxes.get((scan_id, row.target_id, row.key))
            absent += box is None
            iou = 0.0 if box is None else pair_iou(box, true_box)
            outcomes.append(Outcome(row_groups, iou, iou >= _SAME_BOX if is_referit3d else None))
    if not outcomes:
        raise DataError(
            f"{ann_file}: the protocol counts none of its rows. Try another --protocol."
        )
    if absent:
        logger.warning(
            "%s leaves out %d of %d rows, which count as misses.", path, absent, len(outcomes)
        )
    asked = {(row.scan_id, row.target_id, row.key) for rows in references.values() for row in rows}
    if strangers := [" ".join(map(str, key)) for key in boxes if key not in asked]:
        logger.warning(
            "%s has %d rows that match no sentence, and are not scored: %s",
            path,
            len(strangers),
            abridged(strangers, 5),
        )
    return outcomes


def _protocol(references: dict[str, list[Reference]], asked: str | None, ann_file: PathLike) -> str:
    has_distractors = any(
        row.distractor_ids is not None for rows in references.values() for row in rows
    )
    protocol = asked or ("referit3d" if has_distractors else "scanrefer")
    if protocol not in PROTOCOLS:
        raise UserError(f"protocol is one of {list(PROTOCOLS)}, not {protocol!r}")
    reason = f"as {ann_file} lists {'' if has_distractors else 'no '}distractors"
    reason += "; --protocol chooses another"
    logger.info(
        "Scoring by %s's protocol, %s.", PROTOCOLS[protocol], "as asked" if asked else reason
    )
    return protocol


def _with_distractors(row: Reference, objects: Sequence[ScanObject]) -> Reference:
    """Where the file does not list them, they are the scan's other objects with the same label."""
    if row.distractor_ids is not None:
        return row
    kinds = {item.id: item.label or item.nyu40id for item in objects}
    others = (
        i for i, kind in kinds.items() if i != row.target_id and kind == kinds.get(row.target_id)
    )
    return replace(row, distractor_ids=tuple(others) if row.target_id in kinds else None)
