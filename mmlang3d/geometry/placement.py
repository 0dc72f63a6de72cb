"""How true each word of place is of each object, from 0 to 1. Shapes: M objects.

Lengths are metres, with the floor at z = 0 and the walls along the axes. In each (M, M) array,
the row is the object described and the column is its anchor.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.special import expit

_CELL = 0.1
_OUTWARD = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]], np.float32)


def within(distance: np.ndarray, reach: float) -> np.ndarray:
    """1 at no distance and a half at ``reach``. Its tail is long, since speakers are loose."""
    return 1 / (1 + (distance.clip(0) / reach) ** 2)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-6)


def rightward(gaze: np.ndarray) -> np.ndarray:
    return np.stack([gaze[..., 1], -gaze[..., 0]], axis=-1)


class Placement:
    """Where one room's objects lie.

    Args:
        boxes: (M, 6).
        headings: (M,) radians from +x to each front, with NaN for none.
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
        self.boxes, self._headings, self._points = boxes, headings, points
        self.places, self.sizes = boxes[:, :2], boxes[:, 3:].clip(0.01)
        self._floors = np.zeros(len(boxes)) if floors is None else floors
        heights = boxes[:, 2] - self._floors
        self.bottoms, self.tops = (heights + sign * boxes[:, 5] / 2 for sign in (-1, 1))
        self._relations: dict[str, np.ndarray] = {}

    @cached_property
    def _plan(self) -> np.ndarray:
        """(cells, 2): where the room is, seen from above."""
        halves = self.sizes[:, :2] / 2
        if self._points is None:
            corners = np.concatenate([self.places - halves, self.places + halves])
            spans = np.linspace(corners.min(0), corners.max(0), 40).T
            return np.stack(np.meshgrid(*spans), axis=-1).reshape(-1, 2)
        cells = np.round(self._points[:: 1 + len(self._points) // 20_000, :2] / _CELL)
        found, counts = np.unique(cells[:, 0] + 1j * cells[:, 1], return_counts=True)
        found = found[counts >= min(2, counts.max())]
        return np.column_stack([found.real, found.imag]) * _CELL

    @cached_property
    def middle(self) -> np.ndarray:
        return self._plan.mean(0)

    @cached_property
    def outermost(self) -> np.ndarray:
        """(4,): the boxes that reach farthest towards +x, +y, -x and -y."""
        return (self.places @ _OUTWARD.T + np.tile(self.sizes[:, :2], 2) / 2).argmax(0)

    @cached_property
    def wall_gaps(self) -> np.ndarray:
        """(M, 4): how far the room goes on beyond each box, towards +x, +y, -x and -y."""
        gaps = np.zeros((len(self.boxes), 4))
        for row, (place, half) in enumerate(zip(self.places, self.sizes[:, :2] / 2, strict=True)):
            offsets = self._plan - place
            for axis in (0, 1):
                strip = offsets[np.abs(offsets[:, 1 - axis]) < 0.3, axis]
                ends = np.array([strip.max(initial=0), -strip.min(initial=0)])
                gaps[row, [axis, axis + 2]] = ends - half[axis]
        return gaps.clip(0)

    @cached_property
    def backs(self) -> np.ndarray:
        """(M, 2): towards the wall that each stands at, and shorter the less it does."""
        # In a corner, a thing has its back to the wall that its long side runs along.
        depths = np.tile(self.sizes[:, :2], 2)
        shares = np.exp(-(self.wall_gaps + 0.7 * depths).clip(0, 10) / 0.2)
        shares /= shares.sum(1, keepdims=True)
        return (shares * within(self.wall_gaps, 0.6)) @ _OUTWARD

    @cached_property
    def gazes(self) -> np.ndarray:
        """(M, 2): the way that someone looks who faces each, and shorter the less sure that is."""
        outward = self.places - self.middle
        gazes = self.backs + 0.5 * outward / np.linalg.norm(outward, axis=1, keepdims=True).clip(1)
        return gazes - 0.25 * self._fronts

    @cached_property
    def shared_gazes(self) -> np.ndarray:
        """(M, M, 2): the way that someone looks who faces both."""
        return unit(self.gazes[:, None] + self.gazes)

    @cached_property
    def _fronts(self) -> np.ndarray:
        angles = np.full(len(self.boxes), np.nan) if self._headings is None else self._headings
        return np.nan_to_num(np.column_stack([np.cos(angles), np.sin(angles)]))

    @cached_property
    def offsets(self) -> np.ndarray:
        return self.places[:, None] - self.places[None]

    @cached_property
    def _apart(self) -> np.ndarray:
        """(M, M, 3): the gap along each axis, negative where the boxes overlap on it."""
        centers = self.boxes[:, :3]
        return np.abs(centers[:, None] - centers[None]) - (self.sizes[:, None] + self.sizes) / 2

    @cached_property
    def gaps(self) -> np.ndarray:
        return np.linalg.norm(self._apart.clip(0), axis=-1)

    @cached_property
    def distances(self) -> np.ndarray:
        """Mostly the gap between the boxes. Their centres tell apart those that touch."""
        centers = self.boxes[:, :3]
        return 0.8 * self.gaps + 0.2 * np.linalg.norm(centers[:, None] - centers[None], axis=-1)

    @cached_property
    def distinct(self) -> np.ndarray:
        """0 where two boxes are one object, found twice; or are on different storeys."""
        shared = np.minimum((-self._apart).clip(0), np.minimum(self.sizes[:, None], self.sizes))
        volumes, overlap = self.sizes.prod(1), shared.prod(-1)
        iou = overlap / (volumes[:, None] + volumes - overlap)
        return (1.5 - 3 * iou).clip(0, 1) * (self._floors[:, None] == self._floors)

    def place(self, name: str) -> np.ndarray:
        """(M,) for a place that needs no anchor."""
        gaps = np.minimum(self.wall_gaps[:, :2], self.wall_gaps[:, 2:])
        if name == "corner":
            return within(np.linalg.norm(gaps, axis=1), 0.7)
        if name == "wall":
            return within(gaps.min(1), 0.4)
        if name == "hung":
            return within(gaps.min(1), 0.4) * (0.5 + 0.5 * expit((self.bottoms - 0.3) / 0.1))
        if name == "floor":
            return within(self.bottoms - 0.1, 0.25)
        if name == "ceiling":
            return expit((self.tops - 2.1) / 0.15)
        reach = np.linalg.norm(self.places - self.middle, axis=1)
        return within(reach, 1.3) * (1 - 0.7 * within(gaps.min(1), 0.4))

    def relation(self, name: str, gaze: np.ndarray | None = None) -> np.ndarray:
        """(M, M). ``gaze`` (2,) is the way that the speaker looks, if the sentence says."""
        if gaze is not None and name in ("left", "right"):
            return self._sideways(name, gaze) * self.distinct
        if name not in self._relations:
            self._relations[name] = self._relation(name) * self.distinct
        return self._relations[name]

    def _relation(self, name: str) -> np.ndarray:
        near = within(self.distances - 0.15, 0.8)
        if name in ("left", "right"):
            return self._sideways(name, self.shared_gazes)
        if name in ("on", "above"):
            return self._upon(name)
        if name in ("under", "carries", "faced"):
            return self.relation({"under": "above", "carries": "on", "faced": "facing"}[name]).T
        if name in ("front", "behind"):
            depth = (unit(self.offsets) * self.gazes).sum(-1).clip(-1, 1)
            lean = expit(3 * (depth if name == "behind" else -depth) + 1)
            return within(self.distances - 0.15, 0.6) * lean
        if name in ("facing", "opposite"):
            fronts = np.where(self._fronts.any(1, keepdims=True), self._fronts, -self.backs)
            ahead = -(unit(self.offsets) * fronts[:, None]).sum(-1)
            truth = expit(4 * ahead - 1) * within(self.distances, 2.0 if name == "facing" else 4.0)
            if name == "facing":  # a thing of unknown front may well face what it stands at
                return np.maximum(truth, 0.7 * self.relation("at") * ~self._fronts.any(1)[:, None])
            return truth
        if name == "far":
            return expit((self.distances - 1.5) / 0.5)
        if name == "in":
            return np.maximum(within(self._apart.max(-1) + 0.05, 0.1), self.relation("on"))
        if name in ("next", "at", "with", "amid", "end"):
            return within(self.distances - 0.15, 0.45)
        return near

    def _sideways(self, name: str, gaze: np.ndarray) -> np.ndarray:
        across = (self.offsets * rightward(gaze)).sum(-1) * (1 if name == "right" else -1)
        sine = across / np.linalg.norm(self.offsets, axis=-1).clip(0.2)
        return within(self.distances - 0.15, 0.7) * (0.12 + 0.88 * expit(5 * sine - 1.5))

    def _upon(self, name: str) -> np.ndarray:
        rise = self.boxes[:, None, 2] - self.boxes[None, :, 2]
        lift = self.bottoms[:, None] - self.tops[None]
        if name == "above":
            aside = np.linalg.norm(self._apart[..., :2].clip(0), axis=-1)
            off_center = aside + 0.15 * np.linalg.norm(self.offsets, axis=-1)
            return within(aside, 0.25) * within(off_center - 0.1, 0.3) * expit((rise - 0.15) / 0.08)
        outside = np.linalg.norm((np.abs(self.offsets) - self.sizes[:, :2] / 2).clip(0), axis=-1)
        # A pillow lies well below the top of its bed's box, but it is never on the floor.
        is_raised = expit((self.bottoms[:, None] - self.bottoms[None] - 0.2) / 0.05)
        areas = self.sizes[:, :2].prod(1)
        is_smaller = within(areas[:, None] / areas - 1, 1.0)
        is_level = within(lift - 0.05, 0.15) * (0.4 + 0.6 * within(-lift - 0.1, 0.3))
        return within(outside, 0.12) * is_level * is_raised * is_smaller

    def between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """(M, F, S), for the anchors in the rows ``first`` (F,) and ``second`` (S,)."""
        toward, close = unit(self.offsets), within(self.distances - 0.15, 1.0) * self.distinct
        cosines = np.einsum("mfc,msc->mfs", toward[:, first], toward[:, second])
        return expit(-5 * cosines - 1) * np.sqrt(close[:, first, None] * close[:, None, second])
