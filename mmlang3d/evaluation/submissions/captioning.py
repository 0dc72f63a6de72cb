"""Scan2Cap submission files: scan id to detections, each with a caption and eight corners."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mmlang3d.evaluation.functional.captioning import CaptionedScan, with_markers
from mmlang3d.geometry.boxes import box_corners, box_of_points
from mmlang3d.io.annotations.boxes import finite_array
from mmlang3d.io.annotations.descriptions import join_descriptions, references_by_scan
from mmlang3d.io.scans import ScanFolder
from mmlang3d.io.text import read_json
from mmlang3d.structures import boxes_of
from mmlang3d.utils.errors import DataError, abridged
from mmlang3d.utils.files import PathLike
from mmlang3d.utils.limits import check_limit, check_sentence
from mmlang3d.utils.log import logger


def submission_entries(
    boxes: np.ndarray, captions: Sequence[str], class_probs: np.ndarray, objectness: np.ndarray
) -> list[dict[str, Any]]:
    """One scan's detections, from arrays (P, 6), (P, 18) and (P,).

    Scan2Cap's own scorer fails on an empty list, so a scan without any gets one that means none.
    """
    if not len(boxes):
        nothing = np.array([[0, 0, -100, 0.01, 0.01, 0.01]])
        boxes, captions = nothing, [""]
        class_probs, objectness = np.zeros((1, class_probs.shape[1])), np.zeros(1)
    columns = (box_corners(boxes.astype(np.float64)), class_probs, objectness)
    return [
        {"caption": with_markers(text), "box": box, "sem_prob": probs, "obj_prob": [1 - p, p]}
        for text, box, probs, p in zip(captions, *(c.tolist() for c in columns), strict=True)
    ]


def read_submission(path: PathLike) -> dict[str, tuple[np.ndarray, list[str]]]:
    """Scan id to its boxes (P, 6) and captions."""
    content = read_json(Path(path))
    if not isinstance(content, dict):
        raise DataError(f"{path}: expected an object from scan id to a list of detections")
    submission = {}
    for scan_id, entries in content.items():
        if not isinstance(entries, list):
            raise DataError(f"{path}, {scan_id}: expected a list of detections")
        check_limit(len(entries), "predicted boxes", f"{path}, {scan_id}")
        boxes = [
            _box(entry, f"{path}, {scan_id}, detection {n}") for n, entry in enumerate(entries)
        ]
        submission[scan_id] = (np.reshape(boxes, (-1, 6)), [entry["caption"] for entry in entries])
    return submission


def join_submission(
    path: PathLike,
    ann_file: PathLike,
    scan_folder: PathLike,
    split_file: PathLike | None = None,
    check_labels: bool = True,
) -> dict[str, CaptionedScan]:
    """Put predictions beside the ground truth. A scan that is left out counts as all misses."""
    submission = read_submission(path)
    references = references_by_scan(ann_file, split_file)
    folder = ScanFolder(scan_folder)
    folder.require(references, str(ann_file))
    if not references.keys() & submission.keys():
        raise DataError(
            f"{path} has none of the {len(references)} described scans. Its own are: "
            f"{abridged(list(submission), 5)}"
        )
    if absent := [scan_id for scan_id in references if scan_id not in submission]:
        logger.warning(
            "%s leaves out %d of the %d described scans, whose objects count as missed: %s",
            *(path, len(absent), len(references), abridged(absent)),
        )
    if strangers := [scan_id for scan_id in submission if scan_id not in references]:
        logger.warning(
            "%s has %d scans that no sentence describes, and are not scored: %s",
            path,
            len(strangers),
            abridged(strangers, 5),
        )
    scans = {}
    for scan_id, rows in references.items():
        objects = folder.objects(scan_id)
        boxed = [item for item in objects if item.is_detectable]
        boxes, captions = submission.get(scan_id, (np.zeros((0, 6)), []))
        ids, descriptions = (
            [item.id for item in boxed],
            join_descriptions(rows, objects, check_labels),
        )
        scans[scan_id] = CaptionedScan(boxes, captions, boxes_of(boxed), ids, descriptions)
    return scans


def _box(entry: Any, place: str) -> np.ndarray:
    if not isinstance(entry, dict) or not isinstance(entry.get("caption"), str):
        raise DataError(f"{place}: needs a caption, as text")
    check_sentence(entry["caption"], place)
    if (corners := finite_array(entry.get("box"), (8, 3))) is None:
        raise DataError(f"{place}: box must be 8 corners of 3 finite numbers")
    return box_of_points(corners)
