"""Where boxes lie in their room, and to each other. Captions and sentences are built on this.

Lengths are metres, with the floor at z = 0 and the walls along the axes. Shapes: M objects, each
paired with K others. Nothing here grows with the square of M.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.spatial import KDTree

_PIXEL = 0.1  # of the floor plan
_STRIP = 5  # pixels across the strip in which a box's walls are sought
_PLAN_POINTS, _POINTS_PER_BOX = 20_000, 200
_OUTWARD = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]], np.float32)
_ALL_PAIRS = 64  # up to this many objects, each is paired with every other
_NEIGHBORS = 24
_PLAUSIBLE = 0.05  # of the highest weight


def within(distance: np.ndarray, reach: float) -> np.ndarray:
    """1 at no distance and a half at ``reach``. Its tail is long, since speakers are loose."""
    return 1 / (1 + (np.maximum(distance, 0) / reach) ** 2)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-6)


def rightward(gaze: np.ndarray) -> np.ndarray:
    return np.stack([gaze[..., 1], -gaze[..., 0]], axis=-1)


class Placement:
    """One room's objects.

    Args:
        boxes: (M, 6).
        headings: (M,) radians from +x, with NaN for none.
        points: (N, 3) of the scan, which show where its walls are. Without them the boxes do.
        floors: (M,) the height of the floor under each, in a scan of several storeys.
    """

    def __init__(
        self,
        boxes: np.ndarray,
        headings: np.ndarray | None = None,
        points: np.ndarray | None = None,
        floors: np.ndarray | None = None,
    ) -> None:
        self.boxes, self._points, self.rows = boxes, points, np.arange(len(boxes))
        self.places, self.sizes = boxes[:, :2], boxes[:, 3:].clip(0.01)
        self.areas = self.sizes[:, :2].prod(1)
        self.floors = np.zeros(len(boxes)) if floors is None else floors
        heights = boxes[:, 2] - self.floors
        self.bottoms, self.tops = (heights + sign * boxes[:, 5] / 2 for sign in (-1, 1))
        angles = np.full(len(boxes), np.nan) if headings is None else headings
        # (M, 2) unit vectors, or zeros for none.
        self.headings = np.nan_to_num(np.column_stack([np.cos(angles), np.sin(angles)]))

    @cached_property
    def _plan(self) -> np.ndarray:
        """(pixels, 2): where the room is, seen from above."""
        if self._points is None:
            halves = self.sizes[:, :2] / 2
            low, high = (self.places - halves).min(0), (self.places + halves).max(0)
            line = np.linspace(low, high, min(int((high - low).max() / _PIXEL), _PLAN_POINTS) + 2)
            edges = [
                np.where(np.arange(2) == axis, end, line) for axis in (0, 1) for end in (low, high)
            ]
            return np.concatenate(edges)
        step = 1 + len(self._points) // max(_PLAN_POINTS, _POINTS_PER_BOX * len(self.boxes))
        pixels = np.round(self._points[::step, :2] / _PIXEL)
        found, counts = np.unique(pixels[:, 0] + 1j * pixels[:, 1], return_counts=True)
        found = found[counts >= min(2, counts.max())]
        return np.column_stack([found.real, found.imag]) * _PIXEL

    @cached_property
    def middle(self) -> np.ndarray:
        return self._plan.mean(0)

    @cached_property
    def outermost(self) -> np.ndarray:
        """(4,): the boxes that reach farthest towards +x, +y, -x and -y."""
        return self._reaches.argmax(0)

    @cached_property
    def _reaches(self) -> np.ndarray:
        return self.places @ _OUTWARD.T + np.tile(self.sizes[:, :2], 2) / 2

    @cached_property
    def wall_gaps(self) -> np.ndarray:
        """(M, 4): how far the room goes on beyond each box, towards +x, +y, -x and -y."""
        walls = []
        for side, outward in enumerate(_OUTWARD):
            across = np.concatenate([self._plan, self.places])[:, 1 - side % 2]
            strips = np.unique(np.round(across / _PIXEL), return_inverse=True)[1]
            ends = np.full(strips.max() + 1, -np.inf)
            np.maximum.at(ends, strips[: len(self._plan)], self._plan @ outward)
            walls.append(maximum_filter1d(ends, _STRIP)[strips[len(self._plan) :]])
        return (np.column_stack(walls) - self._reaches).clip(0)

    @cached_property
    def nearest_walls(self) -> np.ndarray:
        """(M, 2): the gap to the nearer wall along x, and along y."""
        return np.minimum(self.wall_gaps[:, :2], self.wall_gaps[:, 2:])

    @cached_property
    def backs(self) -> np.ndarray:
        """(M, 2): towards the wall that each stands at, and shorter the less it does."""
        # In a corner, a thing has its back to the wall that its long side runs along.
        depths = np.tile(self.sizes[:, :2], 2)
        shares = np.exp(-(self.wall_gaps + 0.7 * depths).clip(0, 10) / 0.2)
        shares /= shares.sum(1, keepdims=True)
        return (shares * within(self.wall_gaps, 0.6)) @ _OUTWARD

    @cached_property
    def all_pairs(self) -> Pairs:
        """(M, M), and so only for a single room."""
        return self.paired_with(self.rows)

    def paired_with(self, columns: np.ndarray) -> Pairs:
        """Each object with the same ``columns`` (K,)."""
        return Pairs(self, self.rows[:, None], columns[None])

    def neighbors(self, weights: np.ndarray) -> Pairs:
        """Each object with the nearest of those that have some of the ``weights`` (M,)."""
        if len(self.boxes) <= _ALL_PAIRS:
            return self.all_pairs
        among = np.flatnonzero(weights >= _PLAUSIBLE * weights.max())
        if len(among) <= _ALL_PAIRS:
            return self.paired_with(among)
        nearest = KDTree(self.boxes[among, :3]).query(self.boxes[:, :3], _NEIGHBORS)[1]
        return Pairs(self, self.rows[:, None], among[nearest])

    def leaders(self, weights: np.ndarray, measure: np.ndarray) -> Pairs:
        """Each object with those that have some of the ``weights``, and the highest ``measure``."""
        if len(self.boxes) <= _ALL_PAIRS:
            return self.all_pairs
        among = np.flatnonzero(weights >= _PLAUSIBLE * weights.max())
        return self.paired_with(among[np.argsort(-measure[among], kind="stable")[:_ALL_PAIRS]])


class Pairs:
    """Measures (M, K) between the objects described, ``rows``, and their anchors, ``columns``.

    Both are indices into the room's objects, and broadcast to (M, K).
    """

    def __init__(self, room: Placement, rows: np.ndarray, columns: np.ndarray) -> None:
        self.room, self.rows, self.columns = room, rows, columns

    @cached_property
    def swapped(self) -> Pairs:
        return Pairs(self.room, self.columns, self.rows)

    @cached_property
    def shifts(self) -> np.ndarray:
        """(M, K, 3): from the anchor's centre to the object's."""
        return self.room.boxes[self.rows, :3] - self.room.boxes[self.columns, :3]

    @property
    def offsets(self) -> np.ndarray:
        """(M, K, 2): the ``shifts``, seen from above."""
        return self.shifts[..., :2]

    @cached_property
    def apart(self) -> np.ndarray:
        """(M, K, 3): the gap along each axis, negative where the boxes overlap on it."""
        sizes = self.room.sizes
        return np.abs(self.shifts) - (sizes[self.rows] + sizes[self.columns]) / 2

    @cached_property
    def gaps(self) -> np.ndarray:
        return np.linalg.norm(self.apart.clip(0), axis=-1)

    @cached_property
    def plan_gaps(self) -> np.ndarray:
        """The ``gaps``, seen from above."""
        return np.linalg.norm(self.apart[..., :2].clip(0), axis=-1)

    @cached_property
    def overhangs(self) -> np.ndarray:
        """(M, K, 2): how far the object's centre lies beyond the anchor's edges."""
        return np.abs(self.offsets) - self.room.sizes[self.columns, :2] / 2

    @cached_property
    def lifts(self) -> np.ndarray:
        """From the anchor's top up to the object's bottom."""
        return self.room.bottoms[self.rows] - self.room.tops[self.columns]

    @cached_property
    def distances(self) -> np.ndarray:
        """Mostly the gap between the boxes. Their centres tell apart those that touch."""
        return 0.8 * self.gaps + 0.2 * np.linalg.norm(self.shifts, axis=-1)

    @cached_property
    def different(self) -> np.ndarray:
        """From 1 down to 0, where two boxes are one object that was found twice."""
        own, other = self.room.sizes[self.rows], self.room.sizes[self.columns]
        overlap = np.minimum((-self.apart).clip(0), np.minimum(own, other)).prod(-1)
        iou = overlap / (own.prod(-1) + other.prod(-1) - overlap)
        return (1.5 - 3 * iou).clip(0, 1)

    @cached_property
    def distinct(self) -> np.ndarray:
        """As ``different``, and 0 between storeys."""
        return self.different * (self.room.floors[self.rows] == self.room.floors[self.columns])
