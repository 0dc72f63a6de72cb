import json
import shutil
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mmlang3d.commands.cli import main
from mmlang3d.io import read_scan, store
from mmlang3d.structures import boxes_of
from mmlang3d.utils.errors import DataError

ROOM = "trainroom0001_00"


@pytest.fixture
def raw(rooms, tmp_path):
    return shutil.copytree(
        rooms / "scannet", tmp_path / "raw", ignore=shutil.ignore_patterns("store")
    )


def convert(raw, *options):
    return main(["create_data", "scannet", str(raw), "--out", str(raw / "store"), *options])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_conversion_gives_the_same_bytes_anywhere_with_any_workers(raw, rooms):
    assert convert(raw, "--workers", "2") == 0
    assert len(contents(raw / "store")) == 8
    assert contents(raw / "store") == contents(rooms / "scannet/store")
    assert {i.date_time[0] for i in zipfile.ZipFile(raw / f"store/{ROOM}.npz").infolist()} == {1980}


def test_a_stored_scan_equals_its_source(rooms):
    stored, source = (
        read_scan(rooms / "scannet" / p) for p in (f"store/{ROOM}.npz", f"scans/{ROOM}")
    )
    for name in ("points", "colors", "normals", "object_ids", "alignment"):
        assert_array_equal(getattr(stored, name), getattr(source, name))
    assert_array_equal(boxes_of(stored.objects), boxes_of(source.objects))
    assert [item.label for item in stored.objects] == [item.label for item in source.objects]


def test_a_second_run_redoes_only_what_is_absent_damaged_or_stale(raw, capsys):
    convert(raw)
    (raw / "store/valroom0000_00.npz").unlink()
    damaged = raw / "store/valroom0001_00.npz"
    whole = damaged.read_bytes()
    damaged.write_bytes(whole[:9000] + bytes(100) + whole[9100:])
    groups = raw / f"scans/{ROOM}/{ROOM}.aggregation.json"
    groups.write_text(groups.read_text().replace('"floor"', '"wall"'))
    capsys.readouterr()
    assert convert(raw) == 0
    assert "3 converted, 5 up to date, 0 failed" in capsys.readouterr().out
    assert damaged.read_bytes() == whole


def test_a_bad_scan_is_reported_and_stops_no_other(raw, capsys):
    (raw / f"scans/{ROOM}/{ROOM}_vh_clean_2.ply").write_bytes(b"ply\n")
    assert convert(raw) == 1
    printed = capsys.readouterr()
    assert "7 converted" in printed.out and f"{ROOM}_vh_clean_2.ply: truncated" in printed.err


def test_a_missing_label_table_says_where_to_get_it(raw, capsys):
    (raw / "scannetv2-labels.combined.tsv").unlink()
    assert convert(raw) == 1
    assert "--label_map" in capsys.readouterr().err


def test_a_failed_write_leaves_the_old_file_whole(rooms, tmp_path):
    target = shutil.copy(rooms / f"scannet/store/{ROOM}.npz", tmp_path / "scan.npz")
    before, scan = contents(tmp_path), read_scan(target)
    object.__setattr__(scan, "normals", "not an array")  # fails after two arrays are written
    with pytest.raises(ValueError):
        store.write_stored_scan(scan, target)
    assert contents(tmp_path) == before


def write_by_the_manual(path, version):
    """Format 1, as the manual gave it. Later releases must keep reading this."""
    np.savez(
        path,
        points=np.array([[0, 0, 0], [2, 4, 6]], "<f4"),
        colors=np.array([[1, 2, 3]] * 2, "u1"),
        normals=np.array([[0, 0, 1]] * 2, "<f4"),
        object_ids=np.array([3, 3], "<i4"),
        vote2cap_normals=np.array([[1, 0, 0]] * 2, "<f4"),
    )
    objects = [
        {"id": 3, "label": "couch", "nyu40id": 6, "box": [1, 2, 3, 2, 4, 6]},
        {"id": 4, "label": None, "nyu40id": 5, "box": None},
    ]
    header = {"format_version": version, "id": "a", "source_digest": "", "lacks": []}
    with zipfile.ZipFile(path, "a") as archive:
        header |= {"alignment": np.eye(4).tolist(), "objects": objects}
        archive.writestr("header.json", json.dumps(header))


def test_format_one_opens(tmp_path):
    write_by_the_manual(tmp_path / "a.npz", 1)
    scan = read_scan(tmp_path / "a.npz")
    couch, empty = scan.objects
    assert (couch.id, couch.label, couch.size.tolist()) == (3, "couch", [2, 4, 6])
    assert not empty.has_box and scan.points[1].tolist() == [2, 4, 6]
    assert scan.features["vote2cap_normal"].tolist() == [[1, 0, 0]] * 2


def test_a_newer_format_is_neither_read_nor_overwritten(raw):
    (raw / "store").mkdir()
    newer = raw / f"store/{ROOM}.npz"
    write_by_the_manual(newer, store.FORMAT_VERSION + 1)
    before = newer.read_bytes()
    with pytest.raises(DataError, match="Upgrade"):
        read_scan(newer)
    assert convert(raw) == 1 and newer.read_bytes() == before
