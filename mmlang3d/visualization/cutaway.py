"""Open a room to a viewer who looks down on it from outside. Lengths are metres."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from mmlang3d.geometry.floor import floor_height

_AZIMUTH, _ELEVATION = np.deg2rad(25), np.deg2rad(52)
RIGHT = np.array([np.cos(_AZIMUTH), np.sin(_AZIMUTH), 0])
TOWARDS_VIEWER = np.array([RIGHT[1], -RIGHT[0], np.tan(_ELEVATION)]) * np.cos(_ELEVATION)
UP = np.cross(TOWARDS_VIEWER, RIGHT)

_CELL = 0.1
_MOST_CELLS = 1000  # along a side
_WALL_STUB = 0.25  # this much of a near wall stays, to show the room's outline
_ABOVE_FURNITURE = 1.35
_HIGHEST_SHOWN = 2.3
# The bits of a cut: on a wall that a viewer at +x, -x, +y or -y must see past, or on the ceiling.
_SIDES = {(0, 1): 1, (0, -1): 2, (1, 1): 4, (1, -1): 8}
CEILING = 16


def is_shown(places: np.ndarray, room: np.ndarray) -> np.ndarray:
    """(N,) for ``places`` (N, 3): False on the ceiling and the near walls of the points
    ``room``."""
    near = sum(_SIDES[axis, int(np.sign(TOWARDS_VIEWER[axis]))] for axis in range(2))
    return (cuts_of(places, room) & (near | CEILING)) == 0


def cuts_of(places: np.ndarray, room: np.ndarray) -> np.ndarray:
    """(N,) uint8 for ``places`` (N, 3): the sides from which each hides the points ``room``."""
    floor = floor_height(room[:, 2])
    low, span = room[:, :2].min(0), np.ptp(room[:, :2], axis=0)
    cell = max(_CELL, span.max() / _MOST_CELLS)
    shape = (span / cell).astype(int) + 13  # with a border, for the filters

    def cells(points: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple((((points[:, :2] - low) / cell).astype(int) + 6).clip(0, shape - 1).T)

    def covered(points: np.ndarray) -> np.ndarray:
        grid = np.zeros(shape, dtype=bool)
        grid[cells(points)] = True
        return grid

    heights = room[:, 2] - floor
    plan = ndimage.binary_fill_holes(ndimage.binary_closing(covered(room), iterations=2))
    top = _HIGHEST_SHOWN
    for level in np.arange(_HIGHEST_SHOWN, 1.7, -0.1):  # a low ceiling covers much of the plan
        if (
            ndimage.binary_erosion(covered(room[np.abs(heights - level) < 0.1]), iterations=2).sum()
            > 0.08 * plan.sum()
        ):
            top = level - 0.12
    # A near wall is what stands tall, and hides more of the room than of the outside.
    is_tall = covered(room[(heights > _ABOVE_FURNITURE) & (heights < top)])
    sides = np.zeros(shape, dtype=np.uint8)
    for (axis, step), bit in _SIDES.items():
        behind = sum(np.roll(plan, step * n, axis).astype(int) for n in (4, 7, 10, 13))
        before = sum(np.roll(plan, -step * n, axis).astype(int) for n in (4, 7, 10, 13))
        across = np.ones((1, 3) if axis == 0 else (3, 1), dtype=bool)
        is_near = ndimage.binary_opening(is_tall & (behind > before + 1), across)
        sides[ndimage.binary_dilation(is_near)] |= bit
    above = places[:, 2] - floor
    return (sides[cells(places)] * (above > _WALL_STUB) + CEILING * (above >= top)).astype(np.uint8)
