"""Superpoints keep apart what differs in slope, depth or colour; kernels equal their references."""

import pytest
import torch
from torch.testing import assert_close

from mmlang3d.ops import (
    box_misfits,
    build_superpoints,
    gated_convolution,
    member_max,
    nearest_neighbors,
)

BACKENDS = ("cpu", "reference")


def wall_with_square(relief, tint, count=20_000):
    """A wall of 2 by 2 m in the plane y = 0, with a square of 0.6 m on it."""
    x, z = 2 * torch.rand(2, count)
    on_square = ((x - 1).abs() < 0.3) & ((z - 1).abs() < 0.3)
    colors = torch.tensor(tint).float().where(on_square[:, None], 200)
    return torch.stack([x, relief * on_square, z], 1), colors, on_square


@pytest.mark.parametrize(("relief", "tint"), [(0.05, (200, 200, 200)), (0, (40, 40, 120))])
def test_a_picture_stands_out_by_its_relief_or_its_colour(relief, tint):
    points, colors, on_square = wall_with_square(relief, tint)
    superpoints, labels = build_superpoints(points, colors)
    shares = labels.bincount(on_square.float()) / labels.bincount()
    found = shares[labels] > 0.5
    assert (found & on_square).sum() / (found | on_square).sum() > 0.85
    assert len(superpoints.sizes) < 150


def test_a_plane_has_its_normal_extent_and_heights_and_one_colour_is_none():
    points, colors, _ = wall_with_square(0, (200, 200, 200))
    found, _ = build_superpoints(points, colors, floor=-1)
    assert (found.normal_tensors[:, 1, 1] > 0.95).all() and (found.covariances[:, 1] == 0).all()
    assert_close(found.normals.abs(), torch.eye(3)[1].expand_as(found.normals), atol=1e-3, rtol=0)
    assert_close(found.low.amin(0), torch.zeros(3), atol=0.03, rtol=0)
    assert_close(found.high.amax(0), torch.tensor([2.0, 0, 2]), atol=0.03, rtol=0)
    assert_close(found.heights, found.centers[:, 2] + 1)
    assert not found.colors.any()


def test_a_regular_grid_merges_as_far_as_a_sampled_plane():
    steps = torch.arange(50) * 0.0401
    grid = torch.cartesian_prod(steps, torch.zeros(1), steps)
    assert len(build_superpoints(grid, 0 * grid)[0].sizes) < 150


def test_those_that_touch_come_first():
    found, _ = build_superpoints(*wall_with_square(0.05, (0, 0, 0))[:2], num_neighbors=24)
    assert found.neighbors[:, 0].tolist() == list(range(len(found.sizes)))
    touches = (found.contacts[:, 1:] > 0).int()
    assert touches[:, 0].all() and (touches.diff() <= 0).all() and not touches.all()


def test_the_kernel_builds_the_references_superpoints():
    points, colors, _ = wall_with_square(0.08, (40, 40, 120), 6000)
    points, colors = points + 0.004 * torch.randn_like(points), colors + torch.randn_like(colors)
    ours, expected = (build_superpoints(points, colors, backend=name) for name in BACKENDS)
    assert_close(ours, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_handful_of_points_has_superpoints_too(count, backend):
    points = torch.arange(3.0 * count).view(count, 3)
    found, labels = build_superpoints(points, 0 * points, num_neighbors=8, backend=backend)
    assert labels.tolist() == list(range(count)) and found.neighbors.shape == (count, 8)
    assert all(field.isfinite().all() for field in found)


def test_points_that_are_not_finite_are_refused():
    with pytest.raises(FloatingPointError, match="xyz"):
        build_superpoints(torch.tensor([[0, 0, torch.nan]]), torch.zeros(1, 3))


@pytest.mark.parametrize("reach", [0.01, 0.3, 50])
def test_nearest_neighbors_are_exact_among_ties_clusters_and_outliers(reach):
    parts = [torch.randint(8, (400, 3)) / 8, 0.01 * torch.randn(300, 3), 100 * torch.randn(5, 3)]
    ours, expected = (nearest_neighbors(torch.cat(parts), 12, reach, backend=b) for b in BACKENDS)
    assert torch.equal(ours, expected)


def test_nearest_neighbors_by_hand():
    line = torch.tensor([[0.0, 0, 0], [3, 0, 0], [1, 0, 0]])
    assert nearest_neighbors(line, 4, 1).tolist() == [[0, 2, 1, 1], [1, 2, 0, 0], [2, 0, 1, 1]]


def test_a_gated_convolution_by_hand():
    gates, rows = torch.zeros(2, 1), torch.tensor([[0, 1], [1, 1]])  # each gate is then one half
    value, kernels = torch.tensor([[2.0], [10]]), torch.tensor([[[1.0], [3]], [[1], [1]]])
    assert gated_convolution(gates, gates, value, kernels, rows).flatten().tolist() == [16, 10]


def test_the_gated_convolutions_kernel_has_the_references_values_and_gradients():
    shapes = ((300, 8), (300, 8), (300, 32), (300, 5, 24))
    leaves = [(3 * torch.randn(shape)).requires_grad_() for shape in shapes]
    rows, upstream, results = torch.randint(300, (300, 5)), torch.randn(300, 8, 32), []
    for backend in BACKENDS:
        out = gated_convolution(*leaves[:3], leaves[3][..., 8:16], rows, backend)
        results.append([out, *torch.autograd.grad(out, leaves, upstream)])
    assert_close(*results, atol=2e-3, rtol=1e-4)
    with pytest.raises(IndexError):
        gated_convolution(*leaves[:3], leaves[3][..., :8], rows + 1 + 299 - rows.max())


@pytest.mark.parametrize("backend", BACKENDS)
def test_box_misfits_by_hand(backend):
    box, centers = torch.tensor([[[0.0, 0, 0, 0.9, 0.9, 0.9]]]), torch.tensor([[0.5, 1.85]] * 3)
    voted = torch.stack([box[0, 0], box[0, 0] + 0.5], dim=1)
    found = box_misfits(box, centers[None], voted[None], backend)
    assert_close(found[:, 0, 0], torch.tensor([[0, 2.85], [0, 6], [0, 3]]))


def test_the_mask_heads_kernels_have_the_references_values():
    low = torch.randn(3, 7, 3)
    boxes = torch.cat([low, low + torch.rand(3, 7, 3)], dim=2)
    centers, voted = torch.randn(3, 101, 3).mT, torch.randn(3, 6, 101)
    assert_close(*(box_misfits(boxes, centers, voted, backend) for backend in BACKENDS))
    is_member = torch.rand(3, 7, 101) < 0.03
    is_member[0, 0], is_member[1, 1] = False, torch.arange(101) == 100
    ours, plain = (member_max(voted, is_member, backend) for backend in BACKENDS)
    assert torch.equal(ours, plain) and torch.equal(ours[1, 1], voted[1, :, 100])
    assert (ours[0, 0] == -torch.inf).all()
    with pytest.raises(ValueError, match="must be"):
        box_misfits(boxes, centers, voted[..., :100])
    with pytest.raises(ValueError, match="must be"):
        member_max(voted, is_member[:2])
