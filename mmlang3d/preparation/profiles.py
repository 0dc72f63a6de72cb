"""How a scan's surfaces are spread over the height, for each way that may be up.

Everything is measured as a share of the scan's height, so it holds in any unit.
Shapes: P facets, D directions, G levels of a profile, C kinds of surface.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .facets import LEVEL, UPRIGHT_WITHIN, Facets, pieces_of

STEP = 1.04  # between one level of a profile and the next
LEVELS = np.arange(-125, 4)  # in steps from the scan's top
STANCES = 12  # the first kinds, of which each facet has exactly one
_KINDS = 22
_LEAST_LEAN = np.array([0.08, 0.2, 0.35, 0.35])  # at an edge: level, slanted, upright, wall
_SLENDER = (0.5, 1.1, 2.2)  # a level piece's width over its height: shelves, seats, tables, beds


class Profiles(NamedTuple):
    """Attributes:
    counts: (D, G, C), of the facets of each kind below each level.
    lengths: (D, 4), logarithms of the plan's two sides, the root of its area, and a facet's side.
    heights: (D,), from floor to top, in the scan's unit.
    """

    counts: np.ndarray
    lengths: np.ndarray
    heights: np.ndarray


def directions_of(axes: np.ndarray) -> np.ndarray:
    """(6, 3): each of the ``axes`` (3, 3), and then its opposite."""
    return np.stack([axes, -axes], axis=1).reshape(6, 3)


def profiles_of(facets: Facets, axes: np.ndarray) -> Profiles:
    """For each of ``directions_of(axes)``."""
    places = facets.centers @ axes.T / facets.side
    places -= places.mean(0)
    slopes, leans = np.abs(facets.normals @ axes.T), facets.leans @ axes.T
    bounds = np.percentile(places, [0.5, 99.5], axis=0)
    rows = []
    for axis in range(3):
        order = [axis - 2, axis - 1, axis]
        view = _View(places[:, order], bounds[:, order], slopes[:, axis])
        rows += [view.profile(sign, leans[:, axis]) for sign in (1, -1)]
    counts, lengths, heights = map(np.array, zip(*rows, strict=True))
    return Profiles(counts.astype(np.float32), lengths.astype(np.float32), heights * facets.side)


class _View:
    """What holds whether the third coordinate of ``places`` (P, 3) points up or down.

    Lengths are sides of a facet. ``bounds`` (2, 3) enclose nearly all of the places, and
    ``slopes`` (P,) are the normals' components along the vertical.
    """

    def __init__(self, places: np.ndarray, bounds: np.ndarray, slopes: np.ndarray) -> None:
        self.z, self.ends = places[:, 2], bounds[:, 2]
        self.sides = np.maximum(bounds[1, :2] - bounds[0, :2], 1)
        x, y = (2 * places[:, :2] / self.sides).clip(-1.5, 1.5).T
        self.terms = np.stack([np.ones(len(x)), x, y, x * x, x * y, y * y], axis=1)

        columns = np.floor(places[:, :2] / 1.5).astype(np.int64) @ (2**31, 1)
        order = np.lexsort((self.z, columns))
        firsts = np.flatnonzero(np.r_[True, np.diff(columns[order]) != 0])
        self.column_ends = order[firsts], order[firsts - 1]
        column_of = np.searchsorted(columns[order[firsts]], columns)

        # A wall's columns are about as full of upright facets as any are.
        is_upright = slopes < UPRIGHT_WITHIN
        fullness = np.bincount(column_of, is_upright)[column_of] * is_upright
        is_wall = fullness > 0.6 * np.sort(fullness)[int(0.95 * len(fullness))]
        self.stances = (slopes < LEVEL).astype(int) + is_upright + is_wall
        self.level = np.flatnonzero(self.stances == 0)
        self.widths = _widths_of_pieces(places[self.level])

    def profile(self, sign: int, leans: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """One row of each field of ``Profiles``. ``sign`` is -1 if the coordinate points down."""
        heights = self._above_floor(sign * self.z, *(sign * self.ends)[::sign])
        top = max(np.partition(heights, rank := int(0.995 * len(heights)))[rank], 1)
        slots, level = _slots(heights / top), self.level
        margin = _LEAST_LEAN[self.stances]
        edges = (sign * leans > -margin).astype(int) + (sign * leans > margin)
        lowest, highest = self.column_ends[::sign]
        slender = np.searchsorted(_SLENDER, self.widths.mean(1) / heights[level].clip(0.1))
        is_furniture = (heights[level] > 1) & (heights[level] < 0.85 * top)
        tally = [
            slots + 3 * self.stances + edges,
            slots[lowest] + 12 + (self.stances[lowest] > 0),
            slots[highest] + 14 + (self.stances[highest] > 0),
            slots[level] + 16 + slender,
            # The last two kinds are spread by the widths of table tops and seats, not by heights.
            (_slots(self.widths[is_furniture] / top) + np.array([20, 21])).ravel(),
        ]
        counts = np.bincount(np.concatenate(tally), minlength=len(LEVELS) * _KINDS)
        lengths = np.array([*np.sort(self.sides), np.sqrt(len(lowest)), 1])
        return counts.reshape(-1, _KINDS).cumsum(0), np.log(lengths / top), top

    def _above_floor(self, z: np.ndarray, bottom: float, top: float) -> np.ndarray:
        """The floor is the lowest full layer of level facets, or else the scan's ``bottom``.

        It is followed as it bends, since a scanner's drift bows a floor by more than tells a
        table from a counter.
        """
        level, terms = z[self.level], self.terms[self.level]
        near = np.sort(level[level < bottom + min(0.2 * (top - bottom), 3)])
        if len(near) < 10:
            return z - bottom
        sizes = np.searchsorted(near, near + 0.5) - np.arange(len(near))
        start = near[np.argmax(sizes >= 0.7 * sizes.max())] + 0.25
        bend = np.zeros(6)
        for _ in range(3):
            is_floor = np.abs(level - start - terms @ bend) < 0.6
            on_floor, stiffness = terms[is_floor], np.diag([0.01, 2, 2, 2, 2, 2])
            rises = on_floor.T @ (level[is_floor] - start)
            bend = np.linalg.solve(on_floor.T @ on_floor + stiffness, rises)
        return z - start - self.terms @ bend


def _slots(shares: np.ndarray) -> np.ndarray:
    """Where the first kind lies in a flat profile, for these ``shares`` of the scan's height."""
    levels = np.ceil(np.log(shares.clip(1e-9)) / np.log(STEP)).clip(LEVELS[0], LEVELS[-1])
    return (levels.astype(int) - LEVELS[0]) * _KINDS


def _widths_of_pieces(level: np.ndarray) -> np.ndarray:
    """(P, 2): the lesser and the greater width of the piece that each level facet (P, 3) is in."""
    if not len(level):
        return np.zeros((0, 2))
    piece_of = pieces_of(level * (1, 1, 3.5), 1.6)
    sizes = np.bincount(piece_of)
    x, y = (values - (np.bincount(piece_of, values) / sizes)[piece_of] for values in level.T[:2])
    xx, xy, yy = (np.bincount(piece_of, values) / sizes for values in (x * x, x * y, y * y))
    variances = (xx + yy)[:, None] / 2 + np.outer(np.hypot((xx - yy) / 2, xy), (-1, 1))
    return np.sqrt(12 * variances.clip(0) + 1)[piece_of]
