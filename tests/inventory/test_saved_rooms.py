import json
import os
import signal
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from dataclasses import MISSING, fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from small_room import small_room

from mmlang3d.commands.cli import main
from mmlang3d.inventory import open_room
from mmlang3d.io import read_scan
from mmlang3d.preparation import read_own_scan
from mmlang3d.structures import ScanObject
from mmlang3d.structures.cloud import Cloud, Textures
from mmlang3d.utils.errors import DataError, UserError

VERSION_1 = Path(__file__).with_name("version-1.room")


def full_room(spacing=0.07):
    """With no field left at its default."""
    room = small_room("y", "mm", spacing)
    room.instances = tuple(replace(item, score=0.5) for item in room.instances)
    room.resize(5, yaw=0.3)
    room.instances = (
        replace(room.instances[0], oriented=room.instance(5).oriented),
        *room.instances[1:],
    )
    image = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
    textures = Textures([image, image[:2]], np.array([1, -1]), np.full((2, 3, 2), 0.25))
    faces = np.array([[0, 1, 2], [1, 2, 3]])
    room.source = Cloud(room.source.points, room.source.colors, triangles=faces)
    room.mesh = Cloud(room.scan.points[:4], room.scan.colors[:4], None, faces, textures)
    truth = ScanObject(2, "bed", 4, np.zeros(3), np.ones(3), heading=0.5)
    scan = room.scan
    room.scan = replace(scan, objects=(truth,), lacks=("labels",), vote2cap_normals=scan.normals)
    room.warnings, room.floors = ("A warning.",), (0.0, 2.4)
    return replace(room, frame=replace(room.frame, scale=1.5))


def assert_same(a, b, place="room"):
    if is_dataclass(a):
        for part in fields(a):
            assert_same(getattr(a, part.name), getattr(b, part.name), f"{place}.{part.name}")
    elif isinstance(a, Sequence) and not isinstance(a, str):
        assert len(a) == len(b), place
        for pair in zip(a, b, strict=True):
            assert_same(*pair, place)
    else:
        assert np.array_equal(a, b), place


def run(*words):
    return main(list(map(str, words)))


def test_every_field_is_kept(tmp_path):
    room = replace(full_room(), path=tmp_path / "any name", is_saved=True)
    for holder in (room, room.instances[0], room.frame, room.scan):
        for part in (part for part in fields(holder) if part.default is not MISSING):
            is_default = repr(getattr(holder, part.name)) == repr(part.default)
            assert not is_default, f"set {part.name} in full_room, and save it"
    room.save(room.path)
    assert_same(room, open_room(room.path))
    open_room(room.path).save(tmp_path / "again.room")
    assert room.path.read_bytes() == (tmp_path / "again.room").read_bytes()


def test_a_file_of_version_1_opens_whole():
    """The file must never be written anew."""
    room = open_room(VERSION_1)
    assert [(item["id"], item["label"], item["score"]) for item in room.objects] == [
        (7, "table", 0.5),
        (3, "chair", 0.5),
        (12, "chair", 0.5),
        (5, "cabinet", 1),
    ]
    chair, cabinet = room.objects[1], room.objects[3]
    np.testing.assert_allclose(np.multiply(chair["center"], 1.5), [11_100, 1500, -20_000])
    np.testing.assert_allclose(np.multiply(chair["size"], 1.5), [500, 900, 500])
    assert (chair["heading"], cabinet["yaw"]) == pytest.approx((np.pi / 2, 0.3))
    assert room.instance(3).label_probs == {"chair": 0.8, "stool": 0.2}
    assert room.points_of(3).tolist() == list(range(13, 19))
    assert room.mesh.textures.images[0][3, 3].tolist() == [45, 46, 47]
    assert room.is_corrected and room.floors == (0, 2.4) and room.free_id == 13


