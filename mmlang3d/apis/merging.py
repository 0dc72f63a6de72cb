"""Cut a scan into parts and turned views for a detector, and merge what it finds in them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from mmlang3d.geometry.boxes import iou_matrix
from mmlang3d.geometry.floor import storey_of
from mmlang3d.structures import Scan
from mmlang3d.structures.room import Instance

_SAME_OBJECT = 0.3  # IoU
_OWN_POINT = 0.3  # of the views' votes
_FEWEST_POINTS = 50  # in a part that is worth reading
_SEAM = 0.4  # metres by which both parts answer for what lies on their border
_QUARTER_TURN = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]], dtype=np.float32)


@dataclass(frozen=True)
class InferenceSettings:
    """A config's ``inference``, which says how its model should be shown a user's scan.

    Attributes:
        part_size: a scan without labels that is wider than this, in metres, is cut into parts.
        overlap: of two neighbouring parts, in metres.
        views: 1, 2 or 4: each part is read in this many quarter turns, and the boxes are averaged.
        min_score: with several views, the least mean score of a box that is kept.
        surface_density: a mesh gets at least this many points on each square metre.
        describe: a model without a caption head gets captions from what is measured of each object.
        kinds: for a label, its narrower ones. Where none of those is clear, it stands for them.
    """

    part_size: float = 12.0
    overlap: float = 3.0
    views: int = 1
    min_score: float = 0.0
    surface_density: float = 0.0
    describe: bool = False
    kinds: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.views not in (1, 2, 4) or not 0 <= self.overlap <= self.part_size - 1:
            raise ValueError("views must be 1, 2 or 4, and a part a metre wider than the overlap")


@dataclass(frozen=True, eq=False)
class Part:
    """The ``rows`` of a large scan, moved by ``-shift`` (6,) to the origin. ``core`` (2, 2) has the
    corners of what it answers for."""

    scan: Scan
    rows: np.ndarray
    shift: np.ndarray
    core: np.ndarray

    def placed(self, found: Sequence[Instance]) -> list[Instance]:
        """Those of its detections that it answers for, in the whole scan's frame."""
        moved = [
            replace(
                item,
                box=item.box + self.shift,
                own_points=None if item.own_points is None else self.rows[item.own_points],
            )
            for item in found
        ]
        low, high = self.core[0] - _SEAM, self.core[1] + _SEAM
        return [item for item in moved if ((item.box[:2] > low) & (item.box[:2] < high)).all()]


def is_read_whole(scan: Scan, settings: InferenceSettings) -> bool:
    return bool(scan.objects) or np.ptp(scan.points[:, :2], axis=0).max() <= settings.part_size


def parts_of(scan: Scan, settings: InferenceSettings) -> Iterator[Part]:
    for middle, reach, core in _grid(scan.points[:, :2], settings):
        rows = np.flatnonzero((np.abs(scan.points[:, :2] - middle) <= reach).all(axis=1))
        if len(rows) >= _FEWEST_POINTS:
            yield _part(scan, rows, (*middle, 0), core)


def storeys_of(scan: Scan, floors: Sequence[float]) -> Iterator[Part]:
    """Each storey alone, with its floor at height 0. ``floors`` are a ``Room``'s."""
    everywhere = np.array([[-np.inf] * 2, [np.inf] * 2])
    if not floors:
        yield Part(scan, np.arange(len(scan.points)), np.zeros(6, dtype=np.float32), everywhere)
    storeys = storey_of(scan.points[:, 2], floors)
    for number, floor in enumerate(floors):
        yield _part(scan, np.flatnonzero(storeys == number), (0, 0, floor), everywhere)


def _part(scan: Scan, rows: np.ndarray, origin: Sequence[float], core: np.ndarray) -> Part:
    shift = np.array([*origin, 0, 0, 0], dtype=np.float32)
    piece = replace(
        scan,
        points=scan.points[rows] - shift[:3],
        colors=scan.colors[rows],
        normals=scan.normals[rows],
        object_ids=scan.object_ids[rows],
        vote2cap_normals=None,
    )
    return Part(piece, rows, shift, core)


def merge_parts(found: Sequence[Instance]) -> list[Instance]:
    """Best first, and once each where two parts found the same object."""
    return [group[0] for group in _groups(found, lambda a, b: a.label == b.label)]


def views_of(scan: Scan, settings: InferenceSettings) -> list[Scan]:
    turned = (
        replace(scan, points=scan.points @ turn, normals=scan.normals @ turn)
        for turn in _turns(settings)[1:]
    )
    return [scan, *turned]


def merge_views(found: list[list[Instance]], settings: InferenceSettings) -> list[Instance]:
    """Best first, from the detections in each of :func:`views_of`."""
    if settings.views == 1:
        return found[0]
    view_of: dict[Instance, int] = {}
    for view, turn in enumerate(_turns(settings)):
        for item in found[view]:
            box = np.concatenate([item.box[:3] @ turn.T, item.box[3:] @ np.abs(turn.T)])
            angle = np.arctan2(turn[1, 0], turn[0, 0])
            heading = None if item.heading is None else item.heading + angle
            view_of[replace(item, box=box, heading=heading)] = view
    groups = _groups(list(view_of), _may_be_one)
    merged = (_averaged(group, view_of, settings.views) for group in groups)
    kept = (item for item in merged if item.score >= settings.min_score)
    return sorted(kept, key=lambda item: -item.score)


def _turns(settings: InferenceSettings) -> list[np.ndarray]:
    return [np.linalg.matrix_power(_QUARTER_TURN, n) for n in range(0, 4, 4 // settings.views)]


def _grid(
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


def _may_be_one(a: Instance, b: Instance) -> bool:
    return a.label == b.label or iou_matrix(a.box, b.box)[0, 0] > 0.5


def _groups(
    found: Sequence[Instance], may_join: Callable[[Instance, Instance], bool]
) -> list[list[Instance]]:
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


def _averaged(group: list[Instance], view_of: dict[Instance, int], views: int) -> Instance:
    """Each view votes once for a label. A view that chose another still counts for a little."""
    surest = {view_of[item]: item for item in reversed(group)}.values()

    def support(label: str) -> float:
        return sum(item.score * (1 if item.label == label else 0.3) for item in surest) / views

    best = max(group, key=lambda item: support(item.label))
    box = np.average(
        [item.box for item in group], axis=0, weights=[item.score**2 + 1e-12 for item in group]
    )
    voters = list(surest)
    return replace(
        best,
        box=box.astype(np.float32),
        score=support(best.label),
        label_probs=_mean_chances(voters),
        own_points=_common_points(voters),
    )


def _shares(voters: list[Instance]) -> np.ndarray:
    scores = np.array([item.score + 1e-12 for item in voters])
    return scores / scores.sum()


def _mean_chances(voters: list[Instance]) -> dict[str, float] | None:
    chances = [item.label_probs for item in voters if item.label_probs]
    if not chances:
        return None
    means = _shares(voters) @ [list(by_label.values()) for by_label in chances]
    return dict(zip(chances[0], means.tolist(), strict=True))


def _common_points(voters: list[Instance]) -> np.ndarray | None:
    """Each view cuts a scan into other patches, so their vote gives a finer outline."""
    claims = [item.own_points for item in voters if item.own_points is not None]
    if not claims:
        return None
    weights = _shares(voters).repeat([len(rows) for rows in claims])
    votes = np.bincount(np.concatenate(claims), weights)
    return np.flatnonzero(votes >= _OWN_POINT * votes.max())
