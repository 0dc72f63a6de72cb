"""Points that are no part of a scan's surfaces. Works in any unit. Shapes: N points.

Floaters are scattered through the air, as photogrammetry and splats leave them, singly or in
clumps. Far outliers lie far outside, alone or in islands: reflections, sky, or a row of zeros.
"""

from __future__ import annotations

import numpy as np

from mmlang3d.geometry.normals import local_planes, voxel_means

from .facets import pieces_of, room_axes, side_for
from .thinning import thinned, voxel_counts

_PROBES, _NEIGHBORS = 5000, 16
_FLAT = 0.17  # a neighbourhood's thickness over its reach; points in the air have about 0.33
_RUN = 50  # neighbourhoods of like reach, which are judged together
_FEWEST_FLOATERS = 0.002  # of the points
_FEWEST_POINTS = 30  # with fewer, there is no telling
_VOXELS = 1500
_SMALLEST_PART = 0.02  # of the voxels; a smaller island is not a room
_FINE_VOXELS, _LARGEST_CLUMP = 3000, 0.015  # the latter is a share of the voxels
_ROUND = 0.4  # a clump's thickness over its length; a scrap of a real surface is flatter
_FEWEST_CLUMPS = 5


def is_floater(points: np.ndarray) -> np.ndarray:
    """(N,) for finite ``points`` (N, 3): True where they lie more sparsely than on any surface.

    Sparseness alone is no proof, since a lidar's far walls are sparse, and so is a whole room
    beside the spot where its scanner lingered. So the suspects are searched for surfaces again.
    """
    suspects = np.arange(len(points))
    for _ in range(4):
        area = _area_per_point(points[suspects])
        if area is None:
            break
        suspects = suspects[_is_sparser(points[suspects], area)] if area else suspects[:0]
    is_suspect = np.zeros(len(points), dtype=bool)
    is_suspect[suspects] = len(suspects) < len(points)
    return is_suspect


def _area_per_point(points: np.ndarray) -> float | None:
    """On the sparsest surface. None if there is no surface, and 0 if there is nothing sparser."""
    if len(points) < 4 * _RUN:
        return None
    probes = thinned(points, _PROBES)
    planes = local_planes(probes, probes, _NEIGHBORS)
    offsets = np.abs(((probes - planes.centers) * planes.normals).sum(1))
    # A lone point far from a clump makes a line with it, which is flat but has no point midway.
    is_amid = np.linalg.norm(probes - planes.centers, axis=1) < 0.5 * planes.reach
    is_flat = is_amid & (np.maximum(planes.thickness, offsets / 2) < _FLAT * planes.reach)
    order = np.argsort(-planes.reach)
    runs = np.flatnonzero(np.convolve(is_flat[order], np.ones(_RUN), "valid") >= 0.3 * _RUN)
    if not len(runs):
        return None
    run = order[runs[0] : runs[0] + _RUN]
    reach = np.median(planes.reach[run[is_flat[run]]])
    if np.mean(planes.reach > 2 * reach) < _FEWEST_FLOATERS:
        return 0.0
    return float(np.pi * reach**2 / _NEIGHBORS * len(probes) / len(points))


def _is_sparser(points: np.ndarray, area_per_point: float) -> np.ndarray:
    """(N,): True where a voxel holds far fewer points than such a surface would put in it."""
    # Voxels stay wider than a dense scan's noise is thick.
    expected = max(6, len(points) / 25_000)
    side = np.sqrt(expected * area_per_point)
    is_sparse = np.ones(len(points), dtype=bool)
    for shift in (0, 1 / 3, 2 / 3):  # any one grid cuts corners off a surface
        counts, voxel_of = voxel_counts(points + shift * side, side)
        is_sparse &= counts[voxel_of] < 0.6 * expected
    return is_sparse


def is_far_outlier(points: np.ndarray, surface: np.ndarray) -> np.ndarray:
    """(N,): True for those of ``points`` (N, 3) that are well outside the box about the main parts
    of ``surface``, which is an even sample (M, 3) of the scan."""
    none = np.zeros(len(points), dtype=bool)
    if len(surface) < _FEWEST_POINTS:
        return none
    side = side_for(surface, min(_VOXELS, len(surface) / 3))
    voxels = voxel_means(surface, side)[0]
    part_of = pieces_of(voxels, 2.5 * side)
    sizes = np.bincount(part_of)
    main = voxels[sizes[part_of] >= min(sizes.max(), max(5, _SMALLEST_PART * len(voxels)))]
    if len(main) < max(0.5 * len(voxels), 4):  # too scattered to have an outside
        return none

    # Along the scan's own axes, so that the answer is the same in any frame.
    axes = np.linalg.eigh(np.cov(main.T))[1]
    low, high = (main @ axes).min(0), (main @ axes).max(0)
    margin = max(0.3 * (high - low).min(), 0.02 * (high - low).max(), 2 * side)
    along = points @ axes
    return ~((along > low - margin) & (along < high + margin)).all(axis=1)


def is_among_clumps(points: np.ndarray, surface: np.ndarray) -> np.ndarray:
    """(N,): True for all that is outside the room's flat surfaces, if clumps float out there.

    Inside the room a clump may be a lamp or a plant. The arguments are those of ``is_far_outlier``.
    """
    none = np.zeros(len(points), dtype=bool)
    if len(surface) < _FINE_VOXELS:
        return none
    side = side_for(surface, min(_FINE_VOXELS, len(surface) / 4))
    voxels, voxel_of = voxel_means(surface, side)
    part_of = pieces_of(voxels, 1.4 * side)
    is_small = np.bincount(part_of) < _LARGEST_CLUMP * len(voxels)
    islands = (surface[part_of[voxel_of] == part] for part in np.flatnonzero(is_small)[:200])
    clumps = [island.mean(0) for island in islands if _is_round(island)]
    main = voxels[~is_small[part_of]]
    if len(clumps) < _FEWEST_CLUMPS or len(main) < 0.3 * len(voxels):
        return none
    planes = local_planes(main, main, _NEIGHBORS)
    is_flat = planes.thickness < 0.6 * _FLAT * planes.reach
    if is_flat.mean() < 0.1:
        return none
    axes = room_axes(planes.normals[is_flat]).T
    low, high = np.percentile(main[is_flat] @ axes, [0.2, 99.8], axis=0)

    def is_outside(places: np.ndarray) -> np.ndarray:
        along = places @ axes
        return ((along < low - side) | (along > high + side)).any(axis=1)

    return is_outside(points) if is_outside(np.array(clumps)).sum() >= _FEWEST_CLUMPS else none


def _is_round(island: np.ndarray) -> bool:
    if len(island) < 12:
        return False
    variances = np.linalg.eigvalsh(np.cov(island.T))
    return bool(variances[0] > _ROUND**2 * variances[2])
