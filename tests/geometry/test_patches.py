"""Patches keep apart what differs in slope, depth or colour."""

import numpy as np
import pytest
import torch

from mmlang3d.geometry.boxes import distinct_boxes
from mmlang3d.geometry.patches import cut_into_patches, neighbors_of
from mmlang3d.ops import box_nms


def wall_with_square(relief, tint):
    """A wall of 2 by 2 m in the plane y = 0, with a square of 0.6 m on it."""
    x, z = np.random.default_rng(0).uniform(0, 2, (2, 20_000))
    on_square = (abs(x - 1) < 0.3) & (abs(z - 1) < 0.3)
    colors = np.where(on_square[:, None], tint, (200, 200, 200))
    return np.column_stack([x, relief * on_square, z]), colors, on_square


@pytest.mark.parametrize(("relief", "tint"), [(0.05, (200, 200, 200)), (0, (40, 40, 120))])
def test_a_picture_stands_out_by_its_relief_or_its_colour(relief, tint):
    points, colors, on_square = wall_with_square(relief, tint)
    patches = cut_into_patches(points, colors)
    shares = np.bincount(patches.of_points, on_square) / np.bincount(patches.of_points)
    found = shares[patches.of_points] > 0.5
    assert (found & on_square).sum() / (found | on_square).sum() > 0.85
    assert len(patches.cells) < 150


def test_a_plane_has_its_normal_and_its_extent():
    points, colors, _ = wall_with_square(0, (200, 200, 200))
    patches = cut_into_patches(points, colors)
    assert (patches.slopes[:, 1, 1] > 0.95).all() and (patches.spreads[:, 1, 1] < 1e-8).all()
    np.testing.assert_allclose(patches.low.min(0), [0, 0, 0], atol=0.03)
    np.testing.assert_allclose(patches.high.max(0), [2, 0, 2], atol=0.03)
    np.testing.assert_allclose(patches.colors - [200, 200, 200, 0], 0, atol=1e-3)


def test_those_that_touch_come_first():
    patches = cut_into_patches(*wall_with_square(0.05, (0, 0, 0))[:2])
    neighbors, links = neighbors_of(patches, 24)
    assert np.array_equal(neighbors[:, 0], np.arange(len(neighbors)))
    assert (links[:, 1] > 0).all() and (np.diff((links[:, 1:] > 0).astype(int)) <= 0).all()


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_handful_of_points_is_cut_too(count):
    patches = cut_into_patches(np.arange(3.0 * count).reshape(count, 3), np.zeros((count, 3)))
    assert sorted(patches.of_points) == list(range(count))
    assert neighbors_of(patches, 8)[0].shape == (count, 8) and np.isfinite(patches.slopes).all()


def test_distinct_boxes_are_those_that_suppression_keeps():
    boxes = np.random.default_rng(0).uniform(0.5, 1.5, (300, 6))
    kept = box_nms(torch.from_numpy(boxes), -torch.arange(300.0), torch.zeros(300), 0.4).tolist()
    assert distinct_boxes(boxes, 0.4) == kept and 10 < len(kept) < 150
