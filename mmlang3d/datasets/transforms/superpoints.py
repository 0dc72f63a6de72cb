"""Steps for a model that reads a scan as patches. Shapes: N points, P patches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmdet3d.registry import TRANSFORMS
from mmengine.dataset import Compose
from scipy.sparse import coo_matrix

from mmlang3d.geometry.floor import floor_height
from mmlang3d.geometry.patches import cut_into_patches, neighbors_of

from .loading import MEAN_COLOR, PackScanInputs, Results

_EYE_HEIGHT = 1.7  # metres


@TRANSFORMS.register_module()
class PackScanPatches(PackScanInputs):
    """Cut the points into patches, and pack those as ``PatchDetector`` reads them.

    The points must have colour as their only feature, with ``color_scale=1``. ``inputs["patches"]``
    is a dictionary of tensors: the fields of ``geometry.patches.Patches``, ``heights`` (P,) above
    the floor, ``normals`` (P, 3) that face the room's middle, and ``neighbors`` and ``links``
    (P, num_neighbors). A scan of one colour throughout has zeros as its ``colors``. The sample's
    ``gt_pts_seg`` is by patch, and its ``patch_of_point`` (N,) leads back to the points.

    Args:
        max_cost: a higher one gives fewer and larger patches.
        num_neighbors: how many each patch is told of.
    """

    def __init__(self, max_cost: float = 5.0, num_neighbors: int = 96) -> None:
        super().__init__()
        self.max_cost, self.num_neighbors = max_cost, num_neighbors

    def transform(self, results: Results) -> Results:
        rows = results["points"].tensor.numpy()
        if rows.shape[1] != 6:
            raise ValueError('PackScanPatches needs LoadStoredScan(features=["color"])')
        xyz, rgb = rows[:, :3], rows[:, 3:] + MEAN_COLOR
        patches = cut_into_patches(xyz, rgb, self.max_cost)
        floor = floor_height(xyz[:, 2])
        eye = np.append(np.average(patches.centers[:, :2], 0, patches.cells), floor + _EYE_HEIGHT)
        normals = np.linalg.eigh(patches.slopes)[1][:, :, -1]
        normals[(normals * (eye - patches.centers)).sum(1) < 0] *= -1
        neighbors, links = neighbors_of(patches, self.num_neighbors)
        floats = {
            name: getattr(patches, name)
            for name in ("centers", "low", "high", "spreads", "slopes", "cells")
        }
        floats |= {
            "colors": patches.colors * (np.ptp(rgb, axis=0).max() > 1),
            "heights": patches.centers[:, 2] - floor,
            "normals": normals,
            "links": links,
        }
        tensors = {name: torch.from_numpy(array).float() for name, array in floats.items()}
        tensors["neighbors"] = torch.from_numpy(neighbors).int()

        instances, classes = results["pts_instance_mask"], results["pts_semantic_mask"]
        _, first, slot_of = np.unique(instances, return_index=True, return_inverse=True)
        votes = coo_matrix((np.ones(len(xyz)), (patches.of_points, slot_of))).toarray()
        winners = first[votes.argmax(1)]
        by_patch = {"pts_instance_mask": instances[winners], "pts_semantic_mask": classes[winners]}
        sample = super().transform(results | by_patch)["data_samples"]
        sample.gt_instances_3d.fronts = torch.from_numpy(results["gt_fronts"])
        sample.patch_of_point = patches.of_points
        return {"inputs": {"patches": tensors}, "data_samples": sample}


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
        return packed
