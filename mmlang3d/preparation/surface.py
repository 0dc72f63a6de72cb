"""Points and normals on a mesh's faces. Lengths are metres. Shapes: N vertices, S samples."""

from __future__ import annotations

import numpy as np

from mmlang3d.geometry.normals import (
    edge_products,
    estimated_normals,
    lengths_of,
    unit,
    vertex_normals,
)
from mmlang3d.structures.cloud import Cloud, join_clouds

_LARGE_FACE = 0.02  # square metres
_MOST_SAMPLES = 2_000_000


def is_coarse(mesh: Cloud) -> bool:
    """Whether its vertices alone would miss much of its surface, or of its textures."""
    if mesh.textures is not None:
        return True
    areas = areas_of(mesh)
    return bool(areas[areas > _LARGE_FACE].sum() > 0.25 * areas.sum())


def with_points_on_faces(mesh: Cloud, kept: np.ndarray, per_square_metre: float) -> Cloud:
    """The vertices ``kept``, and after them enough points on large faces to reach this density."""
    colors = None if mesh.colors is None else mesh.colors[kept]
    vertices = Cloud(
        mesh.points[kept], colors, None if mesh.normals is None else mesh.normals[kept]
    )
    if not per_square_metre:
        return vertices
    vertices_per_face = 0.5 * len(kept) / len(mesh.points)
    totals = np.cumsum((per_square_metre * areas_of(mesh) - vertices_per_face).clip(min=0))
    count = int(min(totals.max(initial=0), _MOST_SAMPLES))
    if not count:
        return vertices
    faces, weights = _places(totals, count)
    colors = None if colors is None else mesh.colors_at(faces, weights)
    normals = unit(edge_products(mesh.points, mesh.triangles.take(faces, axis=0)))
    return join_clouds([vertices, Cloud(mesh.points_at(faces, weights), colors, normals)])


def points_by_area(mesh: Cloud, areas: np.ndarray, count: int) -> np.ndarray:
    """(count, 3), spread over the faces in proportion to their ``areas`` (F,), in any unit."""
    return mesh.points_at(*_places(np.cumsum(areas), count))


def _places(totals: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Faces (S,) and barycentric weights (S, 3), from the running ``totals`` of their shares."""
    faces = np.searchsorted(totals, (np.arange(count) + 0.5) * totals[-1] / count)
    return faces, np.random.default_rng(0).dirichlet(np.ones(3), count)


def normals_of(cloud: Cloud, kept: np.ndarray) -> np.ndarray:
    """(N, 3), filled at ``kept``: from the faces as in training, or the file's own, or
    estimated."""
    normals = np.zeros(cloud.points.shape, dtype=np.float32)
    if len(cloud.triangles):
        is_kept = np.zeros(len(cloud.points), dtype=bool)
        is_kept[kept] = True
        normals = vertex_normals(
            cloud.points, cloud.triangles[is_kept[cloud.triangles].any(axis=1)]
        )
    elif cloud.normals is not None:
        normals[kept] = unit(cloud.normals[kept])
    missing = ~normals[kept].any(axis=1)
    if missing.mean() > 0.05:  # a mesh has a few loose vertices, and so has the training data
        normals[kept[missing]] = estimated_normals(cloud.points[kept])[missing]
    return normals


def areas_of(mesh: Cloud) -> np.ndarray:
    """(F,), in pieces, since a scan may have ten million faces."""
    pieces = np.array_split(mesh.triangles, 1 + len(mesh.triangles) // 200_000)
    return np.concatenate([lengths_of(edge_products(mesh.points, p)) / 2 for p in pieces])
