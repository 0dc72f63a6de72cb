"""Grounding submissions as rows of boxes: ScanRefer's file, or M3DRef-CLIP's folder."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmlang3d.geometry.boxes import box_of_points
from mmlang3d.io.annotations.boxes import finite_array
from mmlang3d.io.tables import Row, read_rows
from mmlang3d.utils.errors import DataError, MissingDataError, abridged
from mmlang3d.utils.files import PathLike
from mmlang3d.utils.limits import check_limit
from mmlang3d.utils.log import logger

_SCAN = {"scan": ("scene_id", "scan_id")}
_ANSWER = {"ann": ("ann_id", "prompt_id"), "corners": ("bbox", "aabb")}
_TARGET = {"target": ("object_id", "target_id")}


class SubmittedRow(NamedTuple):
    """``boxes`` is (P, 6). ``target`` is the row's object id as it stands, or None."""

    place: str
    scan_id: str
    target: Any
    ann_id: str
    boxes: np.ndarray


def read_submitted_rows(path: PathLike) -> Iterator[SubmittedRow]:
    """From one file, or from a folder of ``<scan>.json``. Ids may be text or numbers."""
    path = Path(path)
    if not path.is_dir():
        for row in read_rows(path, _SCAN | _ANSWER, _TARGET):
            yield _submitted(row, str(row.fields["scan"]))
        return
    if not (files := sorted(path.glob("[!.]*.json"))):
        raise MissingDataError(f"{path} holds no <scan>.json.")
    for file in files:
        yield from (_submitted(row, file.stem) for row in read_rows(file, _ANSWER, _TARGET))


def _submitted(row: Row, scan_id: str) -> SubmittedRow:
    given = row.fields["corners"]
    listed = (
        [given] if finite_array(given, (8, 3)) is not None or not isinstance(given, list) else given
    )
    check_limit(len(listed), "predicted boxes", row.place)
    boxes = []
    for value in listed:
        if (corners := finite_array(value, (8, 3))) is None:
            raise DataError(
                f"{row.place}: bbox must be 8 corners of 3 finite numbers, or a list of such"
            )
        boxes.append(box_of_points(corners))
    ann_id = re.sub(r"\.0$", "", str(row.fields["ann"]))
    return SubmittedRow(
        row.place, scan_id, row.fields.get("target"), ann_id, np.reshape(boxes, (-1, 6))
    )


def report_coverage(
    path: PathLike, absent: int, counted: int, strangers: list[tuple[Any, ...]]
) -> None:
    """``absent`` of the ``counted`` sentences have no row, and ``strangers`` match no sentence."""
    keys = abridged([" ".join(map(str, key)) for key in strangers], 5)
    if absent == counted:
        raise DataError(
            f"{path} has a row for none of the {counted} sentences. Its ids are: {keys}"
        )
    if absent:
        logger.warning("%s leaves out %d of %d rows, which count as misses.", path, absent, counted)
    if strangers:
        logger.warning(
            "%s has %d rows that match no sentence, and are not scored: %s",
            path,
            len(strangers),
            keys,
        )
