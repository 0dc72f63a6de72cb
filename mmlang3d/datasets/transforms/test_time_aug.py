"""The pipeline's side of test-time augmentation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform
from mmdet3d.registry import TRANSFORMS
from mmengine.dataset import Compose

from mmlang3d.io.store import read_stored_scan

from .loading import Results

_QUARTER = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]], dtype=np.float32)


@TRANSFORMS.register_module()
class RotatedViews(BaseTransform):
    """Run a whole test pipeline on a scan rotated about z, for ``RotationTTAModel``.

    ``inputs`` and ``data_samples`` are lists by view. The first is not rotated, and it alone has
    the ground truth. A view's points are the scan's times its sample's ``view_rotation`` (3, 3).

    Args:
        transforms: the test pipeline, from ``LoadStoredScan`` on.
        views: 1, 2 or 4, evenly spaced.
    """

    def __init__(self, transforms: Sequence[Any], views: int = 4) -> None:
        if views not in (1, 2, 4):
            raise ValueError(f"views must be 1, 2 or 4, not {views}")
        self.steps = Compose(transforms)
        self.rotations = [np.linalg.matrix_power(_QUARTER, n) for n in range(0, 4, 4 // views)]

    def transform(self, results: Results) -> Results:
        scan = results.get("scan") or read_stored_scan(Path(results["scan_path"]))
        rotated = (
            replace(scan, points=scan.points @ matrix, normals=scan.normals @ matrix, objects=())
            for matrix in self.rotations[1:]
        )
        views = [self.steps(results | {"scan": view}) for view in (scan, *rotated)]
        for view, matrix in zip(views, self.rotations, strict=True):
            view["data_samples"].set_metainfo({"view_rotation": matrix})
        return {key: [view[key] for view in views] for key in ("inputs", "data_samples")}
