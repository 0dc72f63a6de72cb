"""Steps for a model that reads a scan at a fixed density, whatever its size.

Shapes: N points, M voxels.
"""

from __future__ import annotations

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmdet3d.registry import TRANSFORMS
from mmdet3d.structures import DepthPoints

from mmlang3d.compat.depth_boxes import from_depth_boxes, to_depth_boxes
from mmlang3d.geometry.floor import floor_height

from .loading import Results, keep_boxes, keep_points

_PAIRS = [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)]
_GAP_BETWEEN_COPIES = 2.0  # metres


@TRANSFORMS.register_module()
class PoolScanCells(BaseTransform):
    """Replace the points by one for each voxel of a grid, and leave out the floor and the ceiling.

    The points must have colour as their only feature. A voxel has its points' mean place, and 11
    features: their mean colour and its spread, the height above the floor, and the covariance of
    their places. The last stands in for a normal, and has no sign to get wrong.

    Args:
        size: a voxel's side, in metres.
        heights: the range above the floor that is kept, in metres.
        jitter: in training, the floor is misjudged by about this many metres.
    """

    def __init__(
        self, size: float = 0.1, heights: tuple[float, float] = (0.07, 2.45), jitter: float = 0.0
    ) -> None:
        self.size, self.heights, self.jitter = size, heights, jitter

    def transform(self, results: Results) -> Results:
        rows = results["points"].tensor.numpy()
        if rows.shape[1] != 6:
            raise ValueError('PoolScanCells needs LoadStoredScan(features=["color"])')
        floor = floor_height(rows[:, 2]) + (np.random.normal(0, self.jitter) if self.jitter else 0)
        low, high = floor + np.array(self.heights)
        kept = np.flatnonzero((rows[:, 2] > low) & (rows[:, 2] < high))
        kept = kept if len(kept) else np.arange(len(rows))  # a bare floor
        columns = np.ascontiguousarray(rows[kept].T, dtype=np.float64)
        in_voxels = (columns[:3] - columns[:3].min(1, keepdims=True)) / self.size
        keys = (1, 2**21, 2**42) @ in_voxels.astype(np.int64)
        _, first, voxel_of = np.unique(keys, return_index=True, return_inverse=True)
        counts = np.bincount(voxel_of)

        def mean(values: np.ndarray) -> np.ndarray:
            return np.bincount(voxel_of, values) / counts

        means = np.array([mean(column) for column in columns])
        offsets = columns - means[:, voxel_of]
        spread = np.sqrt(mean(np.square(offsets[3:]).sum(0)))
        # Over a full voxel, each variance is a twelfth of the side squared.
        shape = [12 / self.size**2 * mean(offsets[a] * offsets[b]) for a, b in _PAIRS]
        voxels = np.column_stack([*means, spread, 2 * (means[2] - floor - 1), *shape])

        # A ball query takes the first points that it meets, so their order must not be spatial.
        order = np.random.default_rng(0).permutation(len(voxels))
        keep_points(results, kept[first[order]])
        tensor = torch.from_numpy(voxels[order].astype(np.float32))
        results["points"] = DepthPoints(tensor, voxels.shape[1], {"color": [3, 4, 5]})
        return results


@TRANSFORMS.register_module()
class CropOrRepeatScan(BaseTransform):
    """Give exactly ``num_points`` points, without changing their density.

    A larger scan is cropped to a square about a random point. A smaller one is repeated beside
    itself. A box that is cut shrinks to what is left of it, or goes if that is very little.

    Args:
        num_points: of the result.
        min_points: a cut object must keep this many points.
    """

    def __init__(self, num_points: int, min_points: int = 4) -> None:
        self.num_points, self.min_points = num_points, min_points

    def transform(self, results: Results) -> Results:
        count = len(results["points"])
        if count < self.num_points:
            _repeat(results, -(-self.num_points // count))
            remoteness = results["points"].tensor[:, 0].numpy()
        else:
            plan = results["points"].tensor[:, :2].numpy()
            middle = (plan[np.random.randint(count)] + plan.mean(0)) / 2
            remoteness = np.abs(plan - middle).max(1)
        inside = np.sort(np.argpartition(remoteness, self.num_points - 1)[: self.num_points])
        before = points_per_box(results)
        keep_points(results, inside)
        after = points_per_box(results)
        fit_boxes_to_points(results, after < before, margin=0.03)
        keep_boxes(results, after >= np.minimum(before, self.min_points).clip(min=1))
        return results


def fit_boxes_to_points(results: Results, chosen: np.ndarray, margin: float) -> None:
    """Make the ``chosen`` (K,) boxes enclose their objects' points, with a ``margin`` in metres."""
    xyz, instances = results["points"].tensor.numpy()[:, :3], results["pts_instance_mask"]
    slots = results["gt_instance_ids"]
    low = np.full((3, max(instances.max(), slots.max(initial=0)) + 1), np.inf, dtype=np.float32)
    high = -low
    on_object = np.flatnonzero(instances)
    for axis in range(3):
        np.minimum.at(low[axis], instances[on_object], xyz[on_object, axis])
        np.maximum.at(high[axis], instances[on_object], xyz[on_object, axis])
    chosen = chosen & np.isfinite(low[0, slots])
    low, high = low.T[slots[chosen]], high.T[slots[chosen]]
    boxes = from_depth_boxes(results["gt_bboxes_3d"]).numpy()
    boxes[chosen] = np.hstack([(low + high) / 2, high - low + 2 * margin])
    results["gt_bboxes_3d"] = to_depth_boxes(boxes)


def points_per_box(results: Results) -> np.ndarray:
    slots = results["gt_instance_ids"]
    return np.bincount(results["pts_instance_mask"], minlength=slots.max(initial=0) + 1)[slots]


def _repeat(results: Results, copies: int) -> None:
    count, boxes = len(results["points"]), from_depth_boxes(results["gt_bboxes_3d"])
    step = float(np.ptp(results["points"].tensor[:, 0].numpy())) + _GAP_BETWEEN_COPIES
    stride = max(results["pts_instance_mask"].max(), results["gt_instance_ids"].max(initial=0))
    copy_of_point, copy_of_box = (np.arange(copies).repeat(n) for n in (count, len(boxes)))
    keep_points(results, np.tile(np.arange(count), copies))
    results["points"].tensor[:, 0] += torch.from_numpy(step * copy_of_point)
    results["pts_instance_mask"] += stride * copy_of_point * (results["pts_instance_mask"] > 0)
    boxes = boxes.repeat(copies, 1)
    boxes[:, 0] += torch.from_numpy(step * copy_of_box)
    results["gt_bboxes_3d"] = to_depth_boxes(boxes)
    for key in ("gt_labels_3d", "gt_object_ids", "gt_instance_ids"):
        results[key] = np.tile(results[key], copies)
    results["gt_headings"] = np.tile(results["gt_headings"], (copies, 1))
    results["gt_instance_ids"] += stride * copy_of_box
