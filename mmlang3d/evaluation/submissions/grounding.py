"""ScanRefer submission files: one box for each sentence."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mmlang3d.evaluation.functional.grounding import Outcome
from mmlang3d.io.boxes import finite_array
from mmlang3d.io.descriptions import references_by_scan, with_targets
from mmlang3d.io.scans import ScanFolder
from mmlang3d.io.tables import read_rows
from mmlang3d.io.text import whole_number
from mmlang3d.structures import box_corners, box_of_points, boxes_of
from mmlang3d.structures.boxes import pair_iou
from mmlang3d.structures.grounding_protocol import (
    counts_in_referit3d,
    referit3d_groups,
    scanrefer_groups,
)
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.files import PathLike

# Scan id, target id and annotation id.
RowKey = tuple[str, int, str]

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
    path: PathLike, ann_file: PathLike, scan_folder: PathLike, split_file: PathLike | None = None
) -> list[Outcome]:
    """One outcome for each row that the protocol counts. A row that is left out is a miss."""
    boxes = read_grounding_submission(path)
    references = references_by_scan(ann_file, split_file)
    folder = ScanFolder(scan_folder)
    folder.require(references, str(ann_file))
    outcomes, absent = [], 0
    for scan_id, rows in references.items():
        is_referit3d = rows[0].distractor_ids is not None
        rows = [row for row in rows if not is_referit3d or counts_in_referit3d(row, testing=True)]
        targets = [target for _, target in with_targets(rows, folder.objects(scan_id))]
        groups = list(map(referit3d_groups, rows)) if is_referit3d else scanrefer_groups(targets)
        for row, true_box, own in zip(rows, boxes_of(targets), groups, strict=True):
            box = boxes.get((scan_id, row.target_id, row.key))
            absent += box is None
            iou = 0.0 if box is None else pair_iou(box, true_box)
            outcomes.append(Outcome(own, iou, iou >= _SAME_BOX if is_referit3d else None))
    if absent:
        logging.getLogger("mmlang3d").warning(
            "%s leaves out %d of %d rows, which count as misses.", path, absent, len(outcomes)
        )
    return outcomes
