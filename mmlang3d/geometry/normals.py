"""Normals of meshes and of bare points. Shapes: N points, F triangles."""

from __future__ import annotations

import numpy as np

from .boxes import box_of_points

_NORMAL_NEIGHBORS = 16
_NORMAL_CELL = 0.04  # metres


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1; zero rows stay zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-20)


def vertex_normals(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(N, 3) float32: the normalised sum of the unit normals of each vertex's triangles (F, 3)."""
    a, b, c = points.astype(np.float64)[triangles.T]
    per_corner = np.repeat(unit(np.cross(b - a, c - a)), 3, axis=0)
    sums = [np.bincount(triangles.ravel(), axis, len(points)) for axis in per_corner.T]
    return unit(np.stack(sums, axis=1)).astype(np.float32)


def estimated_normals(points: np.ndarray) -> np.ndarray:
    """(N, 3) float32 from local planes, facing where a scanner would be: mid-room, 1.5 m up.

    The planes go through the means of small cells, because in a dense or clumped cloud a point's
    nearest neighbours span only the noise. ``points`` are in metres.
    """
    centers, cell_of = cell_means(points, _NORMAL_CELL)
    normals = plane_normals(centers, _NORMAL_NEIGHBORS)
    scanner = np.array([*box_of_points(centers)[:2], centers[:, 2].min() + 1.5])
    normals[((scanner - centers) * normals).sum(axis=1) < 0] *= -1
    return normals[cell_of]


def cell_means(points: np.ndarray, side: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean (M, 3) of the points in each cell of a grid, and each point's cell (N,)."""
    cells = np.floor(points.astype(np.float64) / side).astype(np.int64)
    keys = (cells - cells.min(0)) % 2**21 @ (2**42, 2**21, 1)
    cell_of = np.unique(keys, return_inverse=True)[1]
    sums = np.stack([np.bincount(cell_of, axis) for axis in points.T], axis=1)
    return sums / np.bincount(cell_of)[:, None], cell_of


def plane_normals(points: np.ndarray, neighbors: int) -> np.ndarray:
    """(N, 3) float32, of the plane through each point's nearest ``neighbors``; either way round."""
    from scipy.spatial import KDTree

    tree, normals = KDTree(points), np.empty_like(points, dtype=np.float32)
    count = min(neighbors, len(points))
    for start in range(0, len(points), 50_000):
        part = slice(start, start + 50_000)
        near = points[tree.query(points[part], count)[1].reshape(-1, count)]
        near -= near.mean(axis=1, keepdims=True)
        normals[part] = np.linalg.eigh(near.transpose(0, 2, 1) @ near)[1][:, :, 0]
    return normals


def last_face_normals(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(N, 3) float32 as Vote2Cap-DETR computes them, and as its weights expect them.

    A vertex sums at most three faces: for each corner position, the last that has it there.
    """
    a, b, c = points[triangles.T]
    crossed = np.cross(b - a, c - a)
    of_faces = crossed / (np.linalg.norm(crossed, axis=1, keepdims=True) + 1e-8)
    sums = np.zeros(points.shape, dtype=of_faces.dtype)
    for corner in triangles.T:
        sums[corner] += of_faces
    return (sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-8)).astype(np.float32)
