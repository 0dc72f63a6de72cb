"""Folders of scans and results of many questions, through the starter weights."""

import json
import os
import time
from dataclasses import replace

import pytest
import torch
from small_room import small_room

from mmlang3d.apis import CaptionInferencer, GroundingInferencer
from mmlang3d.inventory import open_room
from mmlang3d.io.formats.ply import write_ply

pytestmark = pytest.mark.slow
TEXTS = ["the chair next to the table", "all the chairs", "the piano"]


@pytest.fixture(scope="module")
def ground():
    return GroundingInferencer()


def crowded(count):
    room = small_room(spacing=0.15)
    room.instances += tuple(replace(room.instance(5), id=20 + n) for n in range(count))
    return room


@pytest.fixture
def folder(tmp_path):
    for count, name in enumerate("abc"):
        crowded(count + 3).save(tmp_path / f"in/{name}.room")
    return tmp_path / "in"


def test_the_file_describes_each_object_once_and_python_ranks_them_all(ground, tmp_path):
    crowded(20).save(path := tmp_path / "a.room")
    (result,) = ground(path, [*TEXTS, "all the cabinets"], tmp_path, pictures=False)["predictions"]
    text = (tmp_path / "result.json").read_text()
    written = json.loads(text)
    assert written["format_version"] == 2 and text.count('"corners"') == 24
    assert written["objects"] == result["objects"] and written["matches"] == [3]
    assert [len(query["objects"]) for query in result["queries"]] == [24] * 4
    for brief, whole in zip(written["queries"], result["queries"], strict=True):
        ids = [item["id"] for item in brief["objects"]]
        assert ids[:5] == [item["id"] for item in whole["objects"][:5]]
        assert set(ids) == {*ids[:5], *whole["matches"]}
    again = ground.room(path, tmp_path / "result.json").objects
    assert {item["id"]: item["score"] for item in again}[3] == pytest.approx(0.8)


def test_workers_share_a_folder_and_give_what_one_process_gives(ground, folder, monkeypatch):
    def encode(room, own=ground.grounder.encode):
        (folder / f".{os.getpid()}.pid").touch()
        both_have_a_scan()
        return own(room)

    def both_have_a_scan():
        """Otherwise, on a busy machine, one worker may finish all before the other wakes."""
        deadline = time.monotonic() + 60
        while len(list(folder.glob(".*.pid"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)

    (folder / "b2.ply").write_text("not a scan")
    alone = ground(folder, TEXTS, workers=1)
    monkeypatch.setattr(ground.grounder, "encode", encode)
    shared = ground(folder, TEXTS, workers=2)
    assert len(list(folder.glob(".*.pid"))) == 2 and not (folder / f".{os.getpid()}.pid").exists()
    assert shared["failures"] == alone["failures"] and len(shared["failures"]) == 1
    for a, b in zip(alone["predictions"], shared["predictions"], strict=True):
        assert (a["scan"], a["matches"]) == (b["scan"], b["matches"])
        assert a["objects"][0]["score"] == pytest.approx(b["objects"][0]["score"], abs=1e-4)


def test_only_what_would_come_out_the_same_is_skipped(folder, tmp_path):
    ground, out = GroundingInferencer(), tmp_path / "out"

    def redone(texts=TEXTS, inferencer=ground):
        before = {path: path.stat().st_mtime_ns for path in out.glob("*/result.json")}
        outputs.append(inferencer(folder, texts, out, pictures=False, workers=1))
        paths = sorted(out.glob("*/result.json"))
        return [path.parent.name for path in paths if path.stat().st_mtime_ns != before.get(path)]

    outputs = []
    assert redone() == ["a", "b", "c"]
    assert redone() == redone(inferencer=GroundingInferencer()) == []
    assert outputs[0] == outputs[1]
    room = open_room(folder / "b.room")
    room.rename(5, "piano")
    room.save(folder / "b.room")
    room.save(folder / "d.room")
    (out / "c/result.json").unlink()
    assert redone() == ["b", "c", "d"]
    assert len(redone(TEXTS[:2])) == 4
    with torch.no_grad():
        next(ground.model.parameters()).add_(0.01)
    assert len(redone(TEXTS[:2])) == 4


def test_a_folder_is_detected_and_drawn_once_and_its_corrected_rooms_stay(tmp_path):
    caption, source = CaptionInferencer(), small_room(spacing=0.1).source
    for name in "ab":
        write_ply(tmp_path / f"in/{name}.ply", source.points, source.colors)
    options = {"save": tmp_path / "rooms", "up": "z", "units": "m", "workers": 2}
    caption(tmp_path / "in/a.ply", tmp_path / "one")  # its threads must not hold up the forks
    first = caption(tmp_path / "in", tmp_path / "out", **options)
    assert len(first["visualization"]) == 4 and all(map(os.path.exists, first["visualization"]))
    room = open_room(path := tmp_path / "rooms/a.room")
    room.rename(0, "piano")
    room.save(path)
    assert caption(tmp_path / "in", tmp_path / "out", **options) == first
    (failure,) = caption(tmp_path / "in", tmp_path / "out", 0.1, False, **options)["failures"]
    assert "holds corrections" in failure and open_room(path).instance(0).label == "piano"
