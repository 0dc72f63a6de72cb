"""A clean scan as other scanners and programs would have left it. Shapes: N points."""

from __future__ import annotations

import numpy as np
from mmcv.transforms import BaseTransform
from mmdet3d.registry import TRANSFORMS

from mmlang3d.geometry.floor import floor_height
from mmlang3d.geometry.waves import waves
from mmlang3d.ops import nearest_neighbors
from mmlang3d.structures.colors import MEAN_COLOR

from .loading import Results, keep_boxes, keep_points

_FEWEST_POINTS = 6  # of an object that keeps its box
_FEWEST_IN_A_SCAN = 2000


@TRANSFORMS.register_module()
class RoughenScan(BaseTransform):
    """Simulate sensor noise: fill, blur, thin, cut, bend and shake a scan, and vary its colour.

    Each argument is a probability.

    The points must have colour as their only feature. Follow it with ``RandomScanPose``, which
    fits the boxes to what is left.

    Args:
        fill: that the surfaces get points between their own, as a finer scanner gives.
        blur: that edges are rounded, as fusing depth images rounds them.
        thin: that parts are far sparser than others, as in a simplified mesh.
        cut: that a part of the room is missing.
        noise: that each point is off by up to 3 cm.
        floaters: that outliers fill the air.
        gray: that all points get one colour.
        bend: that the room sags and twists by up to a few decimetres, as when tracking drifts.
        floorless: that the floor is missing.
        mottle: that surfaces get the patterns and shadows of photographs.
    """

    def __init__(
        self,
        fill: float = 0.75,
        blur: float = 0.45,
        thin: float = 0.4,
        cut: float = 0.3,
        noise: float = 0.12,
        floaters: float = 0.06,
        gray: float = 0.5,
        bend: float = 0.0,
        floorless: float = 0.0,
        mottle: float = 0.0,
    ) -> None:
        self.fill, self.blur, self.thin, self.cut = fill, blur, thin, cut
        self.noise, self.floaters, self.gray = noise, floaters, gray
        self.bend, self.floorless, self.mottle = bend, floorless, mottle

    def transform(self, results: Results) -> Results:
        rng = np.random.default_rng(np.random.randint(2**31))  # mmengine seeds the global one
        rows = results["points"].tensor.numpy()
        if len(rows) < _FEWEST_IN_A_SCAN:
            return results
        is_blurred, is_filled = rng.random(2) < (self.blur, self.fill)
        if is_blurred or is_filled:
            around = nearest_neighbors(results["points"].coord, 7, 0.07).numpy()
        if is_blurred:
            strengths = np.repeat([rng.uniform(0.2, 0.9), rng.uniform(0.2, 0.8)], 3)
            rows += strengths * (sum(rows.take(column, 0) for column in around.T) / 7 - rows)
        if is_filled:
            rows = _filled(results, around, rng)
        xyz, is_kept = rows[:, :3], np.ones(len(rows), bool)
        if rng.random() < self.thin:
            is_kept &= rng.random(len(rows)) < _density(xyz, rng)
        if rng.random() < self.cut:
            along = xyz[:, :2] @ rng.normal(size=2)
            is_kept &= along > np.quantile(along, rng.uniform(0.1, 0.5))
        if rng.random() < self.floorless:
            is_low = xyz[:, 2] < floor_height(xyz[:, 2]) + 0.06
            is_kept &= ~is_low | np.isin(results["pts_instance_mask"], results["gt_instance_ids"])
        if rng.random() < self.bend:
            xyz += rng.uniform(0, (0.05, 0.05, 0.12)) * waves(xyz, rng.uniform(6, 12), rng, 3)
        if rng.random() < self.noise:
            xyz += rng.normal(0, rng.uniform(0.005, 0.032), xyz.shape)
        if rng.random() < self.gray:
            rows[:, 3:] = 0
        elif rng.random() < self.mottle:
            colors = _mottled(xyz, rows[:, 3:] + MEAN_COLOR, results["pts_instance_mask"], rng)
            rows[:, 3:] = colors - MEAN_COLOR
        if rng.random() < self.floaters:
            outliers = rng.choice(len(rows), int(len(rows) * rng.uniform(0.002, 0.015)))
            xyz[outliers] = rng.uniform(xyz.min(0), xyz.max(0), (len(outliers), 3))
            results["pts_instance_mask"][outliers] = 0
            results["pts_semantic_mask"][outliers] = len(results["classes"])
        keep_points(results, np.flatnonzero(is_kept))
        slots = results["gt_instance_ids"]
        counts = np.bincount(results["pts_instance_mask"], minlength=slots.max(initial=0) + 1)
        keep_boxes(results, counts[slots] >= _FEWEST_POINTS)
        return results


def _filled(results: Results, around: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add points towards and away from each one's neighbours ``around`` (N, K). Gives all rows.

    Going away from them widens what is thin, as fusing depth images does.
    """
    xyz = results["points"].tensor.numpy()[:, :3]
    own = np.tile(np.arange(len(xyz)), rng.integers(1, 3))
    toward = xyz[around[own, rng.integers(1, around.shape[1], len(own))]] - xyz[own]
    shifts = (toward * rng.uniform(-0.5, 0.5, (len(own), 1))).clip(-0.03, 0.03)
    keep_points(results, np.concatenate([np.arange(len(xyz)), own]))
    rows = results["points"].tensor.numpy()
    rows[len(xyz) :, :3] += shifts + rng.normal(0, 0.002, shifts.shape)
    return rows


def _mottled(
    xyz: np.ndarray, rgb: np.ndarray, instances: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(N, 3) RGB from 0 to 255, with patches whose strength varies by instance, and in shade where
    something lies overhead."""
    strengths = rng.exponential(rng.uniform(0.1, 0.4), instances.max() + 1).clip(0, 0.7)[instances]
    patches = np.tanh(2 * waves(xyz, rng.uniform(0.25, 0.9), rng)[:, 0])
    light = strengths * patches + rng.uniform(0.05, 0.25) * waves(xyz, 1.2, rng)[:, 0]
    cells = ((xyz[:, :2] - xyz[:, :2].min(0)) / 0.1).astype(int)
    columns = np.ravel_multi_index(tuple(cells.T), cells.max(0) + 1)
    tops = np.full(columns.max() + 1, -np.inf, np.float32)
    np.maximum.at(tops, columns, np.where(instances > 0, xyz[:, 2], -np.inf))
    light -= rng.uniform(0, 0.9) * (2 * (tops[columns] - xyz[:, 2])).clip(0, 1) - 0.1
    grays = rgb.mean(1, keepdims=True)
    rgb = grays + rng.uniform(0.5, 1.1) * (rgb - grays)
    # A dark surface shows glare, which a factor alone would not give.
    return ((rgb + 20) * np.exp(light)[:, None] - 20).clip(0, 255)


def _density(xyz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(N,) the share of points to keep. It knows no label, or density would give objects away."""
    swell = rng.uniform(0.15, 0.85) * waves(xyz, 2.3, rng)[:, 0]
    share = (rng.uniform(0.5, 1.3) * np.exp(swell)).clip(0.12, 1)
    is_low = xyz[:, 2] < np.quantile(xyz[:, 2], 0.03) + 0.05
    return np.where(is_low, share * rng.uniform(0.08, 1), share)  # floors are simplified most
