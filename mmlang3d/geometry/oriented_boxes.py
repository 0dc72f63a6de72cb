"""Boxes that need not lie along the axes. Lengths are metres, with z up. Shapes: N points."""

from __future__ import annotations

from itertools import combinations
from typing import NamedTuple

import numpy as np

from .boxes import box_corners, box_of_points, points_in_box

_ROUNDING = 0.005  # how far a given corner may lie from the box that is read from it


class OrientedBox(NamedTuple):
    """``size`` (3,) is along the rows of ``axes`` (3, 3), the last of which points up."""

    center: np.ndarray
    size: np.ndarray
    axes: np.ndarray

    @classmethod
    def along_axes(cls, box: np.ndarray) -> OrientedBox:
        """From centre and size (6,)."""
        center, size = np.array(box, dtype=np.float64).reshape(2, 3)
        return cls(center, size, np.eye(3))

    @property
    def corners(self) -> np.ndarray:
        """(8, 3), in the order of ``box_corners``."""
        return self.center + box_corners(self._about_origin) @ self.axes

    @property
    def enclosing(self) -> np.ndarray:
        """The box (6,) along the frame's own axes that just holds it."""
        return np.concatenate([self.center, self.size @ np.abs(self.axes)])

    @property
    def is_along_axes(self) -> bool:
        return np.allclose(self.axes, np.eye(3), atol=1e-6)

    def rows_inside(self, points: np.ndarray) -> np.ndarray:
        """The indices of the ``points`` (N, 3) that lie in it, or on its faces."""
        near = points_in_box(points, self.enclosing)
        return near[points_in_box((points[near] - self.center) @ self.axes.T, self._about_origin)]

    @property
    def _about_origin(self) -> np.ndarray:
        return np.concatenate([np.zeros(3), self.size])


def level_axes(angle: float) -> np.ndarray:
    """(3, 3): the frame's own axes, rotated by ``angle`` radians from +x towards +y."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def box_around(points: np.ndarray, axes: np.ndarray) -> OrientedBox:
    """The tightest box with these ``axes`` around ``points`` (N, 3)."""
    center, size = box_of_points(points @ axes.T).reshape(2, 3)
    return OrientedBox(center @ axes, size, axes)


def box_with_corners(corners: np.ndarray, ahead: np.ndarray) -> OrientedBox | None:
    """From ``corners`` (8, 3) in any order; None unless they are a box.

    Its first axis is the one nearest to the direction ``ahead`` (3,).
    """
    triples = np.array(list(combinations(corners[1:] - corners[0], 3)))
    # Of the lines from a corner, only its three edges add up to the box's diagonal.
    diagonal = 2 * (corners.mean(0) - corners[0])
    edges = triples[np.linalg.norm(triples.sum(1) - diagonal, axis=1).argmin()]
    left, _, right = np.linalg.svd(edges)
    directions = np.concatenate([left @ right, -left @ right])
    up = directions[directions[:, 2].argmax()]
    across = directions[np.abs(directions @ up) < 0.5]
    first = across[(across @ ahead).argmax()]
    box = box_around(corners, np.array([first, np.cross(up, first), up]))
    misses = np.linalg.norm(box.corners[:, None] - corners, axis=2).min(1)
    return box if misses.max() < _ROUNDING else None
