"""Files as apps and people save them, each with its right reading."""

import numpy as np
import pytest

from mmlang3d.commands.cli import main
from mmlang3d.io import read_references
from mmlang3d.io.annotations.boxes import read_boxes_of_scan
from mmlang3d.io.formats.clouds import read_cloud
from mmlang3d.preparation import read_own_scan
from mmlang3d.utils.errors import DataError

MEAN_COLOR = (179, 148, 136)
RED, BLUE = (200, 30, 30), (30, 30, 200)


@pytest.mark.parametrize(
    ("name", "count", "color"),
    [
        ("bin-columns/xyz.bin", 120, None),
        ("bin-columns/xyz-rgba.bin", 120, MEAN_COLOR),
        ("bin-columns/xyz-rgba-119.bin", 119, MEAN_COLOR),
        ("ply-local-date/room.ply", 120, MEAN_COLOR),
        ("splat-colour/room.ply", 120, MEAN_COLOR),
        ("npy-16-bit-colour/room.npy", 120, MEAN_COLOR),
        ("npy-label-columns/room.npy", 120, MEAN_COLOR),
        ("pcd-no-count/room.pcd", 120, None),
    ],
)
def test_points(cases, name, count, color):
    cloud = read_cloud(cases / "files" / name)
    assert len(cloud.points) == count
    np.testing.assert_allclose(np.ptp(cloud.points, axis=0), [5, 4, 2.47], atol=0.1)
    assert cloud.colors is None if color is None else abs(cloud.colors.mean(0) - color).max() < 1.5


@pytest.mark.parametrize(
    "name", ["ply-texture/room.ply", "glb-forms/colour-16-bit.glb", "glb-forms/quantised.glb"]
)
def test_red_rooms(cases, name):
    scan = read_own_scan(cases / "files" / name).scan
    assert abs(scan.colors.astype(int) - RED).max() <= 1
    assert np.ptp(scan.points[:, 2]) == pytest.approx(2.5, abs=0.05)


def test_each_material_has_its_own_texture(cases):
    scan = read_own_scan(cases / "files/obj-two-textures/room.obj").scan
    assert set(map(tuple, scan.colors.tolist())) == {RED, BLUE}
    assert (scan.colors[scan.points[:, 2] > 0.1] == BLUE).all()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("obj-missing-texture/no-image.obj", "absent.png"),
        ("obj-missing-texture/no-mtl.obj", "absent.mtl"),
    ],
)
def test_warnings(cases, name, words):
    assert words in " ".join(read_own_scan(cases / "files" / name).warnings)


def test_a_room_of_no_scale_gets_a_rooms_height(cases):
    own = read_own_scan(cases / "files/unscaled-room/room.ply")
    assert 2.2 < np.ptp(own.scan.points[:, 2]) < 3.1 and not own.warnings


def test_a_few_points_of_several_rooms_stay_as_they_are(cases):
    assert not read_own_scan(cases / "files/several-rooms/floor.ply").steps


def test_a_compressed_splat_is_refused_by_name(cases):
    with pytest.raises(DataError, match="compressed"):
        read_cloud(cases / "files/splat-colour/room.compressed.ply")


def test_a_coarse_mesh_gets_points_on_its_faces(cases):
    own = read_own_scan(cases / "files/coarse-mesh/room.ply")
    offsets = abs(own.frame.to_input(own.scan.points) - [4.48, 3.48, 0.9])
    assert (offsets < [0.39, 0.39, 0.8]).all(axis=1).sum() > 1000


def test_flipped_and_tilted_rooms_are_set_upright(cases):
    folder = cases / "files/upside-down-room"
    upright = read_own_scan(folder / "upright.ply")
    assert not upright.steps and not upright.warnings
    for name in ("flipped.ply", "tilted.ply"):
        heights = read_own_scan(folder / name).scan.points[:, 2]
        np.testing.assert_allclose(heights, upright.scan.points[:, 2], atol=0.06)


@pytest.mark.parametrize(
    ("name", "sentences"),
    [
        ("files/quoted-header/sentences.csv", ["the chair by the door"]),
        ("faults/annotation-forms/leading-quote.tsv", ['"L" shaped couch']),
    ],
)
def test_sentences(cases, name, sentences):
    assert [row.text for row in read_references(cases / name)] == sentences


def test_lists_and_joined_files(cases):
    (row,) = read_references(cases / "files/bare-anchor-id/sentences.csv")
    assert (row.anchors[0].ids, row.anchors[0].labels) == ((3,), ("door",))
    (row,) = read_references(cases / "faults/annotation-forms/numpy-tokens.csv")
    assert row.tokens == ("the", "left", "bed")
    assert len(read_references(cases / "faults/annotation-forms/joined-with-marks.csv")) == 2


@pytest.mark.parametrize(
    ("name", "score"),
    [
        ("nr3d-as-json/sentences.json", "hard"),
        ("caption-key/caption.json", "Acc@0.25"),
        ("caption-key/text.json", "Acc@0.25"),
    ],
)
def test_scoring(cases, capsys, name, score):
    path = cases / "files" / name
    words = [path.with_name("pred.json"), "--ann", path, "--scans", path.with_name("scans")]
    assert main(["evaluate", "grounding", *map(str, words)]) == 0
    printed = capsys.readouterr().out
    assert score in printed and "75" in printed


def test_unit_colours_of_boxes_are_scaled(cases):
    (row,) = read_boxes_of_scan(cases / "faults/box-fields/unit-rgb.json", "room")
    assert row.rgb == pytest.approx((229.5, 51, 25.5))


def test_a_draco_mesh(real_data):
    own = read_own_scan(real_data / "phone/multiscan_draco.glb")
    assert own.frame.up == "y" and 2 < np.ptp(own.scan.points[:, 2]) < 4
    assert own.scan.colors.std(0).min() > 10
