"""A scan as pieces of like area, and the directions in which they face. Works in any unit.

Shapes: N points, P facets.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from mmlang3d.geometry.normals import local_planes, unit, voxel_keys, voxel_means

_ROOM_FACETS, _MOST_FACETS = 3000, 15_000  # for one room, and for a whole floor of them
_LAYERS = 14  # of facets, at least, across a scan's thinnest side
_POINTS_PER_FACET = 2  # at least, on average
_PARALLEL = np.cos(np.deg2rad(12))
LEVEL, UPRIGHT_WITHIN = 0.93, 0.25  # bounds on a normal's component along the vertical


@dataclass(frozen=True, eq=False)
class Facets:
    """Attributes:
    centers, normals: (P, 3). A normal may point either way.
    leans: (P, 3), from each centre to the mean of its neighbours, in sides. It is zero amid a
        flat surface, and points inwards at an edge.
    roughness: (P,), the thickness of each one's neighbourhood over its reach.
    side: of the grid that the facets were cut by.
    """

    centers: np.ndarray
    normals: np.ndarray
    leans: np.ndarray
    roughness: np.ndarray
    side: float

    @classmethod
    def of(cls, points: np.ndarray) -> Facets:
        """``points`` (N, 3) have no outliers, and are not all in one place."""
        most = max(len(points) / _POINTS_PER_FACET, min(len(points) * 0.8, 500))
        side = side_for(points, min(_ROOM_FACETS, most))
        centers = voxel_means(points, side)[0]
        finest = side * np.sqrt(len(centers) / min(_MOST_FACETS, most))
        finer = max(spread_of(centers)[0] / _LAYERS, finest)
        if finer < 0.85 * side:
            side, centers = finer, voxel_means(points, finer)[0]
        planes = local_planes(centers, centers, 9)
        roughness = planes.thickness / planes.reach.clip(1e-9 * side)
        return cls(centers, planes.normals, (planes.centers - centers) / side, roughness, side)


def side_for(points: np.ndarray, count: float) -> float:
    """The side of a grid in which ``points`` (N, 3) occupy about ``count`` voxels, if they can."""
    side = 2 * np.ptp(points[:: 1 + len(points) // 2000], axis=0).max() / np.sqrt(count) or 1.0
    for _ in range(12):
        excess = len(np.unique(voxel_keys(points, side))) / count
        side *= np.sqrt(excess)
        if 0.75 < excess < 1.33:
            break
    return float(side)


def pieces_of(places: np.ndarray, reach: float) -> np.ndarray:
    """(P,): the piece that each of the ``places`` (P, 3) is in, if those within ``reach`` join."""
    pairs = KDTree(places, balanced_tree=False).query_pairs(reach, output_type="ndarray")
    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(places),) * 2)
    return connected_components(graph, directed=False)[1]


def spread_of(points: np.ndarray) -> np.ndarray:
    """The extent (3,) along the scan's own axes, least first."""
    centered = points - points.mean(0)
    axes = np.linalg.eigh(centered.T @ centered)[1]
    return np.sort(np.ptp(np.percentile(centered @ axes, [1, 99], axis=0), axis=0))


def room_axes(normals: np.ndarray) -> np.ndarray:
    """Three rows (3, 3) at right angles, along which most surfaces face."""
    candidates, voters = normals[:: 1 + len(normals) // 200], normals[:: 1 + len(normals) // 3000]
    support = (np.abs(candidates @ voters.T) > _PARALLEL).sum(1)
    first = refined(normals, candidates[support.argmax()])
    second = unit(np.cross(first, np.eye(3)[np.abs(first).argmin()])[None])[0]
    axes = np.stack([second, np.cross(first, second), first])
    return Rotation.from_euler("z", -wall_angle(normals @ axes.T)).as_matrix() @ axes


def shares_along(normals: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """(3,): the share of the surfaces that faces along each of the ``axes``."""
    return (np.abs(normals @ axes.T) > _PARALLEL).mean(0)


def wall_angle(normals: np.ndarray) -> float:
    """Radians about z. Walls at right angles agree once their directions are taken four times."""
    votes = (normals[:, 0] + 1j * normals[:, 1]) ** 4
    counts = np.histogram(np.angle(votes), 36, (-np.pi, np.pi), weights=np.abs(votes))[0]
    counts = 2 * counts + np.roll(counts, 1) + np.roll(counts, -1)
    mode = np.exp(1j * np.pi * ((counts.argmax() + 0.5) / 18 - 1))
    for _ in range(3):  # the mean near the mode, which furniture at an angle does not pull
        mode = votes[np.abs(np.angle(votes * np.conj(mode))) < 0.5].sum()
    return float(np.angle(mode) / 4)


def refined(normals: np.ndarray, direction: np.ndarray, average: Callable = np.mean) -> np.ndarray:
    """The ``average`` (3,) of the normals that are about parallel to ``direction``."""
    for _ in range(3):
        cosines = normals @ direction
        near = np.abs(cosines) > _PARALLEL
        if near.any():
            direction = unit(average(np.sign(cosines[near, None]) * normals[near], axis=0)[None])[0]
    return direction
