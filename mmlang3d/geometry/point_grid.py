"""Find the points in many boxes, at a cost that follows each box and not the whole scan."""

from __future__ import annotations

import numpy as np

from .boxes import points_in_box

_REACH = 2**14  # metres from the origin; the outermost columns hold all that lies beyond
_MARGIN = 0.01  # metres, which is more than ``points_in_box`` allows for rounding


class PointGrid:
    """``points`` (N, 3) in metres, sorted into upright columns of 1 m by 1 m. NaN is in no box."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points
        keys = _key(_column(points[:, 0]), _column(points[:, 1]))
        self._order = np.argsort(keys, kind="stable").astype(np.int32)
        self._keys = keys[self._order]

    def rows_in(self, box: np.ndarray) -> np.ndarray:
        """The sorted indices of the points that lie in the box (6,), or on its faces."""
        reach = box[3:5] / 2 + _MARGIN
        low, high = _column(box[:2] - reach), _column(box[:2] + reach)
        strips = np.arange(low[0], high[0] + 1, dtype=np.int32)
        starts = self._keys.searchsorted(_key(strips, low[1]))
        ends = self._keys.searchsorted(_key(strips, high[1]), side="right")
        parts = [self._order[start:end] for start, end in zip(starts, ends, strict=True)]
        near = np.concatenate([self._order[:0], *parts]).astype(np.int64)
        return np.sort(near[points_in_box(self.points[near], box)])


def _column(places: np.ndarray) -> np.ndarray:
    return (np.nan_to_num(places).clip(-_REACH, _REACH) + _REACH).astype(np.int32)


def _key(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (x * (2 * _REACH + 1) + y).astype(np.int32)
