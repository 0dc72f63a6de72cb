"""A room comes into the models' frame however it was saved."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mmlang3d.preparation import read_own_scan
from mmlang3d.preparation.orientation import find_orientation
from mmlang3d.synthetic.furnished.export import generate_furnished_room


@pytest.fixture(scope="module")
def room():
    return generate_furnished_room(np.random.default_rng(3)).scan


def read(tmp_path, points, **options):
    np.save(tmp_path / "room.npy", points)
    return read_own_scan(tmp_path / "room.npy", **options)


def test_a_level_room_is_only_shifted(room, tmp_path):
    own = read(tmp_path, room.points)
    assert not own.steps and np.array_equal(own.frame.matrix[:3, :3], np.eye(3))


@pytest.mark.parametrize(
    ("axes", "angles"), [("zx", [33, -90]), ("x", 180), ("x", 15), ("zy", [20, 90]), ("z", 33)]
)
def test_a_turned_room_is_levelled_and_aligned(room, tmp_path, axes, angles):
    turn = Rotation.from_euler(axes, angles, degrees=True).as_matrix()
    points = room.points @ turn.T + 4e6
    own = read(tmp_path, points)
    net = own.frame.matrix[:3, :3] @ turn
    assert net[2, 2] > np.cos(np.deg2rad(1.5)) and abs(net[0, :2]).min() < np.deg2rad(3)
    np.testing.assert_allclose(own.frame.to_input(own.scan.points), points, rtol=0, atol=1e-4)


def test_flags_override_the_guesses(room, tmp_path):
    turn = Rotation.from_euler("zx", [33, 10], degrees=True).as_matrix()
    own = read(tmp_path, room.points @ turn.T / 4, up="-z", align=False, scale=4)
    assert own.steps == ("took -z as up", "scaled lengths by 4")


@pytest.mark.parametrize("strays", [np.full((20, 3), 100.0), [[0, 0, -3]], [[4e6, 5e5, 0]]])
def test_strays_change_nothing(room, tmp_path, strays):
    clean, own = read(tmp_path, room.points), read(tmp_path, np.vstack([room.points, strays]))
    assert f"{len(strays)} stray" in own.warnings[0]
    np.testing.assert_allclose(own.scan.points, clean.scan.points, atol=1e-3)


@pytest.mark.parametrize(("factor", "remedy"), [(0.28, "--scale"), (3.28, "--units ft")])
def test_a_room_of_no_likely_size_names_the_remedy(room, tmp_path, factor, remedy):
    assert remedy in " ".join(read(tmp_path, room.points * factor).warnings)


@pytest.mark.parametrize("points", [np.ones((1, 3)), np.ones((50, 3)), np.eye(3)])
def test_a_few_points_are_read_with_a_warning(tmp_path, points):
    own = read(tmp_path, points)
    assert np.isfinite(own.scan.points).all() and "no room is that small" in own.warnings[-1]


@pytest.mark.parametrize("scan", ["scene0002_00", "scene0004_00"])
@pytest.mark.parametrize(("sign", "up"), [(1, "z"), (-1, "-z")])
def test_real_rooms_with_slight_evidence_are_set_upright(real_data, scan, sign, up):
    points = np.load(real_data / f"scannet/rooms/tune/{scan}.npz")["xyz"] * (1.0, sign, sign)
    assert find_orientation(points, None, "z", None).up == up
