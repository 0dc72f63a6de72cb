"""Steps for a model that reads a scan as superpoints. Shapes: N points, P superpoints."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmdet3d.registry import TRANSFORMS
from mmengine.dataset import Compose
from torch import Tensor
from torch.utils.data import get_worker_info

from mmlang3d.compat.depth_boxes import from_depth_boxes, to_depth_boxes
from mmlang3d.geometry.floor import floor_height
from mmlang3d.ops import Superpoints, build_superpoints
from mmlang3d.ops.boxes import rotated_boxes
from mmlang3d.structures.colors import MEAN_COLOR

from .augmentation import flipped_descriptions
from .loading import PackScanInputs, Results


@TRANSFORMS.register_module()
class PackSuperpoints(PackScanInputs):
    """Group the points into superpoints, and pack those as ``SuperpointDetector`` reads them.

    The points must have colour as their only feature, with ``color_scale=1``.
    ``inputs["superpoints"]`` is a dictionary of the fields of ``ops.Superpoints``. The sample's
    ``gt_pts_seg`` is by superpoint, and its ``superpoint_of_point`` (N,) leads back to the points.

    Args:
        max_cost: a higher one gives fewer and larger superpoints.
        num_neighbors: how many each superpoint is told of.
    """

    def __init__(self, max_cost: float = 5.0, num_neighbors: int = 96) -> None:
        super().__init__()
        self.max_cost, self.num_neighbors = max_cost, num_neighbors

    def transform(self, results: Results) -> Results:
        rows = results["points"].tensor
        if rows.shape[1] != 6:
            raise ValueError('PackSuperpoints needs LoadStoredScan(features=["color"])')
        xyz, rgb = rows[:, :3], rows[:, 3:] + torch.from_numpy(MEAN_COLOR)
        floor = floor_height(xyz[:, 2].numpy())
        superpoints, labels = build_superpoints(xyz, rgb, self.max_cost, self.num_neighbors, floor)
        winners = _majority_points(labels.numpy(), results["pts_instance_mask"])
        masks = {key: results[key][winners] for key in ("pts_instance_mask", "pts_semantic_mask")}
        sample = super().transform(results | masks)["data_samples"]
        sample.gt_instances_3d.headings = torch.from_numpy(results["gt_headings"])
        sample.superpoint_of_point = labels.numpy()
        return {"inputs": {"superpoints": superpoints._asdict()}, "data_samples": sample}


def _majority_points(superpoints: np.ndarray, instances: np.ndarray) -> np.ndarray:
    """For each superpoint, some point of the instance to which most of its points belong."""
    slots = (np.cumsum(np.bincount(instances) > 0) - 1)[instances]
    examples = np.zeros(slots.max() + 1, int)
    examples[slots] = np.arange(len(slots))
    shape = (superpoints.max() + 1, len(examples))
    votes = np.bincount(superpoints * shape[1] + slots, minlength=shape[0] * shape[1])
    return examples[votes.reshape(shape).argmax(1)]


@TRANSFORMS.register_module()
class AugmentSuperpoints(BaseTransform):
    """Rotate by a multiple of 90°, flip, scale and recolour what ``PackSuperpoints`` gave.

    It costs far less than building the superpoints, so it can follow ``ReuseSteps``. A flip swaps
    "left" with "right" in the captions.

    Args:
        flip: the probability of a flip.
        scale: the standard deviation of the logarithm of the scale.
        density: that of the number of voxels.
        brightness: that of the colours.
        floor: the standard deviation of the error in the floor's height, in metres.
        gray: the probability that the scan loses its colour.
    """

    def __init__(
        self,
        flip: float = 0.5,
        scale: float = 0.035,
        density: float = 0.25,
        brightness: float = 0.15,
        floor: float = 0.02,
        gray: float = 0.15,
    ) -> None:
        self.flip, self.scale, self.density = flip, scale, density
        self.brightness, self.floor, self.gray = brightness, floor, gray

    def transform(self, results: Results) -> Results:
        matrix = np.eye(3, dtype=np.float32)
        matrix[:2, :2] = np.linalg.matrix_power([[0, 1], [-1, 0]], np.random.randint(4))
        sample = results["data_samples"].new()  # the given one may be used again
        if np.random.rand() < self.flip:
            matrix[:, 0] *= -1
            if "descriptions" in sample:
                sample.set_metainfo({"descriptions": flipped_descriptions(sample.descriptions)})
        rotation, scale = torch.from_numpy(matrix), np.random.lognormal(0, self.scale)
        gt = sample.gt_instances_3d = sample.gt_instances_3d.new()
        boxes = scale * from_depth_boxes(gt.bboxes_3d)
        gt.bboxes_3d = to_depth_boxes(rotated_boxes(boxes, rotation))
        gt.headings = gt.headings @ rotation[:2, :2]

        moved = _moved(Superpoints(**results["inputs"]["superpoints"]), rotation, scale)
        gains = np.random.lognormal(np.random.normal(0, self.brightness), self.brightness / 4, 4)
        moved = moved._replace(
            heights=moved.heights + np.random.normal(0, self.floor),
            sizes=moved.sizes * np.random.lognormal(0, self.density),
            colors=moved.colors * torch.from_numpy(gains * (np.random.rand() >= self.gray)).float(),
        )
        return {"inputs": {"superpoints": moved._asdict()}, "data_samples": sample}


def _moved(superpoints: Superpoints, rotation: Tensor, scale: float) -> Superpoints:
    """Positions times ``rotation`` (3, 3), which may only swap and negate axes, and ``scale``."""
    low, high = (scale * corner @ rotation for corner in (superpoints.low, superpoints.high))
    on_both_sides = torch.kron(rotation, rotation)
    covariances, normal_tensors = (
        (matrices.flatten(1) @ on_both_sides).view(-1, 3, 3)
        for matrices in (superpoints.covariances, superpoints.normal_tensors)
    )
    return superpoints._replace(
        centers=scale * superpoints.centers @ rotation,
        low=low.minimum(high),
        high=low.maximum(high),
        covariances=scale**2 * covariances,
        normal_tensors=normal_tensors,
        normals=superpoints.normals @ rotation,
        heights=scale * superpoints.heights,
    )


@TRANSFORMS.register_module()
class ReuseSteps(BaseTransform):
    """Run costly steps once for a scan, and give their result for several epochs.

    The results are kept in memory, so the loader needs ``num_workers=0`` or persistent workers.

    Args:
        transforms: the steps, the last of which packs the inputs.
        times: how often one result is given, before the steps run again.
    """

    def __init__(self, transforms: Sequence[dict[str, Any]], times: int) -> None:
        self.steps, self.times = Compose(transforms), times
        self._kept: dict[str, tuple[Results, int]] = {}

    def transform(self, results: Results) -> Results:
        packed, uses = self._kept.get(results["scan_path"], ({}, self.times))
        if uses == self.times:
            packed, uses = self.steps(results), 0
        self._kept[results["scan_path"]] = packed, uses + 1
        # A worker moves what it sends into shared memory, where each kept tensor would hold a file.
        return deepcopy(packed) if get_worker_info() else packed
