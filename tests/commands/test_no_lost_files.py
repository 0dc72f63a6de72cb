"""No command replaces what another kind of command, or the user, wrote."""

import json
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from scan_writers import textured_obj

from mmlang3d.commands.cli import main
from mmlang3d.evaluation.submissions.export import export_captioning, export_grounding
from mmlang3d.io import read_scan, store
from mmlang3d.io.annotations.boxes import box_entry, check_holds_only_detections
from mmlang3d.synthetic import data_root
from mmlang3d.synthetic.manifest import holds_generated_rooms
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import atomic_path, check_plot_replaceable, write_json

ROOM = "trainroom0000_00"
CHAIR = {"center": [0, 0, 0], "size": [9, 9, 9], "label": "chair"}
REAL_ROWS = json.dumps([{"scene_id": "scene0011_00", "object_id": "1", "description": "a bed"}])


def create(*words):
    return main(["create_data", *map(str, words), "--workers", "1"])


def generate(root, train=1, seed=0):
    return create("rooms", root, "--train", train, "--val", 0, "--seed", seed)


def contents(root):
    return {p.relative_to(root): p.read_bytes() for p in root.rglob("[!.]*") if p.is_file()}


def without_source(path):
    """As the format allows, and as it was released."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["header.json"])
    del header["source"]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"header.json": json.dumps(header)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    "change",
    [
        lambda path: None,
        without_source,
        lambda path: store.write_stored_scan(replace(read_scan(path), id="mine"), path),
        lambda path: np.savez(path, xyz=np.eye(3)),
        lambda path: path.write_text("notes"),
    ],
)
def test_boxes_replace_no_other_file(rooms, tmp_path, capsys, change):
    change(stored := shutil.copy(rooms / f"scannet/store/{ROOM}.npz", tmp_path / f"{ROOM}.npz"))
    before = stored.read_bytes()
    write_json(tmp_path / "boxes.json", {ROOM: [CHAIR], "other": [CHAIR]})
    assert create("boxes", tmp_path / "boxes.json", "--out", tmp_path) == 1
    assert f"{ROOM}.npz was written by" in capsys.readouterr().err
    assert stored.read_bytes() == before and (tmp_path / "other.npz").exists()


@pytest.mark.parametrize("change", [lambda path: None, without_source])
def test_boxes_replace_their_own_scan(tmp_path, change):
    for label in ("chair", "bed"):
        write_json(tmp_path / "boxes.json", {"a": [CHAIR | {"label": label}]})
        assert create("boxes", tmp_path / "boxes.json", "--out", tmp_path) == 0
        assert read_scan(tmp_path / "a.npz").objects[0].label == label
        change(tmp_path / "a.npz")


def test_a_changed_texture_is_converted_again(tmp_path, capsys):
    (scans := tmp_path / "scans").mkdir()
    textured_obj(scans / "room.obj")
    write_json(tmp_path / "boxes.json", {"room": [CHAIR]})
    words = ["own", scans, "--boxes", tmp_path / "boxes.json", "--out", tmp_path]
    words += ["--up", "z", "--units", "m", "--no-align"]
    assert create(*words) == create(*words) == 0
    assert "0 converted, 1 up to date" in capsys.readouterr().out
    Image.new("RGB", (2, 2), (1, 2, 3)).save(scans / "red.png")
    assert create(*words) == 0
    assert (read_scan(tmp_path / "room.npz").colors == (1, 2, 3)).all()


@pytest.fixture(scope="module")
def one_room(tmp_path_factory):
    root = tmp_path_factory.mktemp("one_room")
    assert generate(root) == 0
    return root


@pytest.mark.parametrize("manifest", ["whole", "without digests", "absent"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("scanrefer/ScanRefer_filtered_val.json", REAL_ROWS),
        ("referit3d/sr3d.csv", "scan_id,target_id\nscene0011_00,1\n"),
        ("scannet/splits/scannetv2_train.txt", "scene0011_00\n"),
        ("scannet/scannetv2-labels.combined.tsv", "id\traw_category\tnyu40id\n"),
        ("scannet/store/scene0011_00.npz", "a real scan"),
    ],
)
def test_rooms_replace_no_real_file(one_room, tmp_path, capsys, manifest, name, text):
    root = shutil.copytree(one_room, tmp_path / "data")
    if manifest == "absent":
        shutil.rmtree(root)
    elif manifest == "without digests":
        write_json(root / "generated_rooms.json", {"seed": 0})
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text)
    before = contents(root)
    assert generate(root) == 1
    assert f"{name} was not generated" in capsys.readouterr().err and contents(root) == before


@pytest.mark.parametrize("has_digests", [True, False])
def test_rooms_leave_nothing_of_their_earlier_run(one_room, tmp_path, has_digests):
    assert generate(tmp_path, train=2, seed=1) == 0
    if not has_digests:
        write_json(tmp_path / "generated_rooms.json", {"seed": 1})
    assert generate(tmp_path) == 0
    assert contents(tmp_path) == contents(one_room)


def test_an_interrupted_run_leaves_the_earlier_rooms(one_room, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    root = shutil.copytree(one_room, tmp_path / "data")
    monkeypatch.setattr(data_root, "write_json", interrupt)
    with pytest.raises(KeyboardInterrupt):
        generate(root, seed=1)
    assert contents(root) == contents(one_room)


def test_a_root_with_real_scans_to_train_on_is_not_generated(one_room, tmp_path):
    root = shutil.copytree(one_room, tmp_path / "data")
    assert holds_generated_rooms(root)
    (root / "scannet/splits/scannetv2_train.txt").write_text("scene0011_00\n")
    assert not holds_generated_rooms(root)


@pytest.mark.parametrize(
    "write",
    [
        check_holds_only_detections,
        lambda path: export_grounding([], path),
        lambda path: export_captioning({}, path),
    ],
)
@pytest.mark.parametrize("text", [REAL_ROWS, json.dumps({"room": [CHAIR]}), "notes"])
def test_a_named_output_replaces_only_its_own_kind(tmp_path, write, text):
    (path := tmp_path / "mine.json").write_text(text)
    with pytest.raises(UserError, match=r"mine\.json exists and is not"):
        write(path)
    assert path.read_text() == text


def test_detections_may_be_written_again_until_a_user_edits_them(tmp_path):
    write_json(tmp_path / "found.json", {"room": [box_entry(np.ones(6), "bed", 0.5)]})
    check_holds_only_detections(tmp_path / "found.json")
    write_json(tmp_path / "found.json", {"room": [box_entry(np.ones(6), "bed", 0.5) | {"id": 7}]})
    with pytest.raises(UserError, match="left as it is"):
        check_holds_only_detections(tmp_path / "found.json")


@pytest.mark.parametrize("tool", ["plot_views", "plot_attention"])
def test_a_plot_replaces_only_a_plot(tmp_path, capsys, tool):
    Figure((1, 1)).savefig(path := tmp_path / "a.png")
    check_plot_replaceable(path)
    Image.new("RGB", (2, 2)).save(path)
    assert main([tool, "config.py", "model.pth", "--out", str(path)]) == 1
    assert "is not a plot" in capsys.readouterr().err


def test_threads_that_write_one_file_do_not_mix(tmp_path):
    both_have_written = Barrier(2, timeout=30)

    def write(text):
        with atomic_path(tmp_path / "file") as scratch:
            scratch.write_text(text)
            both_have_written.wait()
            return scratch.read_text()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(write, "ab")) == ["a", "b"]
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
