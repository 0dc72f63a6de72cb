"""One room in every form that a user may bring."""

import faulthandler
import json
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from plyfile import PlyData
from scan_writers import WRITERS

from mmlang3d.evaluation.submissions.captioning import read_submission
from mmlang3d.evaluation.submissions.grounding import read_grounding_submission
from mmlang3d.geometry.boxes import box_corners
from mmlang3d.io import read_references, read_scan
from mmlang3d.io.annotations.boxes import read_boxes_of_scan
from mmlang3d.io.formats.clouds import read_cloud
from mmlang3d.io.formats.ply import read_ply
from mmlang3d.preparation import read_own_scan
from mmlang3d.structures.frame import UPRIGHT, Frame
from mmlang3d.utils import limits
from mmlang3d.utils.errors import DataError, UserError


@pytest.fixture(scope="module")
def folder(rooms):
    return rooms / "scannet/scans/valroom0000_00"


@pytest.fixture(scope="module")
def mesh(folder):
    read = read_ply(folder / "valroom0000_00_vh_clean_2.ply")
    return read.points, read.colors, read.triangles


@pytest.mark.parametrize("name", WRITERS)
def test_each_form_gives_the_same_points_and_colours(mesh, tmp_path, name):
    WRITERS[name](tmp_path / name, *mesh)
    own = read_own_scan(tmp_path / name)
    # A texture holds more than its vertices do, so points on the faces follow them.
    given = slice(len(mesh[0]) if "textured" in name else None)
    np.testing.assert_allclose(own.frame.to_input(own.scan.points[given]), mesh[0], atol=1e-5)
    assert np.array_equal(own.scan.colors[given], mesh[1]) and not own.warnings
    floor = own.scan.normals[own.scan.points[:, 2] < 0.03]
    assert np.median(floor[:, 2]) > 0.9


def test_normals_survive_points_that_many_frames_saw_with_noise(mesh, tmp_path):
    points = np.repeat(mesh[0], 15, axis=0)
    noise = np.random.default_rng(0).normal(0, 0.005, points.shape)
    np.save(tmp_path / "frames.npy", points + noise)
    scan = read_own_scan(tmp_path / "frames.npy").scan
    assert np.median(scan.normals[scan.points[:, 2] < 0.03, 2]) > 0.98


@pytest.mark.parametrize("name", ["text.PLY", "text.pcd", "mesh.obj"])
def test_text_forms_may_have_stray_spaces_and_windows_line_ends(mesh, tmp_path, name):
    WRITERS[name](path := tmp_path / name, mesh[0][:3], mesh[1][:3], [[0, 1, 2]])
    path.write_bytes(path.read_bytes().replace(b"\n", b" \r\n") + b"  \r\n")
    np.testing.assert_allclose(read_cloud(path).points, mesh[0][:3], atol=1e-6)


def test_quads_textures_and_placed_parts(tmp_path):
    corners = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n"
    header = "element vertex 4\n" + "".join(f"property float {a}\n" for a in "xyz")
    header += "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
    (tmp_path / "text.ply").write_text(f"ply\nformat ascii 1.0\n{header}{corners}4 0 1 2 3\n")
    ply = PlyData.read(tmp_path / "text.ply")
    PlyData(ply.elements, text=False).write(tmp_path / "binary.ply")
    for name in ("text.ply", "binary.ply"):
        assert read_cloud(tmp_path / name).triangles.tolist() == [[0, 1, 2], [0, 2, 3]]
    scene = trimesh.Scene()
    for x, color in ((0, (200, 10, 10)), (5, (10, 10, 200))):
        paint = trimesh.visual.TextureVisuals(
            np.full((3, 2), 0.5), image=Image.new("RGB", (2, 2), color)
        )
        part = trimesh.Trimesh(np.eye(3), [[0, 1, 2]], visual=paint, process=False)
        scene.add_geometry(part, transform=trimesh.transformations.translation_matrix([x, 0, 0]))
    scene.export(tmp_path / "parts.glb")
    cloud = read_cloud(tmp_path / "parts.glb")
    assert {(p[0] > 3, c[0] > 100) for p, c in zip(cloud.points, cloud.colors, strict=True)} == {
        (False, True),
        (True, False),
    }


def test_odd_scans_are_named(mesh, tmp_path):
    xyz = mesh[0][:, [0, 2, 1]] * [1000, 1000, -1000] + 4e6
    xyz[:3] = np.nan
    np.save(path := tmp_path / "room.npy", xyz)
    found = read_own_scan(path)
    assert len(found.warnings) == 1 and "no colour" in found.warnings[0]
    assert found.steps[:2] == (
        "took y as up",
        "scaled lengths by 0.001 (they look like millimetres)",
    )
    assert found.steps[-1] == "left out 3 points"
    own = read_own_scan(path, up="y", units="mm", align=False)
    np.testing.assert_allclose(
        np.ptp(own.scan.points, axis=0), np.ptp(mesh[0][3:], axis=0), atol=1e-4
    )


def test_aligning_finds_the_walls(folder):
    rotated = read_own_scan(folder / "valroom0000_00_vh_clean_2.ply", align=True)
    rotation = rotated.frame.matrix @ np.linalg.inv(read_scan(folder).alignment)
    assert abs(rotation[0, :2]).min() < np.deg2rad(2) < abs(rotated.frame.matrix[0, :2]).min()


