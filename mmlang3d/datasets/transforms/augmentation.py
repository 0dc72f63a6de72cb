"""Sampling and augmentation. MMDetection3D's own would leave normals and object ids behind."""

from __future__ import annotations

import zlib

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmdet3d.registry import TRANSFORMS
from mmdet3d.structures import DepthPoints
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional as F

from mmlang3d.compat.depth_boxes import from_depth_boxes, to_depth_boxes
from mmlang3d.language.sides import with_sides_swapped

from .loading import Results, keep_boxes, keep_points
from .voxels import fit_boxes_to_points, points_per_box

Descriptions = dict[int, list[tuple[str, ...]]]


@TRANSFORMS.register_module()
class SampleScanPoints(BaseTransform):
    """Draw ``num_points`` points, with replacement only from a smaller cloud.

    Args:
        num_points: how many points the model reads.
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
        keep_points(results, np.random.default_rng(entropy).choice(count, self.num_points, short))
        return results


@TRANSFORMS.register_module()
class RandomScanFlip(BaseTransform):
    """Negate x and y, each with probability ``prob``.

    Args:
        prob: the probability of each of the two flips.
        swap_sides: where the room ends up flipped, swap "left" with "right" in its captions.
            Vote2Cap-DETR does not, and so neither do the paper's configs.
    """

    def __init__(self, prob: float = 0.5, swap_sides: bool = True) -> None:
        self.prob, self.swap_sides = prob, swap_sides

    def transform(self, results: Results) -> Results:
        signs = np.where(np.random.rand(2) < self.prob, -1.0, 1.0)
        _map_floor_plane(results, np.diag(signs))
        if self.swap_sides and signs.prod() < 0:  # two flips are a rotation
            _flip_captions(results)
        return results


@TRANSFORMS.register_module()
class RandomScanRotation(BaseTransform):
    """Rotate about z by up to ``max_degrees`` either way, and enclose each rotated box anew.

    Args:
        max_degrees: the largest angle.
    """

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
                keep_points(results, inside)
                keep_boxes(results, boxes)
                break
        return results


@TRANSFORMS.register_module()
class RandomScanPose(BaseTransform):
    """Flip, rotate, tilt and stretch a scan, and fit its boxes to it anew.

    It rotates by a multiple of 90°, and a few degrees more. A flip swaps "left" with "right"
    in the captions. A box whose object has no points is dropped.

    Args:
        free_turn: the probability of rotating by any angle instead.
        tilt_degrees: the standard deviation of the tilt about each level axis.
        stretch: that of each axis's scale.
        margin: between an object's points and its box, in metres.
    """

    def __init__(
        self,
        free_turn: float = 0.1,
        tilt_degrees: float = 0.5,
        stretch: float = 0.04,
        margin: float = 0.015,
    ) -> None:
        self.free_turn, self.tilt_degrees = free_turn, tilt_degrees
        self.stretch, self.margin = stretch, margin

    def transform(self, results: Results) -> Results:
        yaw = 90 * np.random.randint(4) + np.random.normal(0, 2)
        if np.random.rand() < self.free_turn:
            yaw = np.random.uniform(0, 360)
        angles = [yaw, *np.random.normal(0, self.tilt_degrees, 2)]
        scales = np.random.normal(1, self.stretch, 3) * (np.random.choice((-1, 1)), 1, 1)
        matrix = Rotation.from_euler("zxy", angles, degrees=True).as_matrix() * scales
        _map_points(results["points"], torch.from_numpy(matrix).float())
        if scales.prod() < 0:
            _flip_captions(results)
        keep_boxes(results, points_per_box(results) > 0)
        fit_boxes_to_points(results, np.ones(len(results["gt_labels_3d"]), bool), self.margin)
        _rotate_headings(results, matrix[:2, :2])
        return results


@TRANSFORMS.register_module()
class RandomScanColor(BaseTransform):
    """Vary a scan's colours as cameras do, and now and then take them away.

    Args:
        contrast: the standard deviation of the logarithm of the contrast, and of the saturation.
        shift: that of the brightness, in the unit of the colour feature.
        gray: the probability that all points get one colour, as in a scan without any.
    """

    def __init__(self, contrast: float = 0.15, shift: float = 0.2, gray: float = 0.1) -> None:
        self.contrast, self.shift, self.gray = contrast, shift, gray

    def transform(self, results: Results) -> Results:
        points = results["points"]
        first = points.attribute_dims["color"][0]
        contrast, saturation = np.exp(np.random.normal(0, self.contrast, 2))
        matrix = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
        shift = np.random.normal(0, self.shift) + np.random.normal(0, self.shift / 4, 3)
        if np.random.rand() < self.gray:
            matrix, shift = 0 * matrix, 2 * shift + np.random.normal(0, self.shift, 3)
        colors = points.tensor[:, first : first + 3]
        colors.copy_(colors @ torch.from_numpy(matrix).float() + torch.from_numpy(shift).float())
        return results


def flipped_descriptions(descriptions: Descriptions) -> Descriptions:
    """Each object's tokenised sentences, with "left" and "right" swapped."""
    return {
        object_id: [tuple(with_sides_swapped(" ".join(words)).split()) for words in sentences]
        for object_id, sentences in descriptions.items()
    }


def _flip_captions(results: Results) -> None:
    if "descriptions" in results:
        results["descriptions"] = flipped_descriptions(results["descriptions"])


def _map_points(points: DepthPoints, matrix: Tensor) -> None:
    """Apply any invertible (3, 3) ``matrix`` to the points, with their normals and heights."""
    values, columns = points.tensor, points.attribute_dims or {}
    moved = values[:, :3] @ matrix.T
    if "height" in columns:
        values[:, columns["height"]] += moved[:, 2] - values[:, 2]
    if "normal" in columns:
        values[:, columns["normal"]] = F.normalize(values[:, columns["normal"]] @ matrix.inverse())
    values[:, :3] = moved


def _map_floor_plane(results: Results, matrix: np.ndarray) -> None:
    """Apply an orthogonal (2, 2) ``matrix`` to the x and y of points, normals and boxes."""
    points, transposed = results["points"], torch.from_numpy(matrix.T).float()
    for x in (0, *(points.attribute_dims or {}).get("normal", ())[:1]):
        points.tensor[:, x : x + 2] = points.tensor[:, x : x + 2] @ transposed
    boxes = from_depth_boxes(results["gt_bboxes_3d"])
    boxes[:, :2], boxes[:, 3:5] = boxes[:, :2] @ transposed, boxes[:, 3:5] @ transposed.abs()
    results["gt_bboxes_3d"] = to_depth_boxes(boxes)
    _rotate_headings(results, matrix)


def _rotate_headings(results: Results, matrix: np.ndarray) -> None:
    if "gt_headings" in results:
        results["gt_headings"] = (results["gt_headings"] @ matrix.T).astype(np.float32)
