"""A room comes into the models' frame however it was saved."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from mmlang3d.geometry.floor import storey_of
from mmlang3d.io.annotations.boxes import BoxRow
from mmlang3d.io.sources import ScanSource
from mmlang3d.preparation import read_own_scan
from mmlang3d.preparation.canonical_frame import prepare
from mmlang3d.preparation.labelled_scans import place_boxes
from mmlang3d.structures.cloud import Cloud
from mmlang3d.structures.room import Instance
from mmlang3d.utils.errors import DataError

KNOWN = {"up": "z", "units": "m"}


def box(size, place, heading=0):
    """Standing at ``place``, and then rotated in steps of 90 degrees about the origin."""
    mesh = trimesh.creation.box(size).apply_translation(np.add(place, (0, 0, size[2] / 2)))
    return mesh.apply_transform(
        trimesh.transformations.rotation_matrix(heading * np.pi / 2, (0, 0, 1))
    )


def shell(height, has_ceiling=False):
    mesh = box((5.5, 4.5, height), (0, 0, 0))
    mesh.update_faces(has_ceiling | (mesh.face_normals[:, 2] < 0.5))
    return mesh


def furniture():
    """A table with six chairs, a sofa, a sideboard and a wardrobe, without their undersides."""
    parts = [box((1.8, 0.9, 0.04), (0, 0, 0.71))]
    for x, y, heading in [(-0.45, 0.7, 0), (0.45, 0.7, 0), (0, 1.15, 1)]:
        for rotation in (heading, heading + 2):
            parts.append(box((0.45, 0.45, 0.05), (x, y, 0.41), rotation))
            parts.append(box((0.45, 0.04, 0.42), (x, y + 0.22, 0.46), rotation))
    parts += [box((2, 0.65, 0.44), (1, -1.7, 0)), box((2, 0.22, 0.85), (1, -2.13, 0))]
    parts += [box((1.6, 0.5, 0.88), (-1.2, 2, 0)), box((0.6, 1.2, 2), (-2.45, -1.4, 0))]
    mesh = trimesh.util.concatenate(parts)
    mesh.update_faces(mesh.face_normals[:, 2] > -0.5)
    return mesh


def scanned(mesh, density=300):
    points = trimesh.sample.sample_surface(mesh, int(density * mesh.area), seed=0)[0]
    return np.asarray(points) + np.random.default_rng(0).normal(0, 0.003, points.shape)


@pytest.fixture(scope="module")
def room():
    return scanned(shell(2.6) + furniture())


def canonicalised(cloud, **options):
    cloud = cloud if isinstance(cloud, Cloud) else Cloud(np.asarray(cloud, dtype=float))
    return prepare(cloud, ScanSource(Path("room.ply")), **options)


def kept(own):
    return own.frame.to_input(own.scan.points)


def rotation_of(axes, angles):
    return Rotation.from_euler(axes, angles, degrees=True).as_matrix()


def test_a_level_room_is_only_shifted(room):
    own = canonicalised(room)
    assert not own.steps and not own.floors and np.array_equal(own.frame.matrix[:3, :3], np.eye(3))
    np.testing.assert_allclose(kept(own), room, atol=1e-5)


@pytest.mark.parametrize(
    ("axes", "angles"), [("zx", [33, -90]), ("x", 180), ("x", 15), ("zy", [20, 90]), ("z", 33)]
)
def test_a_rotated_room_is_levelled_and_aligned(room, axes, angles):
    rotation = rotation_of(axes, angles)
    points = room @ rotation.T + 4e6
    own = canonicalised(points)
    net = own.frame.matrix[:3, :3] @ rotation
    assert net[2, 2] > np.cos(np.deg2rad(1.5)) and abs(net[0, :2]).min() < np.deg2rad(3)
    np.testing.assert_allclose(kept(own), points, rtol=0, atol=1e-4)


def test_flags_override_the_guesses(room):
    own = canonicalised(room @ rotation_of("zx", [33, 10]).T / 4, up="-z", align=False, scale=4)
    assert own.steps == ("took -z as up", "scaled lengths by 4")


@pytest.mark.parametrize(
    ("units", "factor"), [("ft", 3.2808), ("in", 39.37), ("cm", 100), ("mm", 1e3)]
)
def test_a_unit_is_recognised(room, units, factor):
    own = canonicalised(room * factor)
    assert (own.frame.up, own.frame.units, own.frame.scale) == ("z", units, 1)


@pytest.mark.parametrize("factor", [0.003, 0.4, 0.6, 1.9, 12])
def test_a_room_of_no_scale_is_measured_by_its_furniture(room, factor):
    own = canonicalised(room * factor @ rotation_of("zx", [25, -90]).T)
    assert own.frame.up == "y" and own.frame.scale * factor == pytest.approx(1, abs=0.08)
    assert f"scaled lengths by {own.frame.scale:g} (estimated from the room)" in own.steps


@pytest.mark.parametrize(
    ("recorded", "given", "metres"), [("m", None, 1), ("ft", None, 0.3048), ("ft", "cm", 0.01)]
)
def test_a_recorded_unit_stands_unless_another_is_given(room, recorded, given, metres):
    assert canonicalised(Cloud(room * 1.9, units=recorded), units=given).frame.metres == metres


@pytest.mark.parametrize(("height", "has_ceiling"), [(4.9, False), (5.5, True), (8.5, True)])
def test_a_tall_hall_stays_as_it_is(height, has_ceiling):
    assert not canonicalised(scanned(shell(height, has_ceiling) + furniture(), 150)).steps


def test_a_close_up_stays_as_it_is(room):
    assert not canonicalised(room[(np.abs(room[:, :2] - (0.6, 0.3)) < 0.9).all(axis=1)]).steps


def half(points):
    return points[points[:, 1] < 0]


def depth_frame(points):
    rays = (points - (0.5, -2, 1.4)) @ rotation_of("zx", [20, 110]).T
    return points[(np.abs(rays[:, :2]) < (0.65, 0.5) * rays[:, 2:]).all(axis=1)]


def lidar_sweep(points):
    rays = points - (1.8, 0.5, 1.2)
    elevations = np.rad2deg(np.arcsin(rays[:, 2] / np.linalg.norm(rays, axis=1)))
    return points[(elevations % 2 < 0.5) & (np.abs(elevations) < 32)]


@pytest.mark.parametrize(
    ("form", "angles"),
    [
        (half, [0, -90]),
        (half, [0, 90]),
        (depth_frame, [20, 110]),
        (lidar_sweep, [40, 0]),
        (lidar_sweep, [40, 180]),
    ],
)
def test_a_part_of_a_room_is_set_upright(room, form, angles):
    rotation = rotation_of("zx", angles)
    own = canonicalised(form(room) @ rotation.T)
    assert (own.frame.rotation @ rotation)[2, 2] > np.cos(np.deg2rad(3)) and own.frame.metres == 1


@pytest.mark.parametrize(
    "outliers", [np.full((2000, 3), 100.0), [[0, 0, -3]], [[4e6, 5e5, 0]], [[1e300, 0, 0]]]
)
def test_outliers_change_nothing(room, outliers):
    own = canonicalised(np.vstack([room, outliers]))
    assert own.steps == (f"left out {len(outliers)} points",)
    np.testing.assert_allclose(kept(own), room, atol=1e-5)


@pytest.mark.parametrize(
    ("share", "reach", "factor"), [(0.01, 3, 1), (0.1, 1.2, 1), (0.4, 3, 1), (0.1, 3, 39.37)]
)
def test_floaters_are_left_out_inside_the_room_and_about_it(room, share, reach, factor):
    floaters = np.random.default_rng(0).normal((0, 0, 1.3), reach, (int(share * len(room)), 3))
    own = canonicalised(np.vstack([room, floaters]) * factor)
    assert own.frame.up == "z" and own.frame.metres * factor == pytest.approx(1, abs=1e-4)
    distances = KDTree(room).query(kept(own) / factor)[0]
    assert (distances < 1e-4).sum() > 0.99 * len(room)
    assert (distances > 0.3).sum() < 0.03 * len(floaters)


@pytest.mark.parametrize("factor", [1, 0.4])
def test_clumps_of_floaters_move_neither_the_floor_nor_the_scale(room, factor):
    rng = np.random.default_rng(0)
    clumps = rng.normal((0, 0, 1.3), 2.5, (60, 1, 3)) + rng.normal(0, 0.08, (60, 70, 3))
    own = canonicalised(np.vstack([room, *clumps]) * factor)
    assert own.frame.up == "z" and own.frame.metres * factor == pytest.approx(1, abs=0.08)
    assert KDTree(kept(own) / factor).query(room)[0].max() < 1e-4
    assert kept(own)[:, 2].min() / factor > -0.3


def test_map_coordinates_that_float32_has_ruined_are_refused(room):
    assert not canonicalised(Cloud((room + 1e5).astype(np.float32))).steps
    ruined = Cloud((room + np.array([5e5, 4e6, 0])).astype(np.float32))
    with pytest.raises(DataError, match=r"float32.*exact to 0\.25.*float64"):
        canonicalised(ruined)
    assert len(canonicalised(ruined, **KNOWN).scan.points) > 0.9 * len(room)


def test_boxes_of_which_most_miss_the_scan_are_refused(room):
    own = canonicalised(room)
    on_floor = [BoxRow(n, (n / 2, 0, 0, 0.5, 0.5, 0.5), "box") for n in range(3)]
    outside = [BoxRow(n, (n, 9, 0, 0.5, 0.5, 0.5), "box") for n in range(3, 7)]
    assert "1 of the 4 boxes" in place_boxes([*on_floor, outside[0]], own, "boxes.json")[1][0]
    with pytest.raises(DataError, match=r"boxes\.json: 4 of the 7 boxes.*own frame and unit"):
        place_boxes(on_floor + outside, own, "boxes.json")


@pytest.mark.parametrize("times", [9, 40])
def test_a_spot_where_the_scanner_lingered_is_thinned_and_the_rest_kept(room, times):
    room, rng = room[::2], np.random.default_rng(0)
    distances = np.linalg.norm(room - (0.5, 0, 0.75), axis=1)
    spot = rng.choice(room[distances < 0.3], times * len(room))
    own = canonicalised(np.vstack([room, spot + rng.normal(0, 0.003, spot.shape)]))
    assert not own.steps and len(own.scan.points) < 1.2 * len(room)
    assert KDTree(kept(own)).query(room[distances > 0.5])[0].max() < 1e-4


def test_plain_walls_stay_about_a_finely_modelled_object():
    mesh = shell(2.6, has_ceiling=True) + trimesh.creation.icosphere(5, 0.3).apply_translation(
        (0, 0, 0.3)
    )
    own = canonicalised(Cloud(np.array(mesh.vertices), triangles=np.array(mesh.faces)))
    assert not own.steps and (np.abs(kept(own)[:, 0]) > 2.7).sum() > 5000


def test_a_meshs_stray_vertex_is_left_out_with_its_faces():
    mesh = (shell(2.6) + furniture()).subdivide_to_size(0.4)
    points = np.array(mesh.vertices)
    points[100] = 5000
    own = canonicalised(Cloud(points, triangles=np.array(mesh.faces)))
    assert own.steps == ("left out 1 points",) and np.abs(own.scan.points).max() < 3


def test_noise_is_smoothed(room):
    own = canonicalised(room + np.random.default_rng(1).normal(0, 0.03, room.shape))
    is_open_floor = (room[:, 2] < 0.02) & (np.abs(room[:, :2]) < 1.2).all(axis=1)
    assert own.steps == ("smoothed its noise",) and kept(own)[is_open_floor, 2].std() < 0.015


@pytest.mark.parametrize(
    ("rise", "count", "has_ceiling", "factor"),
    [(2.8, 2, False, 1), (2.85, 2, True, 1), (3.3, 3, True, 1), (3.2, 2, True, 3.2808)],
)
def test_storeys_are_found_and_each_object_is_told_its_own(rise, count, has_ceiling, factor):
    storey = scanned(shell(2.6, has_ceiling) + furniture(), 150)
    own = canonicalised(
        np.vstack([storey + np.array([0, 0, rise * n]) for n in range(count)]) * factor
    )
    np.testing.assert_allclose(own.floors, rise * np.arange(count), atol=0.05)
    assert (
        np.bincount(storey_of(own.scan.points[:, 2], own.floors)).tolist() == [len(storey)] * count
    )
    lamps = [Instance(np.array([0, 0, z, 0.3, 0.3, 0.3]), "lamp", "") for z in (2.4, rise + 0.15)]
    assert [item["storey"] for item in replace(own, instances=tuple(lamps)).objects] == [0, 1]


def test_a_lowered_part_of_a_ceiling_is_no_floor():
    hall = shell(4.5, has_ceiling=True) + furniture() + box((2.5, 4.4, 0.01), (1.45, 0, 2.5))
    points = scanned(hall, 150)
    is_hidden = (points[:, 0] > 0.25) & (points[:, 2] > 2.55)
    assert not canonicalised(points[~is_hidden], **KNOWN).floors


def no_room(name):
    normal = np.random.default_rng(0).normal(size=(5000, 3))
    return {
        "a point": np.ones((50, 3)),
        "three points, far apart": 1000 * np.eye(3),
        "a line": normal[:, :1] * (1, 1, 0),
        "a plane": normal * (2, 2, 0),
        "a ball": 2 * normal / np.linalg.norm(normal, axis=1, keepdims=True),
        "fog": normal,
        "hills": np.c_[30 * normal[:, :2], np.sin(2 * normal[:, :2]).sum(1)],
    }[name]


@pytest.mark.parametrize(
    "name", ["a point", "three points, far apart", "a line", "a plane", "a ball", "fog", "hills"]
)
def test_what_is_no_room_is_refused_until_flags_settle_it(name):
    with pytest.raises(DataError, match=r"room\.ply.*not look like a room.*--units.*--scale.*--up"):
        canonicalised(no_room(name))
    own = canonicalised(no_room(name), **KNOWN)
    assert own.frame.metres == 1 and np.isfinite(own.scan.points).all()


@pytest.mark.parametrize("scan", ["scene0002_00", "scene0004_00"])
@pytest.mark.parametrize(("sign", "up"), [(1, "z"), (-1, "-z")])
def test_real_rooms_with_slight_evidence_are_set_upright(real_data, scan, sign, up):
    points = np.load(real_data / f"scannet/rooms/tune/{scan}.npz")["xyz"] * (1.0, sign, sign)
    assert canonicalised(points).frame.up == up


@pytest.mark.parametrize(
    ("name", "up"), [("polycam_room.glb", "y"), ("office_chairs.ply", "z"), ("room_scan1.pcd", "z")]
)
def test_real_scans_in_metres_stay_so(real_data, name, up):
    own = read_own_scan(real_data / "phone" / name)
    assert (own.frame.up, own.frame.metres, own.floors) == (up, 1, ())


def test_a_low_scan_without_walls_is_not_shrunk_to_make_its_shelves_a_table(real_data):
    points = np.load(real_data / "scannet/instances/train/scene0632_00.npz")["xyz_mm"] / 1000
    assert canonicalised(points).frame.metres == 1


def garden(trees, has_fence=False):
    rng = np.random.default_rng(0)
    xy = rng.uniform(-6, 6, (15_000, 2))
    parts = [np.c_[xy, 0.1 * np.sin(xy[:, 0] / 2)]]
    for x, y, z in trees:
        parts += [rng.normal((x, y, z), z / 7, (2000, 3)), scanned(box((0.2, 0.2, z), (x, y, 0)))]
    if has_fence:
        parts += [scanned(box((12, 0.02, 1.2), (0, 6, 0), side), 60) for side in range(2)]
    return np.concatenate(parts)


@pytest.mark.parametrize("units", [None, "m"])
@pytest.mark.parametrize("has_fence", [False, True])
def test_an_outdoor_scene_is_refused_unless_its_unit_is_given(has_fence, units):
    points = garden([(-3, -3, 4.5), (3, -2, 5), (0, 3, 4.5), (4, 4, 5)], has_fence)
    with pytest.raises(DataError, match="--units"):
        canonicalised(Cloud(points, units=units))
    assert len(canonicalised(points, **KNOWN).scan.points) > 10_000


def test_rolling_land_is_refused():
    xy = np.random.default_rng(0).uniform(-8, 8, (30_000, 2))
    with pytest.raises(DataError, match="outdoor"):
        canonicalised(Cloud(np.c_[xy, np.sin(xy[:, 0] / 4)], units="m"))


@pytest.mark.parametrize("bend", [0, 0.02])
def test_tables_on_a_floor_without_walls_are_not_outdoors(bend):
    rng = np.random.default_rng(0)
    floor = np.c_[rng.uniform(-3, 3, (20_000, 2)), np.zeros(20_000)]
    top = np.c_[rng.uniform((-1, -0.5), (1, 0.5), (1500, 2)), np.full(1500, 0.74)]
    points = np.concatenate([floor, top + np.array([0, 1, 0]), top - np.array([0, 1, 0])])
    points[:, 2] += bend * np.square(points[:, :2]).sum(1)  # as a scanner's drift leaves it
    assert canonicalised(Cloud(points, units="m")).frame.up == "z"


@pytest.mark.parametrize("has_ceiling", [False, True])
def test_a_floor_of_a_hundred_rooms_is_not_outdoors(has_ceiling):
    one = scanned(shell(2.6, has_ceiling) + furniture(), 15)
    floor = np.concatenate([np.add(one, (5.6 * x, 4.6 * y, 0)) for x, y in np.ndindex(10, 10)])
    assert canonicalised(Cloud(floor, units="m")).frame.up == "z"


@pytest.mark.parametrize(("up", "angle"), [("z", 0), ("y", -90), ("-y", 90)])
def test_ducts_and_beams_are_not_the_furniture_of_an_upturned_room(up, angle):
    ducts = [box((5.5, 0.4, 0.4), (0, y, 3.3)) for y in (-1.4, 0.1, 1.2)]
    beams = [box((0.2, 4.5, 0.3), (x, 0, 3.8)) for x in (-1.8, -0.6, 0.6, 1.8)]
    loft = scanned(trimesh.util.concatenate([shell(4.1, True), furniture(), *ducts, *beams]))
    assert canonicalised(loft @ rotation_of("x", angle).T).frame.up == up
