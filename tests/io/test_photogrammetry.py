"""COLMAP's points, SPZ splats and JPEG textures."""

import gzip
import io
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from mmlang3d.io.formats.clouds import read_cloud
from mmlang3d.io.formats.images import read_image
from mmlang3d.io.sources import scans_in
from mmlang3d.utils.errors import DataError

POINTS = np.random.default_rng(0).uniform(-3, 3, (60, 3))
RED = [200, 30, 30]
HEADER = "# 3D point list\n#   POINT3D_ID, X, Y, Z, R, G, B, ERROR, TRACK[]\n"


def colmap_binary():
    records = (
        struct.pack("<Q3d3BdQ", 7 * n + 1, *point, *RED, 0.5, n % 4) + bytes(8 * (n % 4))
        for n, point in enumerate(POINTS)
    )
    return struct.pack("<Q", len(POINTS)) + b"".join(records)


def colmap_rows(longest_track):
    return "".join(
        f"{7 * n + 1} {x} {y} {z} 200 30 30 0.5{' 1 2' * (n % (longest_track + 1))}\n"
        for n, (x, y, z) in enumerate(POINTS)
    )


def spz(version=2, count=60, opacities=b"\x00" + b"\xff" * 59):
    fixed = np.rint(POINTS * 4096).astype("<i4").view(np.uint8).reshape(-1, 4)[:, :3]
    header = struct.pack("<4sIIBBBB", b"NGSP", version, count, 0, 12, 0, 0)
    return gzip.compress(header + fixed.tobytes() + opacities + bytes([166, 76, 76]) * 60)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("points3D.bin", colmap_binary()),
        ("renamed.bin", colmap_binary()),
        ("renamed.txt", (HEADER + colmap_rows(3)).encode()),
        ("renamed.txt", (HEADER + colmap_rows(3)).replace("\n", "\r\n").encode("utf-16")),
        ("points3D.txt", colmap_rows(3).encode()),
        ("renamed.txt", colmap_rows(0).encode()),
    ],
    ids=["binary", "renamed", "text", "windows", "no header", "bare rows"],
)
def test_colmap_points_are_read_without_their_ids(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    cloud = read_cloud(tmp_path / name)
    assert_allclose(cloud.points, POINTS)
    assert cloud.colors.tolist() == [RED] * len(POINTS)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("points3D.bin", colmap_binary()[:-24], "cut short, or not the points of COLMAP"),
        ("cameras.bin", struct.pack("<Q", 1) + bytes(64), "COLMAP's cameras"),
        ("images.txt", b"# IMAGE_ID, QW, QX\n" + b"1 1 0 0 0 2 2 2\n" * 30, "COLMAP's images"),
        ("points3D.txt", (HEADER + "1 2 3\n").encode(), "line 3: not COLMAP's"),
        ("a.spz", spz(version=1), "version 1 of SPZ"),
        ("a.spz", b"NGSP" + bytes(60), "later version of SPZ"),
        ("a.spz", spz(count=61), "cut short, or not SPZ"),
        ("a.spz", spz(count=2**31), "points; the limit"),
    ],
    ids=range(8),
)
def test_what_cannot_be_read_is_refused_by_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=f"{name}.*{cause}"):
        read_cloud(tmp_path / name)


def test_a_colmap_folder_holds_one_scan(tmp_path):
    for name in ("cameras.bin", "images.bin", "points3D.bin"):
        (tmp_path / name).write_bytes(colmap_binary())
    assert scans_in(tmp_path) == [tmp_path / "points3D.bin"]


@pytest.mark.parametrize("version", [2, 3])
def test_spz_gives_its_visible_centres_and_their_colours(tmp_path, version):
    (tmp_path / "a.spz").write_bytes(spz(version))
    cloud = read_cloud(tmp_path / "a.spz")
    assert np.isnan(cloud.points[0]).all() and cloud.up == "y"
    assert_allclose(cloud.points[1:], POINTS[1:], atol=1 / 4096)
    assert_allclose(cloud.colors[1], RED, atol=1)


def test_a_jpeg_texture_has_pillows_pixels_whatever_its_exif_says():
    content, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6  # a viewer should rotate it
    pixels = np.random.default_rng(0).integers(0, 255, (40, 60, 3), np.uint8)
    Image.fromarray(pixels).save(content, "jpeg", exif=exif, subsampling=0)
    assert_allclose(read_image(content, "a"), np.asarray(Image.open(content)), atol=2)
    with pytest.raises(OSError, match="cut short"):
        read_image(io.BytesIO(content.getvalue()[:-500]), "a")
