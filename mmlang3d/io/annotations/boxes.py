"""JSON files of boxes: a detector's proposals, a user's objects, or rooms without points."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from mmlang3d.geometry.boxes import box_corners, box_of_points
from mmlang3d.io.text import read_json, whole_number
from mmlang3d.structures import Scan, ScanObject
from mmlang3d.structures.classes import OTHER_PROP, plain_label
from mmlang3d.structures.cloud import GRAY
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.files import PathLike, check_replaceable
from mmlang3d.utils.limits import check_limit

NO_POINTS = "points (only the label encoder can use it)"  # what a scan of boxes lacks
_FARTHEST = 1e11  # the globe, in millimetres, lies well within this


@dataclass(frozen=True)
class BoxRow:
    """``box`` is centre and size; ``id`` is by default the row's number, from 0."""

    id: int
    box: tuple[float, ...]
    label: str | None = None
    nyu40id: int | None = None
    rgb: tuple[float, ...] | None = None
    corners: tuple[tuple[float, ...], ...] | None = None  # where given; the box may be oriented
    score: float = 1.0
    oriented: tuple[float, ...] | None = None  # size and yaw as given, where ``box`` encloses them

    def corners_about(self, up: np.ndarray) -> np.ndarray:
        """(8, 3), in a frame whose up direction is ``up`` (3,)."""
        if self.corners:
            return np.array(self.corners)
        *size, yaw = self.oriented or (*self.box[3:], 0.0)
        return _oriented_corners(np.array(self.box[:3]), np.array(size), yaw * up)


