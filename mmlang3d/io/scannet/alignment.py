"""ScanNet's matrix from a scan's raw frame to the aligned one."""

from __future__ import annotations

import numpy as np

from mmlang3d.utils.errors import DataError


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


def aligned(points: np.ndarray, alignment: np.ndarray) -> np.ndarray:
    # einsum rather than a BLAS product, whose rounding can depend on the thread count
    rotated = np.einsum("ij,nj->ni", alignment[:3, :3], points.astype(np.float64))
    return (rotated + alignment[:3, 3]).astype(np.float32)
