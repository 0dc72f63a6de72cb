import json
import os
import pickle
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plyfile import PlyData

from mmlang3d.geometry.normals import vertex_normals
from mmlang3d.io import read_scan
from mmlang3d.io.scannet.exports import read_boxes
from mmlang3d.io.scannet.metadata import read_label_table
from mmlang3d.structures import boxes_of
from mmlang3d.utils.errors import DataError, MissingDataError

ROOM = "trainroom0000_00"
MESH, SEGMENTS = f"{ROOM}_vh_clean_2.ply", f"{ROOM}_vh_clean_2.0.010000.segs.json"
GROUPS = f"{ROOM}.aggregation.json"


@pytest.fixture
def folder(rooms, tmp_path):
    shutil.copy(rooms / "scannet/scannetv2-labels.combined.tsv", tmp_path)
    return shutil.copytree(rooms / "scannet/scans" / ROOM, tmp_path / ROOM)


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def edit_mesh(path, change):
    ply = PlyData.read(str(path), mmap=False)
    change(ply)
    ply.write(str(path))


def raw_points(scan):
    return ((scan.points - scan.alignment[:3, 3]) @ np.linalg.inv(scan.alignment[:3, :3]).T).astype(
        "f4"
    )


def masks(scan):
    nyu40 = np.array([item.nyu40id for item in scan.objects] + [0])
    return scan.object_ids + 1, nyu40[scan.object_ids]


def test_real_scan_has_the_reference_boxes(real_data):
    scan = read_scan(real_data / "scannet/scans/scene0000_00")
    reference = np.load(real_data / "scannet/scene0000_00_aligned_bbox.npy")
    boxed = [item for item in scan.objects if item.is_detectable]
    assert (len(scan.points), len(scan.objects), len(boxed)) == (81_369, 67, 56)
    assert np.count_nonzero(scan.object_ids < 0) == 4_357
    assert [(item.nyu40id, item.id) for item in boxed] == list(map(tuple, reference[:, 6:]))
    assert_allclose(boxes_of(boxed), reference[:, :6], atol=1e-5, rtol=0)


def test_real_normals_are_in_the_aligned_frame(real_data):
    scan = read_scan(real_data / "scannet/scans/scene0000_00")
    on = {
        n: np.isin(scan.object_ids, [o.id for o in scan.objects if o.label == n])
        for n in ("wall", "floor")
    }
    assert np.median(scan.normals[on["floor"], 2]) > 0.95
    assert np.median(np.abs(scan.normals[on["wall"], :2]).max(axis=1)) > 0.98  # raw: at most 0.95


def test_both_spellings_of_the_label_table_agree(real_data):
    clean = read_label_table(real_data / "scannet/scannetv2-labels.combined.tsv")
    assert len(clean) == 607
    assert read_label_table(real_data / "awkward/labels-mmdet3d-spelling.tsv") == clean


def test_normals_sum_every_face_of_a_vertex():
    points = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [9, 9, 9]])
    normals = vertex_normals(points, np.array([[0, 1, 2], [0, 2, 3], [0, 3, 1]]))
    assert_allclose(normals[[0, 4]], [[3**-0.5] * 3, [0] * 3], atol=1e-6)


def test_a_text_mesh_reads_like_the_binary_one(folder):
    expected = read_scan(folder)
    edit_mesh(folder / MESH, lambda ply: setattr(ply, "text", True))
    assert_array_equal(read_scan(folder).normals, expected.normals)


def test_an_unlabelled_scan_keeps_its_frame(rooms):
    scan = read_scan(rooms / "scannet/scans_test/testroom0000_00")
    assert scan.objects == () and (scan.object_ids == -1).all()
    assert_array_equal(scan.alignment, np.eye(4))


def test_objects_listed_twice_lose_their_points_to_the_later_copy(folder):
    count = len(read_scan(folder).objects)

    def repeat(content):
        content["segGroups"] += [
            {**g, "objectId": g["objectId"] + count} for g in content["segGroups"]
        ]

    edit_json(folder / GROUPS, repeat)
    assert [item.has_box for item in read_scan(folder).objects] == [False] * count + [True] * count


@pytest.mark.parametrize("share", [0, 0.0001, 0.1, 0.6, 0.99999])
def test_a_truncated_mesh_is_named(folder, share):
    content = (folder / MESH).read_bytes()
    (folder / MESH).write_bytes(content[: int(share * len(content))])
    with pytest.raises(DataError, match=f"{MESH}: truncated"):
        read_scan(folder)


def test_a_header_that_claims_a_billion_vertices_is_refused(folder):
    (folder / MESH).write_text("ply\nformat ascii 1.0\nelement vertex 1000000000\nend_header\n")
    with pytest.raises(DataError, match="declares 1000000000 vertex rows"):
        read_scan(folder)


def test_nan_coordinates_are_named(folder):
    edit_mesh(folder / MESH, lambda ply: ply["vertex"]["y"].__setitem__(17, np.nan))
    with pytest.raises(DataError, match=f"{MESH}, vertex 17: NaN"):
        read_scan(folder)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (SEGMENTS, lambda c: c["segIndices"].pop(), "segIndices has .* but the mesh has"),
        (SEGMENTS, lambda c: c.pop("segIndices"), "no segIndices"),
        (GROUPS, lambda c: c["segGroups"][2].pop("label"), "group 2: no label"),
        (GROUPS, lambda c: c["segGroups"][1].update(objectId=-4), "group 1: objectId must be"),
        (GROUPS, lambda c: c["segGroups"][1].update(segments="all"), "group 1: needs"),
        (
            GROUPS,
            lambda c: c["segGroups"][1].update(segments=[*range(10**6, 10**6 + 999)]),
            "another mesh",
        ),
    ],
)
def test_bad_annotations_are_named(folder, name, change, message):
    edit_json(folder / name, change)
    with pytest.raises(DataError, match=f"{name}.*{message}"):
        read_scan(folder)


