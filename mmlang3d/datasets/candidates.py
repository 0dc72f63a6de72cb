"""The objects among which a sentence picks one. Shapes: M candidates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmlang3d.io.boxes import BoxRow
from mmlang3d.structures import Scan, boxes_of
from mmlang3d.structures.classes import plain_label

_GRAY = (128, 128, 128)
_BOX_SLACK = 1e-4  # metres; stored boxes are rounded


@dataclass(frozen=True, eq=False)
class Candidates:
    """A scan's true objects or a detector's proposals, in the aligned frame.

    Attributes:
        ids: (M,) object ids, or the proposals' numbers.
        boxes: (M, 6) float32.
        labels: (M,) plain raw labels; "" where unknown.
        colors: (M, 3) mean RGB, from 0 to 255.
        clouds: for each, its (points, 6) xyz and RGB; None if points were not asked for.
    """

    ids: np.ndarray
    boxes: np.ndarray
    labels: np.ndarray
    colors: np.ndarray
    clouds: list[np.ndarray] | None

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: np.ndarray) -> Candidates:
        clouds = None if self.clouds is None else [self.clouds[row] for row in rows]
        columns = (self.ids, self.boxes, self.labels, self.colors)
        ids, boxes, labels, colors = (column[rows] for column in columns)
        return Candidates(ids, boxes, labels, colors, clouds)


def true_objects(scan: Scan, with_points: bool = True) -> Candidates:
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
    members = []
    for low, high in zip(
        *(boxes[:, :3] + sign * boxes[:, 3:] / 2 for sign in (-1, 1)), strict=True
    ):
        x = scan.points[:, 0]
        slab = np.flatnonzero((x >= low[0] - _BOX_SLACK) & (x <= high[0] + _BOX_SLACK))
        near = scan.points[slab]
        members.append(slab[((near >= low - _BOX_SLACK) & (near <= high + _BOX_SLACK)).all(1)])
    ids = np.array([row.id for row in rows], dtype=np.int64)
    return _candidates(scan, ids, boxes, [row.label for row in rows], members, with_points)


def _candidates(
    scan: Scan,
    ids: np.ndarray,
    boxes: np.ndarray,
    labels: Sequence[str | None],
    members: Sequence[np.ndarray],
    with_points: bool,
) -> Candidates:
    clouds = [
        np.concatenate([scan.points[rows], scan.colors[rows]], axis=1, dtype=np.float32)
        if len(rows)
        else np.array([[*box[:3], *_GRAY]], dtype=np.float32)  # an empty box is still a candidate
        for rows, box in zip(members, boxes, strict=True)
    ]
    colors = np.array([cloud[:, 3:].mean(0, dtype=np.float64) for cloud in clouds], np.float32)
    names = np.array([plain_label(label or "") for label in labels], dtype=object)
    return Candidates(
        ids, boxes.astype(np.float32), names, colors.reshape(-1, 3), clouds if with_points else None
    )
