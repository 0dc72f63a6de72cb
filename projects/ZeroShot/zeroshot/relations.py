"""How true each word of place is of each object, from 0 to 1.

Lengths are metres. Shapes: M objects, each paired with K anchors.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.special import expit

from mmlang3d.geometry.placement import Pairs, Placement, rightward, unit, within

# The distance at which each word is half true.
REACH = {
    "near": 0.8,
    "next": 0.35,
    "with": 0.45,
    "at": 0.45,
    "side": 0.45,
    "depth": 0.6,
    "between": 0.7,
    "facing": 2.0,
    "opposite": 4.0,
    "far": 1.5,
    "above": 0.15,
    "on": 0.12,
    "corner": 0.7,
    "wall": 0.4,
    "floor": 0.25,
    "middle of room": 1.3,
}
_TOUCH = 0.15  # the distance of things that touch
# What the way that a speaker looks at a thing follows, beside the wall behind it.
_FROM_THE_MIDDLE, _AGAINST_ITS_HEADING = 0.25, 0.5
_WRONG_SIDE = 0.12  # how often speakers say left for what we take to be right
_STACKED, _MID_SIDE = 0.6, 0.8  # by how much each speaks against "next to", and "at the end of"
_SWAPPED = {"under": "above", "carries": "on", "faced": "facing"}


class Relations:
    """Of one room. ``gaze`` (2,) is the way that the speaker looks, if the sentence says."""

    def __init__(self, placement: Placement) -> None:
        self.placement = placement
        self._latest: tuple[Pairs | None, dict[str, np.ndarray]] = (None, {})

    @cached_property
    def gazes(self) -> np.ndarray:
        """(M, 2): the way that someone looks who faces each, and shorter the less clear that is."""
        room = self.placement
        outward = room.places - room.middle
        outward /= np.linalg.norm(outward, axis=1, keepdims=True).clip(1)
        return room.backs + _FROM_THE_MIDDLE * outward - _AGAINST_ITS_HEADING * room.headings

    def rightward_by(self, pairs: Pairs, gaze: np.ndarray | None) -> np.ndarray:
        """(M, K): how far the object lies to the right of its anchor."""
        if gaze is None:
            gaze = unit(self.gazes[pairs.rows] + self.gazes[pairs.columns])
        return (pairs.offsets * rightward(gaze)).sum(-1)

    def place(self, name: str) -> np.ndarray:
        """(M,) for a place that needs no anchor."""
        room = self.placement
        at_wall = within(room.nearest_walls.min(1), REACH["wall"])
        if name == "corner":
            return within(np.linalg.norm(room.nearest_walls, axis=1), REACH[name])
        if name == "wall":
            return at_wall
        if name == "hung":
            return at_wall * (0.5 + 0.5 * expit((room.bottoms - 0.3) / 0.1))
        if name == "floor":
            return within(room.bottoms - 0.1, REACH[name])
        if name == "ceiling":
            return expit((room.tops - 2.1) / 0.15)
        from_middle = np.linalg.norm(room.places - room.middle, axis=1)
        return within(from_middle, REACH[name]) * (1 - 0.7 * at_wall)

    def of(self, name: str, pairs: Pairs, gaze: np.ndarray | None = None) -> np.ndarray:
        """(M, K). A small room always has the same pairs, and so measures each relation once."""
        if gaze is not None and name in ("left", "right"):
            return self._sideways(name, pairs, gaze) * pairs.distinct
        if self._latest[0] is not pairs:
            self._latest = (pairs, {})
        known = self._latest[1]
        if name not in known:
            known[name] = self.measured(name, pairs) * pairs.distinct
        return known[name]

    def with_any(self, name: str, anchor: np.ndarray, gaze: np.ndarray | None = None) -> np.ndarray:
        """(M,), where ``anchor`` (M,) says from 0 to 1 which objects may be the anchor."""
        pairs = self.placement.neighbors(anchor)
        return (self.of(name, pairs, gaze) * anchor[pairs.columns]).max(1)

    def between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """(M,), for two anchors (M,)."""
        ends = []
        for anchor in (first, second):
            pairs = self.placement.neighbors(anchor)
            weights = np.sqrt(self.of("between", pairs)) * anchor[pairs.columns]
            best = np.argsort(-weights, axis=1)[:, :6]
            toward = unit(np.take_along_axis(pairs.offsets, best[..., None], 1))
            ends.append((toward, np.take_along_axis(weights, best, 1)))
        (one, of_one), (other, of_other) = ends
        is_opposed = expit(-5 * one @ other.transpose(0, 2, 1) - 1)
        return (is_opposed * of_one[:, :, None] * of_other[:, None]).max((1, 2))

    def measured(self, name: str, pairs: Pairs) -> np.ndarray:
        if name in _SWAPPED:
            return self.measured(_SWAPPED[name], pairs.swapped)
        if name in ("left", "right"):
            return self._sideways(name, pairs, None)
        if name in ("front", "behind"):
            depth = (unit(pairs.offsets) * self.gazes[pairs.columns]).sum(-1).clip(-1, 1)
            return _close("depth", pairs) * expit(3 * (depth if name == "behind" else -depth) + 1)
        if name in ("facing", "opposite"):
            return _ahead(name, pairs)
        if name == "far":
            return expit((pairs.distances - REACH[name]) / 0.5)
        if name == "above":
            return _above(pairs)
        if name == "on":
            return _on(pairs)
        if name == "in":
            return np.maximum(within(pairs.apart.max(-1) + 0.05, 0.1), _on(pairs))
        if name == "end":
            return _close("next", pairs) * _at_the_end(pairs)
        if name == "next":
            return _close(name, pairs) * _beside(pairs)
        return _close("at" if name == "amid" else name if name in REACH else "near", pairs)

    def _sideways(self, name: str, pairs: Pairs, gaze: np.ndarray | None) -> np.ndarray:
        across = self.rightward_by(pairs, gaze) * (1 if name == "right" else -1)
        sine = across / np.linalg.norm(pairs.offsets, axis=-1).clip(0.2)
        return _close("side", pairs) * (_WRONG_SIDE + (1 - _WRONG_SIDE) * expit(5 * sine - 1.5))


def _close(name: str, pairs: Pairs) -> np.ndarray:
    return within(pairs.distances - _TOUCH, REACH[name])


def _beside(pairs: Pairs) -> np.ndarray:
    """What lies on a thing, or under it, is seldom said to be next to it."""
    return 1 - _STACKED * np.maximum(_on(pairs), _on(pairs.swapped))


def _at_the_end(pairs: Pairs) -> np.ndarray:
    """Out along the anchor's long side."""
    sizes = pairs.room.sizes[pairs.columns, :2]
    shares = np.abs(pairs.offsets) / (sizes / 2)
    along = np.where(sizes[..., 0] > sizes[..., 1], shares[..., 0], shares[..., 1])
    return 1 - _MID_SIDE * (1 - along.clip(0, 1))


