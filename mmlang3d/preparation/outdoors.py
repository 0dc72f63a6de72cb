"""Whether a scan is of open land, and not of a room. Works in any unit. Shapes: P facets."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from .facets import LEVEL, Facets, room_axes, shares_along

_FLAT = 0.1  # a neighbourhood's thickness over its reach
# All of these are shares of the surface.
_LEAST_GROUND = 0.15  # with less that is flat, noise hides what the scan is of
_LEAST_WALLS = 0.015  # even a close-up of furniture has more
_BY_CHANCE = 0.07  # of rough surfaces, about 0.044 face along any two axes
_LEAST_CANOPY, _FLAT_IN_CANOPY = 0.1, 0.05
_LEAST_TABLE_TOPS = 0.01
_TABLE_HEIGHT = 4  # sides of a facet, at least


def is_outdoors(facets: Facets) -> bool:
    """True for flat ground on which nothing flat stands, or above which there is only foliage."""
    axes, is_flat = room_axes(facets.normals), facets.roughness < _FLAT
    flat_shares = shares_along(facets.normals * is_flat[:, None], axes)
    order = np.argsort(flat_shares)
    across, vertical = order[:2], order[2]
    if flat_shares[vertical] < _LEAST_GROUND:
        return False
    places = facets.centers @ axes[order].T / facets.side
    # In a large building the facets are too coarse for any wall to be flat, but they face its way.
    facing = shares_along(facets.normals, axes)[across].sum()
    if flat_shares[across].sum() < _LEAST_WALLS and facing < _BY_CHANCE:
        is_level = is_flat & (np.abs(facets.normals @ axes[vertical]) > LEVEL)
        if _count_table_tops(places[is_level]) < _LEAST_TABLE_TOPS * len(places):
            return True
    rises = np.abs(places[:, 2] - np.median(places[is_flat, 2]))
    is_high = rises > 0.5 * np.percentile(rises, 99)
    return bool(is_high.mean() > _LEAST_CANOPY and is_flat[is_high].mean() < _FLAT_IN_CANOPY)


def _count_table_tops(places: np.ndarray) -> int:
    """How many level facets, at ``places`` (P, 3) in sides of a facet, lie steeply over others.

    A scan of a table and its chairs may have no wall, and drift may have bent its floor. The last
    axis is the vertical, and may point either way, so the floor is where most facets are.
    """
    heights = places[:, 2] - np.median(places[:, 2])
    pairs = KDTree(places[:, :2]).query_pairs(_TABLE_HEIGHT, output_type="ndarray")
    steps = pairs[np.ptp(heights[pairs], axis=1) > _TABLE_HEIGHT]
    tops = steps[np.arange(len(steps)), np.abs(heights[steps]).argmax(1)]
    return len(np.unique(tops))