@pytest.mark.parametrize("up", UPRIGHT)
def test_a_box_maps_back_to_the_inputs_frame(up):
    alignment = trimesh.transformations.rotation_matrix(0.4, [0, 0, 1], [1, 2, 0])
    frame, box = Frame(up, "cm", alignment), np.array([1.0, 2, 3, 0.2, 0.4, 0.6])
    axis = UPRIGHT[up][2]
    assert np.linalg.det(UPRIGHT[up]) == 1 and axis["xyz".index(up[-1])] == (-1 if "-" in up else 1)
    np.testing.assert_allclose(frame.enclose(frame.to_input(box_corners(box))), box)


def glb(header):
    text = json.dumps(header).encode()
    return b"glTF" + struct.pack("<III", 2, 20 + len(text), len(text)) + b"JSON" + text


_PCD = b"VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\n"
_PCD += b"WIDTH %d\nHEIGHT 1\nPOINTS %d\nDATA "
_NPY = b"{'descr': '<f4', 'fortran_order': False, 'shape': (1000000000, 3)}".ljust(117) + b"\n"
LIARS = {
    "a.ply": b"ply\nformat ascii 1.0\nelement vertex 1000000000\nproperty float x\nend_header\n",
    "b.ply": b"ply\nformat ascii 1.0\nelement vertex +1_000_000_000\nproperty int x\nend_header\n",
    "a.pcd": _PCD % (10**9, 10**9) + b"binary\n",
    "b.pcd": _PCD % (10**7, 10**7) + b"binary\n",
    "c.pcd": _PCD % (1, 1) + b"binary_compressed\n" + struct.pack("<II", 4, 2**31) + bytes(4),
    "a.glb": glb({"accessors": [{"count": 10**9, "type": "VEC3", "componentType": 5126}]}),
    "a.npy": b"\x93NUMPY\x01\x00" + struct.pack("<H", len(_NPY)) + _NPY,
}


@pytest.mark.parametrize("name", LIARS)
def test_a_false_count_allocates_nothing(tmp_path, name):
    (tmp_path / name).write_bytes(LIARS[name])
    tracemalloc.start()
    try:
        with pytest.raises(DataError, match=f"{name}.*(truncated|limit)"):
            read_own_scan(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_a_pickled_array_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"x": 1}], dtype=object))
    with pytest.raises(DataError, match=r"not a \.npy file of numbers"):
        read_own_scan(tmp_path / "a.npy")


def test_each_limit_refuses_by_name(mesh, tmp_path, monkeypatch):
    WRITERS["mesh.ply"](ply := tmp_path / "a.ply", *mesh)
    (rows := tmp_path / "rows.json").write_text(
        '[{"scan_id": "s", "target_id": 1, "sentence": "a bed"}]'
    )
    (boxes := tmp_path / "b.json").write_text(
        json.dumps([{"center": [0] * 3, "size": [1] * 3}] * 2)
    )
    readers = dict.fromkeys(("points", "faces", "bytes of scan"), lambda: read_own_scan(ply))
    readers |= dict.fromkeys(
        ("characters in a sentence", "levels of nesting", "bytes of text"),
        lambda: read_references(rows),
    )
    readers["objects"] = lambda: read_boxes_of_scan(boxes, "s")
    WRITERS["textured.glb"](painted := tmp_path / "a.glb", *mesh)
    readers["pixels in a texture"] = lambda: read_own_scan(painted)
    assert readers.keys() == limits.LIMITS.keys() - {"predicted boxes"}
    for unit, read in readers.items():
        read()
        with (
            monkeypatch.context() as patch,
            pytest.raises(DataError, match=f"{unit}; the limit is 1"),
        ):
            patch.setitem(limits.LIMITS, unit, 1)
            read()
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("pred.json", " " * 100_000)
    monkeypatch.setitem(limits.LIMITS, "bytes of text", 10_000)
    with pytest.raises(DataError, match="100,000 bytes of text"):
        read_submission(tmp_path / "bomb.zip")


@pytest.mark.slow
@pytest.mark.parametrize("name", WRITERS)
@given(place=st.floats(0, 1), junk=st.binary(max_size=4), cut=st.booleans())
def test_a_damaged_scan_is_read_or_refused_by_name(tmp_path_factory, name, place, junk, cut):
    path, rng = tmp_path_factory.getbasetemp() / f"damaged-{name}", np.random.default_rng(0)
    WRITERS[name](
        path,
        rng.random((6, 3), "f4"),
        rng.integers(256, size=(6, 3), dtype="u1"),
        [[0, 1, 2], [3, 4, 5]],
    )
    content = path.read_bytes()
    start = int(place * len(content))
    path.write_bytes(content[:start] + junk + (b"" if cut else content[start + len(junk) :]))
    faulthandler.dump_traceback_later(120, exit=True)  # a reader that hangs ends the run
    tracemalloc.start()
    try:
        scan = read_own_scan(path).scan
    except UserError as error:
        assert path.name in str(error)
    else:
        assert np.isfinite(scan.points).all() and np.isfinite(scan.normals).all()
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        faulthandler.cancel_dump_traceback_later()
    assert peak < 2**30


_KEYS = st.sampled_from(
    [
        "s",
        "center",
        "size",
        "box",
        "bbox",
        "rgb",
        "id",
        "caption",
        "scene_id",
        "object_id",
        "ann_id",
    ]
)
_JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=3) | st.just([1, 2, 3]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=5),
)


@pytest.mark.parametrize(
    "read", [lambda p: read_boxes_of_scan(p, "s"), read_submission, read_grounding_submission]
)
@given(content=_JSON)
def test_any_json_is_read_or_refused_by_name(tmp_path_factory, read, content):
    path = tmp_path_factory.getbasetemp() / "any.json"
    for wrapped in (content, [content], {"s": [content]}):
        path.write_text(json.dumps(wrapped))
        try:
            read(path)
        except DataError as error:
            assert path.name in str(error)