def test_a_cut_damaged_or_foreign_file_is_named(tmp_path):
    path, content = tmp_path / "a.room", VERSION_1.read_bytes()
    flipped = content[:4000] + bytes([content[4000] ^ 1]) + content[4001:]
    for damaged in (content[:60], content[: len(content) // 2], content[:-1], flipped):
        path.write_bytes(damaged)
        with pytest.raises(DataError, match=r"a\.room: .*cut short or damaged"):
            read_own_scan(path)
    for foreign in (b"", b"ply\n", b"PK\x05\x06" + bytes(18)):
        path.write_bytes(foreign)
        with pytest.raises(DataError, match=r"a\.room: not a saved room"):
            read_own_scan(path)


def with_header(path, change):
    with zipfile.ZipFile(VERSION_1) as old, zipfile.ZipFile(path, "w") as new:
        first, *rest = old.namelist()
        header = json.loads(old.read(first))
        change(header)
        new.writestr(first, json.dumps(header))
        for name in rest:
            new.writestr(name, old.read(name))
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header["objects"][1].update(id=7), "used twice"),
        (lambda header: header["objects"][1].update(box=[1, 2]), r"box is \[1, 2\]"),
        (lambda header: header["frame"].update(up="w"), "unknown up"),
        (lambda header: header.pop("objects"), "objects"),
    ],
)
def test_a_wrong_header_is_refused(tmp_path, change, message):
    with pytest.raises(DataError, match=message):
        open_room(with_header(tmp_path / "a.room", change))


def test_saving_replaces_no_scan_and_no_newer_room(tmp_path):
    newer = with_header(tmp_path / "a.room", lambda header: header.update(format_version=2))
    (scan := tmp_path / "scan.ply").write_text("ply")
    for path, message in ((newer, "Upgrade"), (scan, "not a saved room")):
        before = path.read_bytes()
        with pytest.raises(UserError, match=message):
            small_room().save(path)
        assert path.read_bytes() == before
    with pytest.raises(DataError, match="Upgrade"):
        open_room(newer)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_kill_while_saving_leaves_the_old_room(tmp_path):
    (path := tmp_path / "a.room").write_bytes(VERSION_1.read_bytes())
    code = f"""
import os, numpy
from mmlang3d.inventory import open_room
room = open_room({str(path)!r})
room.rename(7, "desk")
numpy.save = lambda *_: os.kill(os.getpid(), 9)
room.save({str(path)!r})
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert path.read_bytes() == VERSION_1.read_bytes()


def test_a_saved_room_takes_no_other_frame():
    with pytest.raises(UserError, match="frame is settled"):
        read_own_scan(VERSION_1, up="z")


def test_the_shell_corrects_a_room_that_then_feeds_fine_tuning(tmp_path, capsys):
    room, path = small_room("y", "mm"), tmp_path / "scans/study.room"
    room.instances = (*room.instances, replace(room.instances[0], id=20, score=0.1))
    room.save(path)
    assert run("room", "rename", path, 3, "traffic cone") == 0
    assert run("room", "delete", path, 12) == 0
    assert run("room", "resize", path, 5, "--size", 900, 800, 400) == 0
    place = ["--center", 8500, 1500, -21000, "--size", 500, 900, 500]
    assert run("room", "add", path, "stool", *place) == 0
    assert run("room", "rename", path, 12, "desk") == 1
    capsys.readouterr()
    assert run("room", "list", path) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines] == ["7", "3", "5", "20", "21"]

    assert run("create_data", "own", path.parent, "--out", tmp_path / "store", "--workers", 1) == 0
    scan = read_scan(tmp_path / "store/study.npz")
    labels = {item.id: item.label for item in scan.objects}
    assert labels == {3: "traffic cone", 5: "cabinet", 7: "table", 21: "stool"}
    np.testing.assert_allclose(scan.objects[1].size, [0.9, 0.4, 0.8])
    assert set(scan.object_ids) == {-1, 3, 5, 7, 21}
    assert run("room", "delete", path, "--doubtful") == 0
    assert [item.id for item in open_room(path).instances] == [7, 3, 5, 21]
