"""The floors of a building of several storeys. Lengths are metres, and z is up.

Shapes: P facets.
"""

from __future__ import annotations

import numpy as np

from mmlang3d.geometry.normals import voxel_keys

from .facets import LEVEL

_LOWEST_STOREY = 2.1  # from floor to floor
_LAYER = 0.07  # half the thickness of a level surface, as it is scanned
_SMALLEST_FLOOR = 0.8  # square metres
_THICKEST_SLAB = 1.0  # from a ceiling to the floor above it
_THIN_SLAB = 0.38  # no furniture that covers a floor is as low


def find_floors(
    centers: np.ndarray, normals: np.ndarray, side: float, ground: float
) -> tuple[float, ...]:
    """The height of each floor from the ``ground`` upwards, or none if that is the only one.

    A floor is a wide level surface on which things stand. A ceiling has nothing on it, or else a
    gap and then a floor. ``centers`` and ``normals`` (P, 3) are of facets of this ``side``.
    """
    is_level = np.abs(normals[:, 2]) > LEVEL
    level, standing = centers[is_level], centers[~is_level]
    least = max(_SMALLEST_FLOOR / side**2, 0.15 * len(_layer(level, ground)))
    layers = [height for height, count in _layers(level[:, 2]) if count >= least]
    floors = [ground]
    for height in layers:
        if height < floors[-1] + _LOWEST_STOREY:
            continue
        above = [other for other in layers if height < other < height + _THICKEST_SLAB]
        is_ceiling = any(_is_slab(level, standing[:, 2], height, other) for other in above)
        if not is_ceiling and _bears_a_room(_layer(level, height), standing, height, side):
            floors.append(height)
    return tuple(floors) if len(floors) > 1 else ()


def _layer(level: np.ndarray, height: float) -> np.ndarray:
    return level[np.abs(level[:, 2] - height) < _LAYER]


def _layers(heights: np.ndarray) -> list[tuple[float, int]]:
    """The heights at which level facets gather, lowest first, each with their number."""
    heights, found = np.sort(heights), []
    while len(heights):
        stops = np.searchsorted(heights, heights + 2 * _LAYER)
        start = np.argmax(stops - np.arange(len(heights)))
        height = float(np.median(heights[start : stops[start]]))
        found.append((height, int(stops[start] - start)))
        heights = heights[np.abs(heights - height) > 2 * _LAYER]
    return sorted(found)


def _is_slab(level: np.ndarray, standing: np.ndarray, lower: float, upper: float) -> bool:
    """Whether two layers are a ceiling and the floor above, and not a floor and its tables."""
    gap = upper - lower
    if gap < _THIN_SLAB and len(_layer(level, upper)) > 0.3 * len(_layer(level, lower)):
        return True
    between, above = (np.abs(standing - z - gap / 2) < 0.3 * gap for z in (lower, upper))
    return bool(between.sum() < 0.4 * above.sum())


def _bears_a_room(floor: np.ndarray, standing: np.ndarray, height: float, side: float) -> bool:
    """Whether walls and furniture rise from this layer, and not only from one edge of it."""
    rise = standing[:, 2] - height
    voxel = max(0.4, 2 * side)
    plan = np.unique(voxel_keys(floor * (1, 1, 0), voxel))
    keys = voxel_keys(standing * (1, 1, 0), voxel)
    is_low, is_high = (rise > 0.15) & (rise < 0.8), (rise > 0.8) & (rise < 2)
    return bool(np.isin(plan, keys[is_low]).mean() > 0.12 and is_high.sum() > 0.1 * is_low.sum())