def _oriented_corners(center: np.ndarray, size: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    return center + Rotation.from_rotvec(rotation).apply(
        box_corners(np.concatenate([[0, 0, 0], size]))
    )


def read_boxes_by_scan(path: Path) -> dict[str, list[BoxRow]]:
    """From scan id to a list of objects, each with ``center`` and ``size``, or corners ``box``."""
    content = read_json(path)
    if not isinstance(content, dict) or not content:
        raise DataError(f"{path}: expected an object from scan id to a list of boxes")
    if odd := [key for key in content if not re.fullmatch(r"\w[\w.-]*", key)]:
        raise DataError(f"{path}: {odd[0]!r:.60} is not a scan id")
    return {scan_id: box_rows(items, f"{path}, {scan_id}") for scan_id, items in content.items()}


def read_labels_by_scan(path: Path) -> dict[str, dict[int, str]]:
    """From scan id to object id to a classifier's label."""
    content = read_json(path)
    if not isinstance(content, dict) or not content:
        raise DataError(f"{path}: expected an object from scan id to object id to label")
    labels = {}
    for scan_id, by_id in content.items():
        place = f"{path}, {scan_id}"
        if not isinstance(by_id, dict) or not all(isinstance(v, str) for v in by_id.values()):
            raise DataError(f"{place}: expected an object from object id to label")
        labels[scan_id] = {
            whole_number(key, "an object id", place): plain_label(label)
            for key, label in by_id.items()
        }
    return labels


def read_boxes_of_scan(path: Path, scan_id: str) -> list[BoxRow]:
    """One scan's boxes: from a bare list, a ``result.json``, or a file of several scans."""
    content = read_json(path)
    if not isinstance(content, dict):
        return box_rows(content, str(path))
    key = next((key for key in (scan_id, "objects") if key in content), None)
    if key is None:
        raise DataError(f"{path}: has neither {scan_id!r} nor 'objects'")
    rows = box_rows(content[key], f"{path}, {key}")
    if key == "objects" and "sentence" in content and "detection_score" not in _keys(content[key]):
        return [replace(row, score=1.0) for row in rows]  # they say how well a box fits a sentence
    return rows


def _keys(items: list[Any]) -> set[str]:
    return {key for item in items if isinstance(item, dict) for key in item}


def check_boxes_serve(boxes: object, scan_ids: Sequence[str]) -> None:
    """Several scans take only a file with a list for each: one scan's boxes would fit none."""
    if boxes is None or len(scan_ids) < 2:
        return
    is_file = isinstance(boxes, str | os.PathLike)
    content = read_json(Path(str(boxes))) if is_file else None
    if not isinstance(content, dict) or ("objects" in content and "objects" not in scan_ids):
        raise DataError(
            f"{boxes if is_file else 'The call'} has the boxes of one scan, but there are "
            f"{len(scan_ids)} scans. Give a file from each scan's name to its boxes."
        )
    if repeated := [name for name, count in Counter(scan_ids).items() if count > 1]:
        raise DataError(f"{boxes} cannot tell apart the scans that are named {repeated[0]}.")


def scan_of_boxes(scan_id: str, rows: list[BoxRow], path: Path) -> Scan:
    """A scan whose only points are its boxes' corners, in their objects' colours."""
    if not rows:
        raise DataError(f"{path}, {scan_id}: has no boxes")
    rows = sorted(rows, key=lambda row: row.id)
    boxes = np.array([row.box for row in rows])
    points = box_corners(boxes).reshape(-1, 3).astype(np.float32)
    return Scan(
        scan_id,
        points,
        np.rint([row.rgb or (GRAY,) * 3 for row in rows]).astype(np.uint8).repeat(8, axis=0),
        np.zeros_like(points),
        np.array([row.id for row in rows], dtype=np.int32).repeat(8),
        scan_objects(rows),
        np.eye(4),
        (NO_POINTS,),
    )


def scan_objects(rows: list[BoxRow]) -> tuple[ScanObject, ...]:
    """In order of id. An object without a ``nyu40id`` is of ScanRefer's class "others"."""
    return tuple(
        ScanObject(
            row.id,
            row.label,
            OTHER_PROP if row.nyu40id is None else row.nyu40id,
            *np.reshape(row.box, (2, 3)),
        )
        for row in sorted(rows, key=lambda row: row.id)
    )


def box_entry(box: np.ndarray, label: str, score: float) -> dict[str, Any]:
    """A detector's ``box`` (6,) as these files hold it."""
    center, size = box.astype(float).round(4).reshape(2, 3).tolist()
    return {"center": center, "size": size, "label": label, "score": round(score, 4)}


def check_holds_only_detections(path: PathLike) -> None:
    """Refuse to write over any file but one of :func:`box_entry`'s lists by scan."""

    def is_detections(existing: Path) -> bool:
        return is_lists_by_scan(read_json(existing), {"center", "size", "label", "score"})

    check_replaceable(path, "a file of a detector's boxes", is_detections)


def is_lists_by_scan(content: Any, keys: set[str]) -> bool:
    """Whether it maps each scan to a list of objects that have just these ``keys``."""
    return isinstance(content, dict) and all(
        isinstance(items, list) and all(isinstance(i, dict) and i.keys() == keys for i in items)
        for items in content.values()
    )


def finite_array(value: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    """``value`` in float64, if it has this shape and only finite numbers."""
    try:
        array = np.array(value, dtype=np.float64)
    except (ValueError, TypeError, OverflowError):
        return None
    return array if array.shape == shape and np.isfinite(array).all() else None


def box_rows(items: Any, place: str) -> list[BoxRow]:
    """From a list of objects, or of rows of centre, size and perhaps yaw."""
    if not isinstance(items, list):
        raise DataError(f"{place}: expected a list of boxes")
    check_limit(len(items), "objects", place)
    rows: dict[int, BoxRow] = {}
    for number, item in enumerate(items):
        row = _row(item, number, f"{place}, box {number}")
        if rows.setdefault(row.id, row) is not row:
            raise DataError(f"{place}, box {number}: id {row.id} is used twice")
    return list(rows.values())


def _row(item: Any, number: int, place: str) -> BoxRow:
    if not isinstance(item, dict):
        numbers = next(
            (n for count in (6, 7) if (n := finite_array(item, (count,))) is not None), None
        )
        if numbers is None:
            raise DataError(f"{place}: expected an object with center and size, not {item!r:.60}")
        item = {"center": numbers[:3], "size": numbers[3:6], "yaw": numbers[6:].sum()}
    fields = {str(key).strip().lower(): value for key, value in item.items() if value is not None}
    yaw = finite_array(fields.get("yaw", 0), ())
    if yaw is None or abs(yaw) > 2 * np.pi + 0.01:
        raise DataError(
            f"{place}: yaw must be radians, from -2 pi to 2 pi, not {fields['yaw']!r:.60}"
        )
    oriented = None
    center = finite_array(fields.get("center", fields.get("centre")), (3,))
    size = finite_array(fields.get("size"), (3,))
    given = next((fields[key] for key in ("corners", "box", "bbox") if key in fields), None)
    corners = finite_array(given, (8, 3))
    if center is not None and size is not None and (size >= 0).all():
        box = np.concatenate([center, size])
        if yaw:
            oriented = (*size.tolist(), float(yaw))
            box[3:] = np.ptp(_oriented_corners(np.zeros(3), size, np.array([0, 0, yaw])), axis=0)
    elif corners is not None:
        box = box_of_points(corners)
    else:
        raise DataError(
            f"{place}: needs a center and a size of 3 finite numbers each, with no negative size, "
            "or a box of 8 corners"
        )
    if np.abs(box).max() > _FARTHEST:
        raise DataError(f"{place}: {np.abs(box).max():.3g} is too large for a box in any unit")
    rgb = finite_array(fields.get("rgb"), (3,))
    if "rgb" in fields and (rgb is None or rgb.min() < 0 or rgb.max() > 255):
        raise DataError(f"{place}: rgb must be 3 numbers from 0 to 255")
    if (
        rgb is not None
        and rgb.max() <= 1
        and any(isinstance(value, float) for value in fields["rgb"])
    ):
        rgb = 255 * rgb
    given_score = fields.get("detection_score", fields.get("score", 1))
    score = finite_array(given_score, ())
    if score is None:
        raise DataError(f"{place}: score must be a number, not {given_score!r:.60}")
    return BoxRow(
        whole_number(fields.get("id", number), "id", place),
        tuple(box.tolist()),
        str(fields["label"]) if "label" in fields else None,
        whole_number(fields["nyu40id"], "nyu40id", place) if "nyu40id" in fields else None,
        None if rgb is None else tuple(rgb.tolist()),
        None if corners is None else tuple(map(tuple, corners.tolist())),
        float(score),
        oriented,
    )
