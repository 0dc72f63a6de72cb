"""The objects among which a sentence picks one. Shapes: M candidates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mmlang3d.geometry.point_grid import PointGrid
from mmlang3d.io.annotations.boxes import NO_POINTS, BoxRow
from mmlang3d.structures import Scan, boxes_of
from mmlang3d.structures.classes import plain_label
from mmlang3d.structures.cloud import GRAY


@dataclass(frozen=True, eq=False)
class Candidates:
    """A scan's ground-truth objects or a detector's proposals, in the aligned frame.

    Attributes:
        ids: (M,) object ids, or the proposals' numbers.
        boxes: (M, 6) float32.
        labels: (M,) plain raw labels; "" where unknown.
        colors: (M, 3) mean RGB, from 0 to 255; one grey throughout for a scan without colour.
        clouds: for each, its (points, 6) xyz and RGB; None if points were not asked for.
        scores: (M,) a detector's confidence in each; None where all are certain.
        label_probs: for each, a detector's likeliest labels with their probabilities, given
            that it is an object; None where ``labels`` is all that is known.
        headings: (M,) radians about z from +x to the way that each faces; NaN where it faces none.
        floors: (M,) the height of the floor that each stands on; None for a single storey.
    """

    ids: np.ndarray
    boxes: np.ndarray
    labels: np.ndarray
    colors: np.ndarray
    clouds: list[np.ndarray] | None
    scores: np.ndarray | None = None
    label_probs: list[dict[str, float]] | None = None
    headings: np.ndarray | None = None
    floors: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: np.ndarray) -> Candidates:
        def taken(column: Any) -> Any:
            if isinstance(column, list):
                return [column[row] for row in rows]
            return None if column is None else column[rows]

        return Candidates(**{name: taken(column) for name, column in vars(self).items()})


def gt_objects(scan: Scan, with_points: bool = True) -> Candidates:
    """Every object that has a box, walls and floors included."""
    objects = [item for item in scan.objects if item.has_box]
    ids = np.array([item.id for item in objects], dtype=np.int64)
    order = np.argsort(scan.object_ids, kind="stable")
    starts, stops = (np.searchsorted(scan.object_ids[order], ids, s) for s in ("left", "right"))
    members = [order[start:stop] for start, stop in zip(starts, stops, strict=True)]
    labels = [item.label for item in objects]
    return _candidates(scan, ids, boxes_of(objects), labels, members, with_points)


def proposed_objects(scan: Scan, rows: Sequence[BoxRow], with_points: bool = True) -> Candidates:
    """Each box with the scan's points inside it."""
    boxes = np.array([row.box for row in rows]).reshape(-1, 6)
    # The ground-truth boxes' corners are no points of the room, and would give their colours away.
    points = scan.points[:0] if NO_POINTS in scan.lacks else scan.points
    members = list(map(PointGrid(points).rows_in, boxes))
    ids = np.array([row.id for row in rows], dtype=np.int64)
    found = _candidates(scan, ids, boxes, [row.label for row in rows], members, with_points)
    for color, row in zip(found.colors, rows, strict=True):
        color[:] = row.rgb or color
    return replace(found, scores=np.array([row.score for row in rows], np.float32).clip(0, 1))


def _candidates(
    scan: Scan,
    ids: np.ndarray,
    boxes: np.ndarray,
    labels: Sequence[str | None],
    members: Sequence[np.ndarray],
    with_points: bool,
) -> Candidates:
    # An empty box is still a candidate, with one grey point.
    clouds = [
        np.concatenate([scan.points[rows], scan.colors[rows]], axis=1, dtype=np.float32)
        if len(rows)
        else np.array([[*box[:3], GRAY, GRAY, GRAY]], dtype=np.float32)
        for rows, box in zip(members, boxes, strict=True)
    ]
    colors = np.array([cloud[:, 3:].mean(0, dtype=np.float64) for cloud in clouds], np.float32)
    names = np.array([plain_label(label or "") for label in labels], dtype=object)
    return Candidates(
        ids, boxes.astype(np.float32), names, colors.reshape(-1, 3), clouds if with_points else None
    )
