"""Run a detector over a scan of any size: in parts, from several sides, and merged."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from mmlang3d.geometry.boxes import iou_matrix
from mmlang3d.structures import Scan

_SAME_OBJECT = 0.3  # IoU
_FEWEST_POINTS = 50  # in a part that is worth reading
_SEAM = 0.4  # metres by which both parts answer for what lies on their border
_QUARTER_TURN = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Detection:
    """``box`` (6,) is in the models' frame. Without a caption head, ``caption`` is the label."""

    box: np.ndarray
    score: float
    label: str
    caption: str


@dataclass(frozen=True)
class InferenceSettings:
    """A config's ``inference``, which says how its model should be shown a user's scan.

    Attributes:
        part_size: a scan without labels that is wider than this, in metres, is cut into parts.
        overlap: of two neighbouring parts, in metres.
        views: 1, 2 or 4: each part is read in this many quarter turns, and the boxes are averaged.
        min_score: with several views, the least mean score of a box that is kept.
        surface_density: a mesh gets at least this many points on each square metre.
    """

    part_size: float = 12.0
    overlap: float = 3.0
    views: int = 1
    min_score: float = 0.0
    surface_density: float = 0.0

    def __post_init__(self) -> None:
        if self.views not in (1, 2, 4) or not 0 <= self.overlap <= self.part_size - 1:
            raise ValueError("views must be 1, 2 or 4, and a part a metre wider than the overlap")


def detect_in_parts(
    detect: Callable[[list[Scan]], list[list[Detection]]], scan: Scan, settings: InferenceSettings
) -> list[Detection]:
    """Best first. ``detect`` gives the detections of each of a list of scans."""
    if scan.objects or np.ptp(scan.points[:, :2], axis=0).max() <= settings.part_size:
        return _from_all_sides(detect, scan, settings)
    found = []
    for middle, reach, core in _parts(scan.points[:, :2], settings):
        rows = np.flatnonzero((np.abs(scan.points[:, :2] - middle) <= reach).all(axis=1))
        if len(rows) < _FEWEST_POINTS:
            continue
        shift = np.array([*middle, 0, 0, 0, 0], dtype=np.float32)
        part = replace(
            scan,
            points=scan.points[rows] - shift[:3],
            colors=scan.colors[rows],
            normals=scan.normals[rows],
            object_ids=scan.object_ids[rows],
            vote2cap_normals=None,
        )
        for item in _from_all_sides(detect, part, settings):
            box = item.box + shift
            if ((box[:2] > core[0] - _SEAM) & (box[:2] < core[1] + _SEAM)).all():
                found.append(replace(item, box=box))
    return [group[0] for group in _groups(found, lambda a, b: a.label == b.label)]


def _parts(
    plan: np.ndarray, settings: InferenceSettings
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each part's middle and half size (2,), and the corners (2, 2) of what it answers for."""
    low, span = plan.min(0), np.ptp(plan, axis=0)
    stride = settings.part_size - settings.overlap
    counts = np.array([max(1, math.ceil((side - settings.overlap) / stride)) for side in span])
    step = np.maximum(span - settings.overlap, 1e-3) / counts
    cells = ((plan - low - settings.overlap / 2) // step).clip(0, counts - 1)
    occupied = set(map(tuple, np.unique(cells[:: 1 + len(cells) // 100_000], axis=0)))
    for place in product(*map(range, counts)) if counts.prod() < 100 else sorted(occupied):
        index = np.array(place)
        start = low + settings.overlap / 2 + index * step
        core = [
            np.where(index == 0, -np.inf, start),
            np.where(index == counts - 1, np.inf, start + step),
        ]
        yield (
            np.where(counts == 1, low + span / 2, start + step / 2),
            (step + settings.overlap) / 2 + 1e-3,
            np.array(core),
        )


def _from_all_sides(
    detect: Callable[[list[Scan]], list[list[Detection]]], scan: Scan, settings: InferenceSettings
) -> list[Detection]:
    if settings.views == 1:
        return detect([scan])[0]
    turns = [np.linalg.matrix_power(_QUARTER_TURN, n) for n in range(0, 4, 4 // settings.views)]
    views = [
        replace(scan, points=scan.points @ turn, normals=scan.normals @ turn) for turn in turns
    ]
    view_of: dict[Detection, int] = {}
    for view, (turn, found) in enumerate(zip(turns, detect(views), strict=True)):
        for item in found:
            box = np.concatenate([item.box[:3] @ turn.T, item.box[3:] @ np.abs(turn.T)])
            view_of[replace(item, box=box)] = view
    merged = [
        _averaged(group, view_of, settings.views) for group in _groups(list(view_of), _may_be_one)
    ]
    return sorted(
        (item for item in merged if item.score >= settings.min_score), key=lambda item: -item.score
    )


def _may_be_one(a: Detection, b: Detection) -> bool:
    return a.label == b.label or iou_matrix(a.box, b.box)[0, 0] > 0.5


def _groups(
    found: Sequence[Detection], may_join: Callable[[Detection, Detection], bool]
) -> list[list[Detection]]:
    """Each box with the less sure ones that overlap it; the surest first, in both lists."""
    ranked = sorted(found, key=lambda item: -item.score)
    boxes = np.reshape([item.box for item in ranked], (-1, 6))
    is_free, groups = np.ones(len(ranked), dtype=bool), []
    for row, leader in enumerate(ranked):
        if is_free[row]:
            is_free[row] = False
            near = np.flatnonzero(is_free & (iou_matrix(leader.box, boxes)[0] > _SAME_OBJECT))
            members = [other for other in near if may_join(leader, ranked[other])]
            is_free[members] = False
            groups.append([leader, *(ranked[other] for other in members)])
    return groups


def _averaged(group: list[Detection], view_of: dict[Detection, int], views: int) -> Detection:
    """Each view votes once for a label. A view that chose another still counts for a little."""
    surest = {view_of[item]: item for item in reversed(group)}.values()

    def support(label: str) -> float:
        return sum(item.score * (1 if item.label == label else 0.3) for item in surest) / views

    best = max(group, key=lambda item: support(item.label))
    box = np.average(
        [item.box for item in group], axis=0, weights=[item.score**2 + 1e-12 for item in group]
    )
    return replace(best, box=box.astype(np.float32), score=support(best.label))
