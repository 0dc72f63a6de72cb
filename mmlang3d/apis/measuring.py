"""What a detector's masks tell of each object: its own points, its colour and its caption."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from mmlang3d.geometry.point_grid import PointGrid
from mmlang3d.inventory.templates import Templates
from mmlang3d.language.colors import measured_color
from mmlang3d.structures import Scan
from mmlang3d.structures.room import Instance, Room

_REACH = 0.05  # metres from a given point to the one that stands for it
_SUPPORT = 0.05  # metres at a box's bottom that may be the floor or a table


def with_measured_colors(found: Sequence[Instance], scan: Scan) -> list[Instance]:
    """Each one's ``own_points`` are rows of ``scan``."""
    return [
        item
        if item.own_points is None
        else replace(item, rgb=tuple(measured_color(scan.colors[item.own_points]).tolist()))
        for item in found
    ]


def with_box_colors(room: Room) -> Room:
    """Objects of no known colour take that of most of their box, less what they stand on."""
    if all(item.rgb for item in room.instances):
        return room
    grid = PointGrid(room.scan.points)

    def colored(item: Instance) -> Instance:
        lift = min(_SUPPORT, item.box[5] / 4)
        raised = item.box + np.array([0, 0, lift / 2, 0, 0, -lift])
        rows = () if item.rgb else grid.rows_in(raised)
        if not len(rows):
            return item
        return replace(item, rgb=tuple(np.median(room.scan.colors[rows], axis=0).tolist()))

    return replace(room, instances=tuple(map(colored, room.instances)))


def with_template_captions(found: Sequence[Instance], scan: Scan) -> list[Instance]:
    """For the objects of one storey."""
    if not found:
        return []
    templates = Templates(found, scan)
    return [replace(item, caption=templates.caption(row)) for row, item in enumerate(found)]


def with_given_points(found: Sequence[Instance], scan: Scan, given: np.ndarray) -> list[Instance]:
    """Their ``own_points`` go from rows of ``scan`` to rows of the points ``given`` (N, 3)."""
    if all(item.own_points is None for item in found):
        return list(found)
    nearest = np.arange(len(given))
    # An axis at a time, since the comparison holds several copies.
    agree = (np.allclose(*axis, atol=1e-3) for axis in zip(given.T, scan.points.T, strict=True))
    if given.shape != scan.points.shape or not all(agree):
        nearest[:] = len(scan.points)  # which is also the tree's answer where nothing is near
        finite = np.flatnonzero(np.isfinite(given).all(1))
        tree = cKDTree(scan.points, balanced_tree=False)
        nearest[finite] = tree.query(given[finite], distance_upper_bound=_REACH)[1]

    # The given points in the order of the rows that stand for them, and where each row's begin.
    order = np.argsort(nearest, kind="stable")
    counts = np.bincount(nearest, minlength=len(scan.points))
    starts = np.cumsum(counts) - counts

    def given_rows(rows: np.ndarray | None) -> np.ndarray | None:
        if rows is None:
            return None
        rows = np.unique(rows)
        own = counts[rows]
        places = np.arange(own.sum()) + np.repeat(starts[rows] - (np.cumsum(own) - own), own)
        return np.sort(order[places])

    return [replace(item, own_points=given_rows(item.own_points)) for item in found]
