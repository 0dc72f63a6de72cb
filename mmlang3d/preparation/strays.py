"""Points that lie far from a scan: reflections, sky, or a row of zeros. Works in any unit."""

from __future__ import annotations

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

_SAMPLE = 20_000
_FEWEST_POINTS = 30  # with fewer, there is no telling
_SMALLEST_PART = 0.02  # of the points; a smaller island is not a room


def is_stray(points: np.ndarray) -> np.ndarray:
    """(N,) for finite ``points`` (N, 3): True well outside the box about the scan's main parts."""
    sample = points[:: 1 + len(points) // _SAMPLE].astype(np.float64)
    extent = np.ptp(np.percentile(sample, [10, 90], axis=0), axis=0).max()
    if len(sample) < _FEWEST_POINTS or not 0 < extent < 1e12:
        return np.zeros(len(points), dtype=bool)
    middle = np.median(sample, axis=0)
    sample = (sample - middle).clip(-1e6 * extent, 1e6 * extent)
    spacing = np.median(KDTree(sample).query(sample[::4], [2])[0])
    cells, cell_of = np.unique(
        np.floor(sample / max(extent / 25, 2.5 * spacing)), axis=0, return_inverse=True
    )
    pairs = KDTree(cells).query_pairs(1.8, output_type="ndarray")
    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(cells),) * 2)
    part_of = connected_components(graph, directed=False)[1][cell_of.ravel()]
    sizes = np.bincount(part_of)
    main = sample[sizes[part_of] >= min(sizes.max(), max(5, _SMALLEST_PART * len(sample)))]
    if len(main) < 0.7 * len(sample):  # too scattered to have an outside
        return np.zeros(len(points), dtype=bool)

    # Along the scan's own axes, so that the answer is the same in any frame.
    axes = np.linalg.eigh(np.cov(main.T))[1]
    low, high = (main @ axes).min(0), (main @ axes).max(0)
    margin = max(0.3 * (high - low).min(), 0.02 * (high - low).max(), 5 * spacing)
    along = (points - middle) @ axes
    return ~((along > low - margin) & (along < high + margin)).all(axis=1)
