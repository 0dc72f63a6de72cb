import io
import json
import os
import signal
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import MISSING, fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_room import small_room

from mmlang3d.commands.cli import main
from mmlang3d.inventory import open_room
from mmlang3d.io import read_scan
from mmlang3d.preparation import read_own_scan
from mmlang3d.structures import ScanObject
from mmlang3d.structures.cloud import Cloud, Textures
from mmlang3d.structures.room import Instance, Room
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.limits import LIMITS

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
    textures = replace(textures, tints=np.full((2, 3, 3), 0.5))
    faces = np.array([[0, 1, 2], [1, 2, 3]])
    room.source = Cloud(room.source.points, room.source.colors, triangles=faces)
    room.mesh = Cloud(room.scan.points[:4], room.scan.colors[:4], None, faces, textures)
    labelled = ScanObject(2, "bed", 4, np.zeros(3), np.ones(3), heading=0.5)
    scan = room.scan
    room.scan = replace(
        scan, objects=(labelled,), lacks=("labels",), features={"vote2cap_normal": scan.normals}
    )
    room.warnings, room.floors = ("A warning.",), (0.0, 2.4)
    return replace(room, frame=replace(room.frame, scale=1.5))


def assert_same(a, b, place="room"):
    if is_dataclass(a):
        for part in fields(a):
            assert_same(getattr(a, part.name), getattr(b, part.name), f"{place}.{part.name}")
    elif isinstance(a, dict):
        assert_same(list(a.items()), list(b.items()), place)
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
    room.save(room.path)
    kept = (*fields(Room), *fields(Instance), *fields(room.frame), *fields(room.scan))
    for holder in (room, room.instances[0], room.frame, room.scan):
        for part in (p for p in fields(holder) if p in kept and p.default is not MISSING):
            is_default = repr(getattr(holder, part.name)) == repr(part.default)
            assert not is_default, f"set {part.name} in full_room, and save it"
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
        (lambda header: header["objects"][1].update(rgb=""), "rgb is ''"),
        (lambda header: header["objects"][1].update(label=None), "label is None"),
        (lambda header: header["objects"].pop(0), "unknown member 'objects/7.npy'"),
    ],
)
def test_a_wrong_header_is_refused(tmp_path, change, message):
    with pytest.raises(DataError, match=message):
        open_room(with_header(tmp_path / "a.room", change))


@pytest.fixture(scope="module", params=[1, 2], ids="version {}".format)
def whole(request, tmp_path_factory):
    """A room's path and bytes."""
    path = tmp_path_factory.mktemp("damage") / "a.room"
    if request.param == 1:
        return path, VERSION_1.read_bytes()
    full_room(spacing=0.3).save(path)
    return path, path.read_bytes()


def opened_or_none(path, content):
    path.write_bytes(content)
    try:
        return open_room(path)
    except DataError as error:
        assert str(error).startswith(str(path))
        return None


def assert_whole_or_refused(path, content, damaged):
    """And what is refused is not written over."""
    expected, room = opened_or_none(path, content), opened_or_none(path, damaged)
    assert expected is not None
    if room is not None:
        assert_same(expected, room)
        return
    with pytest.raises(UserError, match="left as it is"):
        replace(expected, ancestors=()).save(path)
    assert path.read_bytes() == damaged


@settings(max_examples=300)
@given(data=st.data())
def test_damaged_bytes_give_the_whole_room_or_a_clear_error(whole, data):
    path, content = whole
    directory = content.index(b"PK\x01\x02")  # it has no checksum, so it gets half of the damage
    start = data.draw(st.integers(1, directory) | st.integers(directory, len(content) - 1))
    flipped = bytes([content[start] ^ 1 << data.draw(st.integers(0, 7))])
    noise = data.draw(st.binary(max_size=40))
    damaged = [
        flipped + content[start + 1 :],
        noise + content[start + len(noise) :],
        bytes(512) + content[start + 512 :],
        noise + content[start:],
        content[start + len(noise) :],
        b"",
    ]
    assert_whole_or_refused(path, content, content[:start] + data.draw(st.sampled_from(damaged)))


