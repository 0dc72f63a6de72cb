"""Cut a large scan into storeys and tiles for a detector, and merge what it finds in them."""

from __future__ import annotations

import ctypes
import math
import platform
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from mmlang3d.geometry.box_groups import overlapping_groups
from mmlang3d.geometry.floor import storey_of
from mmlang3d.geometry.point_grid import PointGrid
from mmlang3d.structures import Scan
from mmlang3d.structures.room import Instance

_SAME_OBJECT = 0.3  # IoU
_FEWEST_POINTS = 50  # in a tile that is worth reading
_SEAM = 0.4  # metres by which both tiles answer for what lies on their border


@dataclass(frozen=True)
class InferenceSettings:
    """A config's ``inference``, which says how its model should be shown a user's scan.

    Attributes:
        part_size: a scan without labels that is wider than this, in metres, is cut into tiles.
        overlap: of two neighbouring tiles, in metres.
        views: 1, 2 or 4: test-time augmentation reads each tile in this many rotations.
        min_score: with several views, the least mean score of a box that is kept.
        surface_density: a mesh gets at least this many points on each square metre.
        describe: a model without a caption head gets template captions.
        kinds: for a label, its narrower ones. Where none of those is clear, it stands for them.
        like_objects: how much each object of the same size and height votes on an object's label.
        label_temperature: calibrates the labels' probabilities, whose logarithms it divides.
    """

    part_size: float = 12.0
    overlap: float = 3.0
    views: int = 1
    min_score: float = 0.0
    surface_density: float = 0.0
    describe: bool = False
    kinds: Mapping[str, Sequence[str]] = field(default_factory=dict)
    like_objects: float = 0.0
    label_temperature: float = 1.0

    def __post_init__(self) -> None:
        if self.views not in (1, 2, 4) or not 0 <= self.overlap <= self.part_size - 1:
            raise ValueError("views must be 1, 2 or 4, and a tile a metre wider than the overlap")


@dataclass(frozen=True, eq=False)
class Tile:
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


def tiles_of(scan: Scan, settings: InferenceSettings) -> Iterator[Tile]:
    grid, height = PointGrid(scan.points), 2 * np.abs(scan.points[:, 2]).max()
    for middle, reach, core in _grid(scan.points[:, :2], settings):
        rows = grid.rows_in(np.array([*middle, 0, *2 * reach, height]))
        if len(rows) >= _FEWEST_POINTS:
            _release_freed_memory()
            yield _tile(scan, rows, (*middle, 0), core)
    _release_freed_memory()


def _release_freed_memory() -> None:
    """No two tiles have tensors of one size, so glibc's heap would fill with gaps that it keeps."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def storeys_of(scan: Scan, floors: Sequence[float]) -> Iterator[Tile]:
    """Each storey alone, with its floor at height 0. ``floors`` are a ``Room``'s."""
    everywhere = np.array([[-np.inf] * 2, [np.inf] * 2])
    if not floors:
        yield Tile(scan, np.arange(len(scan.points)), np.zeros(6, dtype=np.float32), everywhere)
    storeys = storey_of(scan.points[:, 2], floors)
    for number, floor in enumerate(floors):
        yield _tile(scan, np.flatnonzero(storeys == number), (0, 0, floor), everywhere)


def _tile(scan: Scan, rows: np.ndarray, origin: Sequence[float], core: np.ndarray) -> Tile:
    shift = np.array([*origin, 0, 0, 0], dtype=np.float32)
    piece = replace(
        scan,
        points=scan.points[rows] - shift[:3],
        colors=scan.colors[rows],
        normals=scan.normals[rows],
        object_ids=scan.object_ids[rows],
        features={},
    )
    return Tile(piece, rows, shift, core)


def merge_tiles(found: Sequence[Instance]) -> list[Instance]:
    """Best first, and once each where two tiles found the same object."""
    columns = ([getattr(item, name) for item in found] for name in ("box", "score", "label"))
    boxes, scores, labels = map(np.array, columns)
    return [found[group[0]] for group in overlapping_groups(boxes, scores, labels, _SAME_OBJECT)]


def _grid(
    plan: np.ndarray, settings: InferenceSettings
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each tile's middle and half size (2,), and the corners (2, 2) of what it answers for."""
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
