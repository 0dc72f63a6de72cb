"""Which of a cloud's points belong to the room. Works in any unit. Shapes: N points, F faces."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmlang3d.geometry.normals import lengths_of
from mmlang3d.structures.cloud import Cloud
from mmlang3d.utils.errors import DataError

from .outliers import is_among_clumps, is_far_outlier, is_floater
from .surface import areas_of, points_by_area
from .thinning import even_sample, thinned

_MOST_POINTS = 4_000_000  # more are never kept, so they need not be searched for floaters
_SAMPLE = 40_000
_FARTHEST = 1e30  # beyond this a number is damage, and its square would overflow
_SLIVER = 0.002  # a face's area over the square of its longest edge


class Cleaned(NamedTuple):
    """Attributes:
    cloud: less ``origin`` (3,), and without the faces of the points that are left out.
    is_used: (N,), False for NaN, outliers. Those lie at the origin in ``cloud``.
    rows: the used points among which to choose those that the models read.
    surface: (M, 3), an even sample of the used points, or of the faces.
    """

    cloud: Cloud
    origin: np.ndarray
    is_used: np.ndarray
    rows: np.ndarray
    surface: np.ndarray


def cleaned(cloud: Cloud, path: Path) -> Cleaned:
    """``path`` names the scan in messages."""
    is_used = (np.abs(cloud.points) < _FARTHEST).all(axis=1)
    rows = thinned(np.flatnonzero(is_used), _MOST_POINTS)
    if not len(rows):
        raise DataError(f"{path}: holds no points, or only NaN")
    origin = np.median(cloud.points[rows[:: 1 + len(rows) // 10_000]], axis=0).astype(float)
    cloud = _only(replace(cloud, points=cloud.points - origin), is_used)

    # A mesh's vertices are as sparse as its maker liked, so its faces stand for it.
    is_loose = np.ones(len(is_used), dtype=bool)
    is_loose[cloud.triangles] = False
    if is_loose[rows].mean() > 0.002:
        is_used[rows[is_floater(cloud.points[rows]) & is_loose[rows]]] = False
        rows = rows[is_used[rows]]
    areas = _areas_without_slivers(cloud)
    if is_loose[rows].mean() < 0.5 and areas.any():
        surface = points_by_area(cloud, areas, _SAMPLE)
    else:
        surface = even_sample(cloud.points[rows], _SAMPLE)

    for is_outside in (is_far_outlier, is_among_clumps):
        of_surface, of_cloud = np.split(
            is_outside(np.concatenate([surface, cloud.points]), surface), [len(surface)]
        )
        if (is_used & ~of_cloud).any():
            is_used &= ~of_cloud
            surface = surface[~of_surface]
    return Cleaned(_only(cloud, is_used), origin, is_used, rows[is_used[rows]], surface)


def _only(cloud: Cloud, is_used: np.ndarray) -> Cloud:
    if is_used.all():
        return cloud
    cloud = replace(cloud, points=np.where(is_used[:, None], cloud.points, 0))
    return cloud.with_faces(is_used[cloud.triangles].all(axis=1))


def _areas_without_slivers(mesh: Cloud) -> np.ndarray:
    """(F,). An outlier draws its faces out into slivers, which may outweigh the whole room."""
    areas = areas_of(mesh)
    large = np.flatnonzero(areas > 1e-5 * areas.sum())
    a, b, c = mesh.points.take(mesh.triangles[large].T, axis=0)
    longest = np.max([lengths_of(edge) for edge in (a - b, b - c, c - a)], axis=0) ** 2
    areas[large[areas[large] < _SLIVER * longest]] = 0
    return areas
