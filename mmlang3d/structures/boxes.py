"""Boxes from and to points."""

import numpy as np

# The corner order of the ScanRefer and Scan2Cap benchmarks.
_CORNER_SIGNS = np.array(
    [(x, y, z) for z in (1, -1) for x, y in ((1, 1), (1, -1), (-1, -1), (-1, 1))]
)


def box_of_points(points: np.ndarray) -> np.ndarray:
    """The tightest boxes (..., 6) around points (..., N, 3), in float64."""
    low, high = points.min(-2).astype(np.float64), points.max(-2).astype(np.float64)
    return np.concatenate([(low + high) / 2, high - low], axis=-1)


def box_corners(boxes: np.ndarray) -> np.ndarray:
    """(..., 6) to (..., 8, 3)."""
    return boxes[..., None, :3] + _CORNER_SIGNS * boxes[..., None, 3:6] / 2
