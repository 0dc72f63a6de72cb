"""Sampling and augmentation. MMDetection3D's own would leave normals and object ids behind."""

from __future__ import annotations

import zlib

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmdet3d.registry import TRANSFORMS

from mmlang3d.compat.depth_boxes import from_depth_boxes, to_depth_boxes

from .loading import Results


@TRANSFORMS.register_module()
class SampleScanPoints(BaseTransform):
    """Draw ``num_points`` points, with replacement only from a smaller cloud.

    Args:
        seed: with it, the draw depends on the seed and the scan id alone, as evaluation needs.
        pad: if False, a smaller cloud passes unchanged.
    """

    def __init__(self, num_points: int, seed: int | None = None, pad: bool = True) -> None:
        self.num_points, self.seed, self.pad = num_points, seed, pad

    def transform(self, results: Results) -> Results:
        count = len(results["points"])
        short = count < self.num_points
        if short and not self.pad:
            return results
        if self.seed is None:
            entropy = [np.random.randint(2**31)]  # mmengine seeds this generator in each worker
        else:
            entropy = [self.seed, zlib.crc32(results["scan_id"].encode())]
        _keep_points(results, np.random.default_rng(entropy).choice(count, self.num_points, short))
        return results


@TRANSFORMS.register_module()
class RandomScanFlip(BaseTransform):
    """Negate x and y, each with probability ``prob``. Captions keep their "left" and "right"."""

    def __init__(self, prob: float = 0.5) -> None:
        self.prob = prob

    def transform(self, results: Results) -> Results:
        _map_floor_plane(results, np.diag(np.where(np.random.rand(2) < self.prob, -1.0, 1.0)))
        return results


@TRANSFORMS.register_module()
class RandomScanRotation(BaseTransform):
    """Turn about z by up to ``max_degrees`` either way, and enclose each turned box anew."""

    def __init__(self, max_degrees: float = 5.0) -> None:
        self.max_degrees = max_degrees

    def transform(self, results: Results) -> Results:
        angle = np.deg2rad(np.random.uniform(-self.max_degrees, self.max_degrees))
        cos, sin = np.cos(angle), np.sin(angle)
        _map_floor_plane(results, np.array([[cos, -sin], [sin, cos]]))
        return results


@TRANSFORMS.register_module()
class RandomCuboidCrop(BaseTransform):
    """Keep a cuboid about a random point, and the boxes whose centres lie among its points.

    Args:
        min_points: the cuboid must hold this many points, and a box centre if there is any.
        min_side: each side is between this share of the scene's extent and all of it.
        min_aspect: some two of the three shares must have at least this ratio.
        tries: after this many failures the scan passes uncropped.
    """

    def __init__(
        self,
        min_points: int = 30_000,
        min_side: float = 0.5,
        min_aspect: float = 0.8,
        tries: int = 100,
    ) -> None:
        self.min_points, self.min_side = min_points, min_side
        self.min_aspect, self.tries = min_aspect, tries

    def transform(self, results: Results) -> Results:
        planes = np.ascontiguousarray(results["points"].coord.numpy().T)
        centers = results["gt_bboxes_3d"].gravity_center.numpy()
        extent = np.ptp(planes, axis=1)
        for _ in range(self.tries if planes.shape[1] >= self.min_points else 0):
            shares = np.random.uniform(self.min_side, 1, 3)
            ordered = np.sort(shares)
            if (ordered[:-1] / ordered[1:]).max() < self.min_aspect:
                continue
            offsets = planes - planes[:, [np.random.randint(planes.shape[1])]]
            inside = np.flatnonzero((np.abs(offsets) <= (shares * extent / 2)[:, None]).all(0))
            if len(inside) < self.min_points:
                continue
            kept = planes[:, inside]
            boxes = ((centers >= kept.min(1)) & (centers <= kept.max(1))).all(1)
            if boxes.any() or not len(centers):
                _keep_points(results, inside)
                results["gt_bboxes_3d"] = results["gt_bboxes_3d"][torch.from_numpy(boxes)]
                for key in ("gt_labels_3d", "gt_object_ids"):
                    results[key] = results[key][boxes]
                break
        return results


def _keep_points(results: Results, indices: np.ndarray) -> None:
    for key in ("points", "pts_instance_mask", "pts_semantic_mask"):
        results[key] = results[key][indices]


def _map_floor_plane(results: Results, matrix: np.ndarray) -> None:
    """Apply an orthogonal (2, 2) ``matrix`` to the x and y of points, normals and boxes."""
    points, transposed = results["points"], torch.from_numpy(matrix.T).float()
    for x in (0, *(points.attribute_dims or {}).get("normal", ())[:1]):
        points.tensor[:, x : x + 2] = points.tensor[:, x : x + 2] @ transposed
    boxes = from_depth_boxes(results["gt_bboxes_3d"])
    boxes[:, :2], boxes[:, 3:5] = boxes[:, :2] @ transposed, boxes[:, 3:5] @ transposed.abs()
    results["gt_bboxes_3d"] = to_depth_boxes(boxes)
