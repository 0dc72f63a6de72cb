"""Write benchmark submissions, after checking what a server would silently score as zero."""

from __future__ import annotations

import json
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mmlang3d.geometry.boxes import box_corners, box_of_points
from mmlang3d.io.annotations.boxes import finite_array, is_lists_by_scan
from mmlang3d.io.text import read_json
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.files import PathLike, atomic_path, check_replaceable, write_json
from mmlang3d.utils.log import logger

_MEMBER = "pred.json"
_KEY_FIELDS = ("scene_id", "object_id", "ann_id")


def export_grounding(
    records: Sequence[Mapping[str, Any]], path: PathLike, expected: int | None = None
) -> None:
    """A ScanRefer submission, with one record for each of the ``expected`` sentences."""
    for number, record in enumerate(records):
        if not all(isinstance(record.get(field), str) for field in _KEY_FIELDS):
            raise DataError(f"{path}, record {number}: {', '.join(_KEY_FIELDS)} must be strings")
        _check_corners(record.get("bbox"), f"{path}, record {number}")
    keys = Counter(tuple(record[field] for field in _KEY_FIELDS) for record in records)
    if repeated := [key for key, count in keys.items() if count > 1]:
        raise DataError(f"{path}: more than one sentence has the ids {repeated[0]}")
    check_replaceable(path, "a grounding submission", _is_grounding_submission)
    _write(list(records), path, expected, "sentences")


def export_matches(
    answers: Sequence[tuple[str, str, Sequence[Sequence[float]]]],
    path: PathLike,
    expected: int | None = None,
) -> None:
    """M3DRef-CLIP's rows, from each sentence's scan id, annotation id and boxes (P, 6).

    A ``path`` without a suffix becomes its folder of ``<scan>.json``; any other is one file.
    """
    by_scan = defaultdict(list)
    for scan_id, ann_id, boxes in answers:
        corners = box_corners(np.reshape(boxes, (-1, 6))).tolist()
        number = int(ann_id) if ann_id.isdecimal() else ann_id  # its scorer's keys are numbers
        by_scan[scan_id].append(
            {"scene_id": scan_id, "object_id": 0, "ann_id": number, "aabb": corners}
        )
    _check_count(len(answers), path, expected, "sentences")
    if Path(path).suffix:
        check_replaceable(path, "a submission of several boxes a row", _is_matches)
        _write([row for rows in by_scan.values() for row in rows], path, None, "sentences")
        return
    earlier = sorted(Path(path).glob("*.json"))
    for file in earlier:
        check_replaceable(file, "a submission of several boxes a row", _is_matches)
    for scan_id, rows in by_scan.items():
        write_json(Path(path, f"{scan_id}.json"), rows)
    for file in (file for file in earlier if file.stem not in by_scan):
        file.unlink()


def export_captioning(
    scans: Mapping[str, Sequence[Mapping[str, Any]]], path: PathLike, expected: int | None = None
) -> None:
    """A Scan2Cap submission, with an entry for each of the ``expected`` scans."""
    for scan_id, entries in scans.items():
        for number, entry in enumerate(entries):
            place, words = f"{path}, {scan_id}, detection {number}", entry["caption"].split()
            _check_corners(entry.get("box"), place)
            if (words[:1], words[-1:]) != (["sos"], ["eos"]):
                raise DataError(f"{place}: the caption must stand between sos and eos")
    check_replaceable(path, "a captioning submission", _is_captioning_submission)
    _write(dict(scans), path, expected, "scans")


def _is_grounding_submission(path: Path) -> bool:
    keys = {*_KEY_FIELDS, "bbox", "unique_multiple", "others"}
    return is_lists_by_scan({"all scans": read_json(path)}, keys)


def _is_matches(path: Path) -> bool:
    return is_lists_by_scan({"all": read_json(path)}, {"scene_id", "object_id", "ann_id", "aabb"})


def _is_captioning_submission(path: Path) -> bool:
    return is_lists_by_scan(read_json(path), {"caption", "box", "sem_prob", "obj_prob"})


def _check_corners(value: Any, place: str) -> None:
    corners = finite_array(value, (8, 3))
    if corners is None or not np.allclose(corners, box_corners(box_of_points(corners)), atol=1e-6):
        raise DataError(f"{place}: the box is not 8 finite corners in the benchmark's order")


def _check_count(count: int, path: PathLike, expected: int | None, unit: str) -> None:
    if expected is not None and count != expected:
        raise DataError(f"{path}: only {count} of the {expected} {unit} have a prediction")


def _write(content: Any, path: PathLike, expected: int | None, unit: str) -> None:
    _check_count(len(content), path, expected, unit)
    if Path(path).suffix.lower() != ".zip":
        write_json(path, content)
        return
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MEMBER), json.dumps(content), zipfile.ZIP_DEFLATED)


@contextmanager
def keeping_scores(metrics: dict[str, Any]) -> Iterator[None]:
    """Around an export: if it fails, the scores stand, and ``export_error`` among them says why."""
    try:
        yield
    except (UserError, OSError) as error:
        logger.error("The export failed: %s", error)
        metrics["export_error"] = str(error)
