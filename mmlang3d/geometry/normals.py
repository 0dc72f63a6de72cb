"""Normals of meshes and of bare points. Shapes: N points, F triangles."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .boxes import box_of_points

_NORMAL_NEIGHBORS = 16
_NORMAL_VOXEL = 0.04  # metres


def lengths_of(vectors: np.ndarray) -> np.ndarray:
    """(N,) of the rows (N, C), in a third of the time that ``np.linalg.norm`` takes."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1; zero rows stay zero."""
    return vectors / np.maximum(lengths_of(vectors), 1e-20)[:, None]


def edge_products(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(F, 3) along each face's normal, and twice as long as its area."""
    # Whole columns are gathered and multiplied several times as fast as rows of three.
    a, b, c = np.ascontiguousarray(triangles.T, np.intp)
    edges = []
    for axis in np.ascontiguousarray(points.T):
        start = axis[a]
        edges.append((axis[b] - start, axis[c] - start))
    (ux, vx), (uy, vy), (uz, vz) = edges
    return np.array([uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx]).T


def vertex_normals(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(N, 3) float32: the normalised sum of the unit normals of each vertex's triangles (F, 3)."""
    of_faces = unit(edge_products(points.astype(np.float64, copy=False), triangles))
    corners = triangles.ravel().astype(np.intp, copy=False)
    sums = [np.bincount(corners, axis.repeat(3), len(points)) for axis in of_faces.T]
    return unit(np.stack(sums, axis=1)).astype(np.float32)


def estimated_normals(points: np.ndarray) -> np.ndarray:
    """(N, 3) float32 from local planes, facing where a scanner would be: mid-room, 1.5 m up.

    The planes go through the means of small voxels, because in a dense or clumped cloud a point's
    nearest neighbours span only the noise. ``points`` are in metres.
    """
    centers, voxel_of = voxel_means(points, _NORMAL_VOXEL)
    normals = local_planes(centers, centers, _NORMAL_NEIGHBORS).normals.astype(np.float32)
    scanner = np.array([*box_of_points(centers)[:2], centers[:, 2].min() + 1.5])
    normals[((scanner - centers) * normals).sum(axis=1) < 0] *= -1
    return normals[voxel_of]


def voxel_keys(points: np.ndarray, side: float) -> np.ndarray:
    """(N,) int64, equal for the points in one voxel of a grid."""
    voxels = np.floor(np.divide(points, side, dtype=np.float64).clip(-1e18, 1e18)).astype(np.int64)
    voxels = (voxels + 2**20) & (2**21 - 1)
    return voxels[:, 0] << 42 | voxels[:, 1] << 21 | voxels[:, 2]


def voxel_means(points: np.ndarray, side: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean (M, 3) of the points in each voxel of a grid, and each point's voxel (N,)."""
    voxel_of = np.unique(voxel_keys(points, side), return_inverse=True)[1]
    sums = np.stack([np.bincount(voxel_of, axis) for axis in points.T], axis=1)
    return sums / np.bincount(voxel_of)[:, None], voxel_of


class Planes(NamedTuple):
    """For each of N points, the plane through its nearest neighbours.

    Attributes:
        centers, normals: (N, 3). A normal may point either way.
        thickness: (N,), the neighbours' root mean square distance from the plane.
        reach: (N,), the distance to the farthest of them.
    """

    centers: np.ndarray
    normals: np.ndarray
    thickness: np.ndarray
    reach: np.ndarray


def local_planes(points: np.ndarray, support: np.ndarray, neighbors: int) -> Planes:
    """The planes at ``points`` (N, 3), each through this many of ``support`` (M, 3)."""
    from scipy.spatial import KDTree

    tree, count, pieces = KDTree(support, balanced_tree=False), min(neighbors, len(support)), []
    for start in range(0, len(points), 50_000):
        distances, rows = tree.query(points[start : start + 50_000], range(1, count + 1))
        near = support[rows]
        centers = np.einsum("nkd->nd", near) / count
        near -= centers[:, None]
        spreads, axes = np.linalg.eigh(near.transpose(0, 2, 1) @ near / count)
        # Copies, since a view would keep all of its array alive.
        normals, reach = axes[:, :, 0].copy(), distances[:, -1].copy()
        pieces.append((centers, normals, np.sqrt(spreads[:, 0].clip(0)), reach))
    return Planes(*map(np.concatenate, zip(*pieces, strict=True)))


def last_face_normals(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(N, 3) float32 as Vote2Cap-DETR computes them, and as its weights expect them.

    A vertex sums at most three faces: for each corner position, the last that has it there.
    """
    crossed = edge_products(points, triangles)
    of_faces = crossed / (np.linalg.norm(crossed, axis=1, keepdims=True) + 1e-8)
    padded = np.vstack([of_faces, np.zeros((1, 3), of_faces.dtype)])  # row -1 is for no face
    sums = np.zeros(points.shape, dtype=of_faces.dtype)
    for corner in triangles.T:
        last = np.full(len(points), -1)
        last[corner] = np.arange(len(corner))
        sums += padded.take(last, axis=0)
    return (sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-8)).astype(np.float32)