def rezipped(content, change):
    """``change`` gets each member's bytes by its name. The checksums are then right."""
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        members = {name: old.read(name) for name in old.namelist()}
    change(members)
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as new:
        for name, member in members.items():
            new.writestr(name, member)
    return stream.getvalue()


def test_a_room_that_lost_any_member_in_a_repair_is_refused(tmp_path):
    full_room(spacing=0.3).save(path := tmp_path / "a.room")
    content, names = path.read_bytes(), zipfile.ZipFile(path).namelist()
    assert len(names) > 15 and opened_or_none(path, rezipped(content, lambda members: None))
    for name in names:
        assert not opened_or_none(path, rezipped(content, lambda m, name=name: m.pop(name))), name


@settings(max_examples=150)
@given(data=st.data())
def test_any_value_in_the_header_gives_a_usable_room_or_a_clear_error(whole, data):
    def change(members):
        holder = header = json.loads(members["mmlang3d-room.json"])
        while True:
            keys = list(holder) if isinstance(holder, dict) else range(len(holder))
            key = data.draw(st.sampled_from(keys))
            goes_on = holder[key] and isinstance(holder[key], dict | list)
            if not goes_on or not data.draw(st.integers(0, 3)):
                break
            holder = holder[key]
        odd = [None, "", "1", True, -1, 0, 0.5, 10**30, [], [1], [[]], {}, {"a": "b"}]
        holder[key] = data.draw(st.sampled_from(odd))
        members["mmlang3d-room.json"] = json.dumps(header)

    path, content = whole
    if room := opened_or_none(path, rezipped(content, change)):
        json.dumps(room.objects, allow_nan=False)
        room.rename(room.instances[0].id, "piano")
        room.save(path)
        assert open_room(path).instances[0].label == "piano"


def test_a_floor_of_thousands_of_objects_opens_and_one_past_the_limit_is_not_saved(
    tmp_path, monkeypatch
):
    room = small_room(spacing=0.3)
    room.instances = tuple(replace(room.instances[0], id=number) for number in range(4500))
    room.save(tmp_path / "a.room")
    assert len(open_room(tmp_path / "a.room").objects) == 4500
    monkeypatch.setitem(LIMITS, "objects", 4499)
    with pytest.raises(DataError, match="4,500 objects"):
        room.save(tmp_path / "b.room")
    assert not (tmp_path / "b.room").exists()


CORRECTIONS = {
    "rename": lambda room: room.rename(3, "piano"),
    "confirm": lambda room: room.rename(3, "chair"),
    "resize": lambda room: room.resize(3, yaw=0.5),
    "add": lambda room: room.add("lamp", [10, 20, 2], [0.2, 0.2, 0.4]),
    "delete": lambda room: room.delete(3),
}


@pytest.mark.parametrize("correct", CORRECTIONS.values(), ids=CORRECTIONS)
def test_a_save_loses_no_correction_that_its_room_has_not_seen(tmp_path, correct):
    small_room(spacing=0.3).save(path := tmp_path / "a.room")
    stale, other = open_room(path), open_room(path)
    correct(other)
    other.save(path)
    before = path.read_bytes()
    for room in (stale, small_room(spacing=0.3)):
        room.rename(7, "harp")
        with pytest.raises(UserError, match="holds corrections"):
            room.save(path)
    assert path.read_bytes() == before
    correct(stale)  # as when a script is run again, with one more correction
    stale.save(path)
    stale.rename(7, "altar")
    stale.save(path)
    assert open_room(path).instance(7).label == "altar"


def test_writers_at_once_keep_all_their_corrections(tmp_path):
    small_room().save(path := tmp_path / "a.room")
    labels = {number: f"new {number}" for number in (7, 3, 12, 5)}
    with ThreadPoolExecutor(4) as pool:
        statuses = list(pool.map(lambda pair: run("room", "rename", path, *pair), labels.items()))
    assert statuses == [0] * 4
    assert {item.id: item.label for item in open_room(path).instances} == labels


def test_saving_replaces_no_scan_and_no_newer_room(tmp_path):
    newer = with_header(tmp_path / "a.room", lambda header: header.update(format_version=3))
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
