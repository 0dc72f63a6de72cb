"""Fewer points, and spread more evenly. Every choice is seeded. Shapes: N points."""

from __future__ import annotations

import numpy as np

from mmlang3d.geometry.normals import voxel_keys

from .facets import side_for

_CROWDED = 6  # times the points of a usual voxel
_LEAST_SURPLUS = 0.4  # of the points; a scan with less in crowded voxels is even enough
_TRIAL_POINTS, _TRIAL_VOXELS = 20_000, 1500


def thinned(rows: np.ndarray, count: int) -> np.ndarray:
    """At most ``count`` of the ``rows``, in their order."""
    if len(rows) <= count:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), count, replace=False))]


def voxel_counts(points: np.ndarray, side: float) -> tuple[np.ndarray, np.ndarray]:
    """How many points each occupied voxel of a grid holds, and each point's voxel (N,)."""
    _, voxel_of, counts = np.unique(
        voxel_keys(points, side), return_inverse=True, return_counts=True
    )
    return counts, voxel_of


def uncrowded(points: np.ndarray, side: float, least: int = 0) -> np.ndarray:
    """The rows that are left once the spots where a scanner lingered are thinned.

    A voxel of this ``side`` keeps a few times what a usual one holds, and at least ``least``.
    """
    counts, voxel_of = voxel_counts(points, side)
    most = max(_CROWDED * np.median(counts), least)
    if (counts - most).clip(0).sum() < _LEAST_SURPLUS * len(points):
        return np.arange(len(points))
    return np.flatnonzero(np.random.default_rng(0).random(len(points)) * counts[voxel_of] < most)


def even_sample(points: np.ndarray, count: int) -> np.ndarray:
    """At most ``count`` of the ``points`` (N, 3), in any unit, from all over the scan."""
    trial = thinned(points, _TRIAL_POINTS)
    side = side_for(trial, min(_TRIAL_VOXELS, len(trial) / 4))
    if len(uncrowded(trial, side)) < len(trial):
        points = points[uncrowded(points, side)]
    return thinned(points, count)
