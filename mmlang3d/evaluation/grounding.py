"""Grounding scores, and ScanRefer's submission format."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..datasets.descriptions import references_by_scan, with_targets
from ..datasets.grounding_protocol import counts_in_referit3d, referit3d_groups, scanrefer_groups
from ..datasets.readers.boxes import finite_array
from ..datasets.readers.tables import read_rows
from ..datasets.readers.text import whole_number
from ..datasets.scans import ScanFolder
from ..errors import DataError
from ..files import PathLike
from ..structures import box_corners, box_of_points, boxes_of
from .captioning import IOU_THRESHOLDS

# Scan id, target id and annotation id.
RowKey = tuple[str, int, str]

_GROUPS = ("unique", "multiple", "easy", "hard", "view-dependent", "view-independent")
_SAME_BOX = 0.99  # the IoU from which a submitted box is taken to be the true object itself


@dataclass(frozen=True)
class Outcome:
    """How one sentence fared. ``is_target`` is None where the choice was among proposals."""

    groups: tuple[str, ...]
    iou: float
    is_target: bool | None = None


def pair_iou(a: Sequence[float] | np.ndarray, b: Sequence[float] | np.ndarray) -> float:
    """Of two axis-aligned boxes (6,), in float64."""
    centers, sizes = np.array([a, b], dtype=np.float64).reshape(2, 2, 3).swapaxes(0, 1)
    shared = np.clip((centers + sizes / 2).min(0) - (centers - sizes / 2).max(0), 0, None).prod()
    return float(shared / max(sizes.prod(1).sum() - shared, 1e-12))


def grounding_scores(
    outcomes: Sequence[Outcome], thresholds: Sequence[float] = IOU_THRESHOLDS
) -> dict[str, float]:
    """``accuracy`` and ``Acc@k`` in percent: overall, and as ``GROUP/...`` for each group."""
    scores = {}
    for group in ("", *_GROUPS):
        members = [item for item in outcomes if not group or group in item.groups]
        if not members:
            continue
        hits = {f"Acc@{k}": [item.iou >= k for item in members] for k in thresholds}
        if members[0].is_target is not None:
            hits = {"accuracy": [bool(item.is_target) for item in members], **hits}
        for name, flags in hits.items():
            scores[f"{group}/{name}".lstrip("/")] = 100 * sum(flags) / len(flags)
    return scores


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
