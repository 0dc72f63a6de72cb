"""Axis-aligned boxes as NumPy arrays. ``ops.boxes`` is for tensors."""

import numpy as np
from numpy.typing import ArrayLike

_BOX_SLACK = 1e-4  # metres; stored boxes are rounded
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


def points_in_box(points: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The indices of the ``points`` (N, 3) that lie in the box (6,), or on its faces."""
    low = box[:3] - box[3:] / 2 - _BOX_SLACK
    high = box[:3] + box[3:] / 2 + _BOX_SLACK
    slab = np.flatnonzero((points[:, 0] >= low[0]) & (points[:, 0] <= high[0]))
    near = points[slab]
    return slab[((near >= low) & (near <= high)).all(1)]


def distinct_boxes(boxes: np.ndarray, max_iou: float) -> list[int]:
    """The rows of ``boxes`` (K, 6), best first, that no better one of those overlaps by more.

    Its time and memory follow the boxes that are kept, so it suits thousands of like ones.
    """
    centers, sizes = np.split(np.ascontiguousarray(boxes.T), 2)
    low, high, volumes = centers - sizes / 2, centers + sizes / 2, sizes.prod(0)
    is_free, kept = np.ones(len(boxes), bool), []
    for row in range(len(boxes)):
        if is_free[row]:
            kept.append(row)
            sides = np.minimum(high, high[:, [row]]) - np.maximum(low, low[:, [row]])
            shared = np.maximum(sides, 0).prod(0)
            is_free &= shared <= max_iou * (volumes + volumes[row] - shared)
    return kept


def pair_iou(a: ArrayLike, b: ArrayLike) -> float:
    """The intersection over union of two boxes (6,)."""
    return float(iou_matrix(a, b)[0, 0])


def iou_matrix(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The intersection over union (P, G) of boxes (P, 6) and (G, 6), in float64."""
    a = np.asarray(first, dtype=np.float64).reshape(-1, 1, 6)
    b = np.asarray(second, dtype=np.float64).reshape(1, -1, 6)
    low = np.maximum(a[..., :3] - a[..., 3:] / 2, b[..., :3] - b[..., 3:] / 2)
    high = np.minimum(a[..., :3] + a[..., 3:] / 2, b[..., :3] + b[..., 3:] / 2)
    shared = (high - low).clip(min=0).prod(-1)
    union = a[..., 3:].prod(-1) + b[..., 3:].prod(-1) - shared
    return shared / union.clip(min=1e-12)
