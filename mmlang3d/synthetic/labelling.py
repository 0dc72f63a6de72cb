"""Turn what was seen of a room into a labelled scan, and the facts that sentences draw on."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely

from mmlang3d.geometry.boxes import box_of_points
from mmlang3d.structures import NO_OBJECT, Scan, ScanObject

from .assets.catalog import KINDS, LABELS, WITH_HEADING
from .assets.solids import MAIN, MOTLEY, TRIM
from .layouts.items import Item
from .layouts.room import FurnishedRoom, footprint
from .scanner import SeenPoints

_FEWEST_POINTS = 10
# People who label a scan take in a little of what surrounds an object.
_BOX_MARGIN = 0.015  # metres


@dataclass(frozen=True, eq=False)
class SeenObject:
    """``box`` (6,) encloses the object's seen points. ``color`` is "" if no one colour prevails."""

    id: int
    item: Item
    box: np.ndarray
    color: str

    @property
    def label(self) -> str:
        return KINDS[self.item.kind].label


@dataclass(frozen=True, eq=False)
class LabelledRoom:
    scan: Scan
    objects: list[SeenObject]
    outline: shapely.Polygon


def label_room(scan_id: str, room: FurnishedRoom, seen: SeenPoints) -> LabelledRoom:
    """An item of which too little was seen gets no label, and neither do walls."""
    owners = np.append(_run_leaders(room.items), NO_OBJECT)[seen.owners]
    object_ids = np.full(len(owners), NO_OBJECT, dtype=np.int32)
    objects: list[SeenObject] = []
    for index, item in enumerate(room.items):
        rows = np.flatnonzero(owners == index)
        if KINDS[item.kind].label and len(rows) >= max(_FEWEST_POINTS, 45 * item.size.max()):
            object_ids[rows] = len(objects)
            box = box_of_points(seen.points[rows])
            box[3:] += 2 * _BOX_MARGIN
            objects.append(SeenObject(len(objects), item, box, _color(item, seen.materials[rows])))
    scan = Scan(
        scan_id,
        seen.points.astype(np.float32),
        seen.colors,
        seen.normals.astype(np.float32),
        object_ids,
        tuple(map(_scan_object, objects)),
        np.eye(4),
    )
    return LabelledRoom(scan, objects, room.outline)


def _scan_object(seen: SeenObject) -> ScanObject:
    heading = float(seen.item.heading + np.pi / 2) if seen.label in WITH_HEADING else None
    center, size = seen.box[:3], seen.box[3:]
    return ScanObject(seen.id, seen.label, LABELS[seen.label], center, size, heading=heading)


def _run_leaders(items: list[Item]) -> np.ndarray:
    """Each item's own index; but wall cabinets or counters that touch count as the first."""
    leaders = np.arange(len(items))
    for kind in ("wall cabinet", "counter"):
        run = [index for index, item in enumerate(items) if item.kind == kind]
        for before, index in pairwise(run):
            a, b = items[before], items[index]
            is_in_line = kind == "counter" or a.heading == b.heading
            if is_in_line and footprint(a, 0.02).intersects(footprint(b)):
                leaders[index] = leaders[before]
    return leaders


def _color(item: Item, materials: np.ndarray) -> str:
    shares = np.bincount(materials, minlength=MOTLEY + 1) / len(materials)
    if shares[MAIN] + shares[TRIM] * (item.trim_color == item.color) > 0.55:
        return item.color
    return item.trim_color if shares[TRIM] > 0.55 else ""
