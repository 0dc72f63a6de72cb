"""What every scan reader does with its arrays. Shapes: N points, F triangles."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from mmlang3d.structures import ScanObject, box_of_points
from mmlang3d.utils.errors import DataError

_NORMAL_NEIGHBORS = 16
_DIMMEST_16_BIT = 1023  # a brightest value between 255 and this is more likely a fault
_NORMAL_CELL = 0.04  # metres


def check_points(values: np.ndarray, path: Path) -> None:
    """Refuse an empty cloud, and name the first row of ``values`` (N, C) that is not finite."""
    if not len(values):
        raise DataError(f"{path}: holds no points")
    bad = np.flatnonzero(~np.isfinite(values).all(axis=1))
    if len(bad):
        raise DataError(
            f"{path}, vertex {bad[0]}: NaN or infinite value in {values[bad[0]].tolist()} "
            f"({len(bad)} such vertices in all)"
        )


def checked_alignment(values: object, place: str) -> np.ndarray:
    """16 numbers as a (4, 4) matrix, which must be a rigid motion."""
    try:
        matrix = np.array(values, dtype=np.float64).reshape(4, 4)
    except (ValueError, TypeError):
        raise DataError(f"{place}: the alignment must be 16 numbers") from None
    rotation = matrix[:3, :3]
    if not (
        np.isfinite(matrix).all()
        and np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-2)
        and np.allclose(matrix[3], [0, 0, 0, 1])
    ):
        raise DataError(f"{place}: the alignment is not a row-major rotation and shift")
    return matrix


def byte_colors(rgb: np.ndarray, path: object) -> np.ndarray:
    """(N, 3) uint8 from 0-255, from floats in 0-1, or from whole numbers of 16 bits."""
    if rgb.dtype == np.uint8 or not rgb.size:
        return rgb.astype(np.uint8, copy=False)
    low, high = rgb.min(), rgb.max()
    if low >= 0 and _DIMMEST_16_BIT < high <= 65535 and (rgb == np.rint(rgb)).all():
        return (rgb.astype(np.uint16) >> 8).astype(np.uint8)
    if not 0 <= low <= high <= 255:
        raise DataError(f"{path}: colours must lie in 0-255, 0-1 or 16 bits, found {low} to {high}")
    scale = 255 if rgb.dtype.kind == "f" and high <= 1 else 1
    return np.rint(rgb * scale).astype(np.uint8)


def aligned(points: np.ndarray, alignment: np.ndarray) -> np.ndarray:
    # einsum rather than a BLAS product, whose rounding can depend on the thread count
    turned = np.einsum("ij,nj->ni", alignment[:3, :3], points.astype(np.float64))
    return (turned + alignment[:3, 3]).astype(np.float32)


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


def boxed_object(
    object_id: int, label: str | None, nyu40id: int | None, points: np.ndarray
) -> ScanObject:
    """An object with the box of its ``points``, of which there may be none."""
    box = box_of_points(points) if len(points) else np.zeros(6)
    return ScanObject(object_id, label, nyu40id, box[:3], box[3:], has_box=bool(len(points)))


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
