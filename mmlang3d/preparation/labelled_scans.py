"""A user's scan together with boxes that are given in its own frame."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mmlang3d.geometry.point_grid import PointGrid
from mmlang3d.io.annotations.boxes import BoxRow, scan_objects
from mmlang3d.io.saved_room import read_room
from mmlang3d.structures import NO_OBJECT, Scan
from mmlang3d.structures.frame import UPRIGHT
from mmlang3d.structures.room import Room
from mmlang3d.utils.errors import DataError, abridged
from mmlang3d.utils.log import logger

from .canonical_frame import log_preparation, read_own_scan

_LARGEST_BOX = 1000  # metres


def place_boxes(rows: list[BoxRow], room: Room, place: str) -> tuple[list[BoxRow], list[str]]:
    """The boxes in the models' frame, and any warnings. ``place`` names them in messages."""
    rule = "Boxes must be in the scan's own frame and unit."
    placed, empty, grid = [], [], PointGrid(room.scan.points)
    for row in rows:
        box = room.frame.enclose(row.corners_about(UPRIGHT[room.frame.up][2]))
        if box[3:].max() > _LARGEST_BOX:
            raise DataError(f"{place}: box {row.id} is {box[3:].max():.3g} m across. {rule}")
        placed.append(replace(row, box=tuple(box.tolist())))
        if not len(grid.rows_in(box)):
            empty.append(row.id)
    if not empty:
        return placed, []
    fault = f"hold no point of {room.path}. {rule}"
    if len(empty) == len(rows):
        raise DataError(f"{place}: its {len(rows)} boxes {fault}")
    fault = f"{len(empty)} of the {len(rows)} boxes, such as box {empty[0]}, {fault}"
    # Of boxes in another frame, a few hit a wall or the floor by chance.
    if len(empty) > max(len(rows) / 2, 2):
        raise DataError(f"{place}: {fault}")
    return placed, [fault]


def read_labelled_scan(path: Path, rows: list[BoxRow], place: str, **reading: Any) -> Scan:
    """A point belongs to the smallest box that holds it. ``reading`` is for ``read_own_scan``."""
    if unnamed := [row.id for row in rows if not row.label]:
        raise DataError(f"{place}: box {unnamed[0]} has no label")
    room = read_own_scan(path, **reading)
    rows, warnings = place_boxes(rows, room, place)
    log_preparation(replace(room, warnings=(*room.warnings, *warnings)))
    object_ids = np.full(len(room.scan.points), NO_OBJECT, dtype=np.int32)
    grid = PointGrid(room.scan.points)
    for row in sorted(rows, key=lambda row: -np.prod(row.box[3:])):
        object_ids[grid.rows_in(np.array(row.box))] = row.id
    return replace(
        room.scan,
        id=path.stem,
        object_ids=object_ids,
        objects=scan_objects(rows),
        alignment=room.frame.matrix,
    )


def read_labelled_room(path: Path) -> Scan:
    """A saved room's confident objects as the ground truth. Pictures hide the others too."""
    room = read_room(path)
    if left_out := [str(item.id) for item in room.instances if not item.is_confident]:
        logger.info(
            "%s: the low-confidence objects %s are left out. Rename one to confirm it.",
            path,
            abridged(left_out),
        )
    confident = {item.id: item for item in room.instances if item.is_confident}
    if unnamed := [number for number, item in confident.items() if not item.label]:
        raise DataError(f"{path}: object {unnamed[0]} has no label")
    if not confident:
        raise DataError(f"{path}: has only low-confidence objects")
    rows = [BoxRow(item.id, tuple(item.box.tolist()), item.label) for item in confident.values()]
    return replace(
        room.scan,
        id=path.stem,
        object_ids=replace(room, instances=tuple(confident.values())).object_ids(room.scan.points),
        objects=tuple(
            replace(item, heading=confident[item.id].heading) for item in scan_objects(rows)
        ),
        alignment=room.frame.matrix,
    )