def _ahead(name: str, pairs: Pairs) -> np.ndarray:
    room = pairs.room
    has_heading = room.headings.any(1)
    headings = np.where(has_heading[:, None], room.headings, -room.backs)
    ahead = -(unit(pairs.offsets) * headings[pairs.rows]).sum(-1)
    truth = expit(4 * ahead - 1) * within(pairs.distances, REACH[name])
    if name == "facing":  # a thing of unknown heading may well face what it stands at
        return np.maximum(truth, 0.7 * _close("at", pairs) * ~has_heading[pairs.rows])
    return truth


def _above(pairs: Pairs) -> np.ndarray:
    off_center = pairs.plan_gaps + 0.15 * np.linalg.norm(pairs.offsets, axis=-1)
    is_higher = expit((pairs.shifts[..., 2] - 0.15) / 0.08)
    return within(pairs.plan_gaps, REACH["above"]) * within(off_center - 0.1, 0.3) * is_higher


def _on(pairs: Pairs) -> np.ndarray:
    room, lifts = pairs.room, pairs.lifts
    is_over = within(np.linalg.norm(pairs.overhangs.clip(0), axis=-1), REACH["on"])
    # A pillow lies well below the top of its bed's box, but it is never on the floor.
    is_raised = expit((room.bottoms[pairs.rows] - room.bottoms[pairs.columns] - 0.2) / 0.05)
    is_smaller = within(room.areas[pairs.rows] / room.areas[pairs.columns] - 1, 1.0)
    is_level = within(lifts - 0.05, 0.15) * (0.4 + 0.6 * within(-lifts - 0.1, 0.3))
    return is_over * is_level * is_raised * is_smaller