@pytest.mark.parametrize("text", ["", "axisAlignment = 1 0 0", f"axisAlignment = {'2 ' * 16}"])
def test_a_labelled_scan_needs_a_sound_alignment(folder, text):
    (folder / f"{ROOM}.txt").write_text(text)
    with pytest.raises(DataError, match=f"{ROOM}.txt.*lignment"):
        read_scan(folder)


@pytest.mark.parametrize("name", [MESH, SEGMENTS, GROUPS, f"{ROOM}.txt"])
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(MissingDataError, match=name):
        read_scan(folder)


@pytest.fixture
def scanrefer_arrays(folder, tmp_path):
    """Half the points, with normals left in the raw frame, as ScanRefer exports them."""
    scan = read_scan(folder)
    rest = np.column_stack([scan.colors, scan.normals @ scan.alignment[:3, :3]])
    boxed = [item for item in scan.objects if item.is_detectable]
    arrays = {
        "vert": np.column_stack([raw_points(scan), rest])[::2].astype("f4"),
        "aligned_vert": np.column_stack([scan.points, rest])[::2].astype("f4"),
        "ins_label": masks(scan)[0][::2].astype("u4"),
        "sem_label": masks(scan)[1][::2].astype("u4"),
        "aligned_bbox": np.column_stack([boxes_of(boxed), [(o.nyu40id, o.id) for o in boxed]]),
    }
    for name, array in arrays.items():
        np.save(tmp_path / f"{ROOM}_{name}.npy", array)
    return scan, tmp_path / f"{ROOM}_aligned_vert.npy", tmp_path / f"{ROOM}_aligned_bbox.npy"


def test_scanrefer_arrays_give_full_boxes_and_turned_normals(scanrefer_arrays):
    gt, vertices, _ = scanrefer_arrays
    scan = read_scan(vertices)
    assert_array_equal(scan.object_ids, gt.object_ids[::2])
    assert_array_equal(scan.colors, gt.colors[::2])
    assert_allclose(scan.normals, gt.normals[::2], atol=1e-4)
    assert_allclose(scan.alignment, gt.alignment, atol=1e-4)
    assert_array_equal(*(boxes_of([o for o in s.objects if o.is_detectable]) for s in (scan, gt)))
    assert any("raw labels" in text for text in scan.lacks)


def test_boxes_in_another_frame_or_format_are_refused(scanrefer_arrays):
    _, vertices, boxes = scanrefer_arrays
    rows = np.load(boxes)
    np.save(boxes, rows + np.eye(8)[0])
    with pytest.raises(DataError, match="does not enclose its points"):
        read_scan(vertices)
    np.save(boxes, rows[:, :7])
    with pytest.raises(DataError, match="7-column"):
        read_boxes(boxes)
    np.save(boxes, np.array([{}]), allow_pickle=True)
    with pytest.raises(DataError, match=r"not a \.npy file of numbers"):
        read_boxes(boxes)


@pytest.fixture
def mmdet3d_export(folder, tmp_path):
    scan = read_scan(folder)
    arrays = {
        "points": np.column_stack([raw_points(scan), scan.colors]).astype("f4"),
        "instance_mask": masks(scan)[0].astype("i8"),
        "semantic_mask": masks(scan)[1].astype("i8"),
    }
    for name, array in arrays.items():
        (tmp_path / name).mkdir()
        array.tofile(tmp_path / name / f"{ROOM}.bin")
    entry = {"lidar_points": {"lidar_path": f"{ROOM}.bin"}, "axis_align_matrix": scan.alignment}
    infos = tmp_path / "scannet_infos_train.pkl"
    infos.write_bytes(pickle.dumps({"data_list": [entry]}, protocol=2))
    return scan, tmp_path / "points" / f"{ROOM}.bin", infos


def test_mmdet3d_files_give_every_object_in_the_aligned_frame(mmdet3d_export):
    gt, points, _ = mmdet3d_export
    scan = read_scan(points)
    assert [(o.id, o.nyu40id) for o in scan.objects] == [(o.id, o.nyu40id) for o in gt.objects]
    assert_allclose(boxes_of(scan.objects), boxes_of(gt.objects), atol=1e-5)
    floor = scan.object_ids == next(o.id for o in gt.objects if o.label == "floor")
    assert np.median(scan.normals[floor, 2]) > 0.99
    assert any("normals" in text for text in scan.lacks)


def test_mmdet3d_files_need_their_matrix_and_run_no_pickled_code(mmdet3d_export, tmp_path):
    _, points, infos = mmdet3d_export

    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    infos.write_bytes(pickle.dumps(MakesAFolder()))
    with pytest.raises(DataError, match="would run"):
        read_scan(points)
    assert not (tmp_path / "ran").exists()
    infos.unlink()
    with pytest.raises(DataError, match="axis_align_matrix"):
        read_scan(points)


def test_a_real_bin_file_lies_on_the_raw_mesh(real_data):
    from scipy.spatial import KDTree

    half = read_scan(real_data / "scannet/scene0000_00.bin")
    whole = read_scan(real_data / "scannet/scans/scene0000_00")
    assert len(half.points) == 40_684
    distance, nearest = KDTree(raw_points(whole)).query(half.points)
    assert distance.max() < 1e-4
    assert np.mean(half.colors == whole.colors[nearest]) > 0.99
