import os
import subprocess
import sys

import pytest
import torch

from mmlang3d.ops import (
    ball_query,
    furthest_point_sample,
    gather_points,
    neighbor_max,
    radius_neighbors,
)

both_backends = pytest.mark.parametrize("backend", ["cpu", "reference"])
CLOUDS = {
    "uniform": lambda n: torch.rand(3, n, 3) * 8 - 4,
    "flat": lambda n: torch.rand(3, n, 3) * torch.tensor([1, 1, 0]),
    "ties": lambda n: torch.randint(4, (3, n, 3)).float(),
    "one place": lambda n: torch.ones(3, n, 3),
    "huge": lambda n: torch.randn(3, n, 3) * 1e30,
    "strided": lambda n: torch.rand(3, n, 10)[..., :3],
}


def line(*positions):
    return torch.tensor([[(x, 0.0, 0.0) for x in positions]])


@both_backends
def test_furthest_points_by_hand(backend):
    picked = furthest_point_sample(line(0, 1, 10, 4, 8), 6, backend=backend)
    assert picked.dtype == torch.int32
    assert picked.tolist() == [[0, 2, 3, 4, 1, 0]]


@both_backends
def test_ball_query_by_hand(backend):
    xyz, centers = line(9, 0.5, 0, 1, 0.1), line(0, 9, 50)
    found = ball_query(0, 1, 4, xyz, centers, backend=backend)
    assert found.dtype == torch.int32
    assert found.tolist() == [[[1, 2, 4, 1], [0, 0, 0, 0], [0, 0, 0, 0]]]
    assert ball_query(0.5, 1, 3, xyz, centers, backend=backend)[0, 0].tolist() == [1, 2, 1]


@pytest.mark.parametrize("cloud", CLOUDS.values(), ids=CLOUDS)
@pytest.mark.parametrize("count", [1, 31, 128, 129, 3000])
def test_native_kernels_equal_the_references(cloud, count):
    xyz = cloud(count)
    picked = furthest_point_sample(xyz, 150, backend="cpu")
    assert torch.equal(picked, furthest_point_sample(xyz, 150, backend="reference"))
    for radii in ((0, 0.3), (0.5, 1.0)):
        arguments = (*radii, 12, xyz, gather_points(xyz, picked))
        native, reference = (ball_query(*arguments, backend=b) for b in ("cpu", "reference"))
        assert torch.equal(native, reference)


def test_sampling_sampled_points_returns_their_head():
    xyz = torch.rand(2, 2000, 3)
    again = furthest_point_sample(gather_points(xyz, furthest_point_sample(xyz, 200)), 100)
    assert torch.equal(again, torch.arange(100, dtype=torch.int32).expand(2, -1))


def test_radius_neighbors_are_strict_and_uncapped():
    assert radius_neighbors(line(0, 1, 1.5), 1).to_mask()[0, 0].int().tolist() == [
        [1, 0, 0],
        [0, 1, 1],
        [0, 1, 1],
    ]
    assert radius_neighbors(torch.rand(1, 700, 3), 2).to_mask().all()


def test_bad_clouds_are_refused():
    with pytest.raises(ValueError, match="NaN"):
        furthest_point_sample(line(0, float("nan")), 2)
    with pytest.raises(ValueError, match=r"\(batch, points, 3\)"):
        furthest_point_sample(torch.rand(1, 0, 3), 2)
    with pytest.raises(ValueError, match="batch size"):
        ball_query(0, 1, 2, torch.rand(2, 4, 3), torch.rand(1, 4, 3))


def _sample_in_worker(clouds):
    return furthest_point_sample(torch.stack(clouds), 20)


def test_kernels_run_in_forked_data_workers():
    xyz = torch.rand(4, 500, 3)
    expected = furthest_point_sample(xyz, 20)  # the parent has used its threads first
    loader = torch.utils.data.DataLoader(
        xyz,
        4,
        num_workers=1,
        collate_fn=_sample_in_worker,
        multiprocessing_context="fork",
        timeout=60,
    )
    assert torch.equal(next(iter(loader)), expected)


def test_without_a_compiler_the_reference_serves_and_torch_is_all_that_is_needed(tmp_path):
    code = (
        "import sys, torch; from mmlang3d.ops import furthest_point_sample as sample\n"
        "for _ in range(2): print(sample(torch.eye(3)[None], 2).tolist())\n"
        "assert not {'mmcv', 'mmengine', 'mmdet3d'} & set(sys.modules)"
    )
    env = dict(os.environ, CXX="no-such-compiler", MMLANG3D_CACHE=str(tmp_path))
    env.pop("PYTHONWARNINGS", None)
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout == "[[0, 1]]\n" * 2
    assert done.stderr.count("falls back") == 1


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_neighbor_max_is_the_maximum_over_each_group(backend):
    values, groups = torch.randn(2, 50, 19, requires_grad=True), torch.randint(50, (2, 7, 5))
    ours = neighbor_max(values, groups, backend=backend)
    plain = gather_points(values, groups).max(2).values
    assert torch.equal(ours, plain)
    assert torch.equal(*(torch.autograd.grad(out.sum(), values)[0] for out in (ours, plain)))


@pytest.mark.parametrize("index", [4, -1])
def test_no_index_reaches_another_cloud(index):
    clouds, indices = torch.arange(8.0).view(2, 4, 1), torch.tensor([[[index]], [[0]]])
    for op in (gather_points, neighbor_max):
        with pytest.raises(IndexError):
            op(clouds, indices)
