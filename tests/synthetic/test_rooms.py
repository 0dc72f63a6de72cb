from collections import Counter
from itertools import combinations

import numpy as np

from mmlang3d.commands.cli import main
from mmlang3d.io import read_references, read_scan
from mmlang3d.synthetic.layouts.room import FurnishedRoom, footprint


def generate(root, *options):
    return main(["create_data", "rooms", str(root), "--train", "1", "--val", "0", *options])


def test_a_room_depends_only_on_seed_split_and_number(rooms, tmp_path):
    for seed in "01":
        assert generate(tmp_path / seed, "--seed", seed) == 0
    first = "scannet/store/trainroom0000_00.npz"
    same, other, original = (
        (p / first).read_bytes() for p in (tmp_path / "0", tmp_path / "1", rooms)
    )
    assert same == original != other
    train, val = (read_scan(rooms / f"scannet/store/{s}room0000_00.npz") for s in ("train", "val"))
    assert len(train.points) != len(val.points)


def test_simple_rooms_vary_repeat_classes_and_keep_their_pieces_apart():
    layouts = [FurnishedRoom({}, np.random.default_rng(n), simple=True).items for n in range(20)]
    pieces = [piece for layout in layouts for piece in layout]
    assert len({piece.kind for piece in pieces}) == 12
    assert sum(max(Counter(p.kind for p in layout).values()) > 1 for layout in layouts) >= 15
    chairs = [piece for piece in pieces if piece.kind == "chair"]
    assert len({p.color for p in chairs}) > 4 and np.std([p.heading for p in chairs]) > 1
    pairs = [pair for layout in layouts for pair in combinations(layout, 2)]
    assert min(footprint(a).distance(footprint(b)) for a, b in pairs) > 0.1


def stored_rooms(rooms):
    return {path.stem: read_scan(path) for path in (rooms / "scannet/store").iterdir()}


def test_the_mesh_faces_into_the_room_and_its_shell_is_labelled(rooms):
    scan = read_scan(rooms / "scannet/store/valroom0000_00.npz")
    shell = [item for item in scan.objects if item.label in ("floor", "wall")]
    assert [item.label for item in shell] == ["floor", *["wall"] * 4]
    inwards = [(0, 0, 1), (1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)]
    for item, direction in zip(shell, inwards, strict=True):
        assert np.median(scan.normals[scan.object_ids == item.id] @ direction) > 0.98


def test_captions_hold_in_the_converted_scan(rooms):
    scans, checked = stored_rooms(rooms), 0
    for row in read_references(rooms / "scanrefer/ScanRefer_filtered_train.json"):
        objects = scans[row.scan_id].objects
        target, (what, _, where) = objects[row.target_id], row.text.partition(".")
        assert what.endswith(target.label)
        if "next to" in where:
            others = [o for o in objects if where.endswith(f"{o.label}.") and o is not target]
            gaps = [np.abs(o.center - target.center) - (o.size + target.size) / 2 for o in others]
            assert min(np.linalg.norm(gap[:2].clip(0)) for gap in gaps) < 0.8
            checked += 1
    assert checked > 10


def test_sr3d_sentences_pick_their_target(rooms):
    scans, checked = stored_rooms(rooms), 0
    for row in read_references(rooms / "referit3d/sr3d.csv"):
        objects = scans[row.scan_id].objects
        group = [item for item in objects if item.label == row.target_label]
        assert {item.id for item in group} == {row.target_id, *row.distractor_ids}
        if " and " not in row.text:
            (anchor,) = [item for item in objects if row.text.endswith(f"the {item.label}")]
            pick = max if " far" in row.text else min
            chosen = pick(group, key=lambda item: np.linalg.norm((item.center - anchor.center)[:2]))
            assert chosen.id == row.target_id
            checked += 1
    assert checked > 20
