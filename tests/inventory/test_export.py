import csv
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from plyfile import PlyData
from small_room import small_room

from mmlang3d.geometry.boxes import box_of_points
from mmlang3d.geometry.oriented_boxes import OrientedBox, level_axes
from mmlang3d.utils.errors import UserError


def test_the_inventory_is_in_the_scans_unit_and_formulas_stay_text(tmp_path):
    room = small_room("y", "mm")
    room.rename(5, "=1+1")
    room.export(tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        table, *_, cabinet = csv.DictReader(file)
    assert table["id"] == "7" and table["score"] == "0.9"
    assert table["caption"] == "This is a brown table. It is next to a chair."
    numbers = [float(table[f"{part}_{axis}"]) for part in ("center", "size") for axis in "xyz"]
    assert numbers == [10_000, 1400, -20_000, 1200, 700, 800]
    assert (table["label_score"], table["next_labels"]) == ("0.8", "stool (0.20)")
    assert [cabinet[key] for key in ("label", "label_score", "next_labels")] == ["'=1+1", "1.0", ""]


def test_the_ply_has_the_users_own_vertices_and_faces(tmp_path):
    room = small_room("y", "mm")
    points = room.source.points.copy()
    points[-1] = np.nan
    room.source = replace(room.source, points=points, triangles=np.array([[0, 1, 2], [9, 8, 7]]))
    room.export(tmp_path / "a.ply")
    ply = PlyData.read(tmp_path / "a.ply")
    np.testing.assert_array_equal(np.stack([ply["vertex"][axis] for axis in "xyz"], 1), points)
    assert np.stack(ply["face"]["vertex_indices"]).tolist() == [[0, 1, 2], [9, 8, 7]]
    ids = ply["vertex"]["object_id"]
    assert set(ids) == {-1, 3, 5, 7, 12}
    assert np.array_equal(np.flatnonzero(ids == 12), room.instance(12).own_points)


def test_the_glb_has_named_boxes_that_turn_to_their_headings(tmp_path):
    room = small_room("y", "mm")
    table = room.instance(7)
    true = OrientedBox(table.box[:3], np.array([1.2, 0.4, 0.7]), level_axes(0.5))
    points = room.source.points.copy()
    points[table.own_points] = room.frame.to_input(
        np.resize(true.corners, (len(table.own_points), 3))
    )
    table = replace(table, box=box_of_points(true.corners), heading=0.5)
    room = replace(
        room, source=replace(room.source, points=points), instances=(table, *room.instances[1:])
    )
    room.rename(5, "\u6905\u5b50")
    room.export(tmp_path / "a.glb")
    scene = trimesh.load_scene(tmp_path / "a.glb")
    assert set(scene.graph.nodes_geometry) == {"7 table", "3 chair", "12 chair", "5 \u6905\u5b50"}
    pose, name = scene.graph["7 table"]
    corners = trimesh.transform_points(scene.geometry[name].vertices, pose)
    apart = np.linalg.norm(corners[:, None] - room.frame.to_input(true.corners) / 1000, axis=2)
    assert apart.min(0).max() < 1e-4
    np.testing.assert_allclose(pose[:3, 0], [np.cos(0.5), 0, -np.sin(0.5)], atol=1e-6)


@pytest.mark.parametrize(("up", "units"), [("z", "m"), ("y", "mm"), ("-x", "mm")])
def test_the_glb_is_in_metres_with_y_up(tmp_path, up, units):
    room = small_room(up, units, spacing=0.3)
    room.instances = (replace(room.instance(7), heading=None),)
    room.export(tmp_path / "a.glb")
    bounds = trimesh.load(tmp_path / "a.glb").bounds
    np.testing.assert_allclose(bounds, [[9.4, 1.05, -20.4], [10.6, 1.75, -19.6]], atol=1e-4)


@pytest.mark.parametrize("name", ["a.csv", "a.ply", "a.glb"])
def test_an_export_replaces_only_an_earlier_one_that_nobody_has_edited(tmp_path, name):
    room, path = small_room(spacing=0.3), tmp_path / name
    room.export(path)
    first = path.read_bytes()
    room.delete(7)
    room.export(path)
    second = path.read_bytes()
    assert second != first
    for theirs in (second + b"99,safe\r\n", second[:-1] + b"?", b"of another program"):
        path.write_bytes(theirs)
        with pytest.raises(UserError, match="left as it is"):
            room.export(path)
        assert path.read_bytes() == theirs
    (copy := tmp_path / "elsewhere" / name).parent.mkdir()
    copy.write_bytes(second)
    room.export(copy)  # nothing is lost, though that folder has no record
