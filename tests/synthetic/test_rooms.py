from collections import Counter

import numpy as np

from mmlang3d.commands.cli import main
from mmlang3d.io import read_references, read_scan
from mmlang3d.structures import CLASSES, class_of_nyu40
from mmlang3d.synthetic import generate_room
from mmlang3d.synthetic.simple.furniture import NYU40_IDS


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


def test_rooms_vary_and_repeat_classes():
    layouts = [generate_room(np.random.default_rng(seed)).pieces for seed in range(20)]
    pieces = [piece for layout in layouts for piece in layout]
    classes = {CLASSES[class_of_nyu40(NYU40_IDS[piece.label])] for piece in pieces}
    assert len(classes - {"others"}) >= 8
    assert sum(max(Counter(p.label for p in layout).values()) > 1 for layout in layouts) >= 15
    chairs = [piece for piece in pieces if piece.label == "chair"]
    assert len({p.color for p in chairs}) > 4 and np.std([p.heading for p in chairs]) > 1


def stored_rooms(rooms):
    return {path.stem: read_scan(path) for path in (rooms / "scannet/store").iterdir()}


def test_captions_hold_in_the_converted_scan(rooms):
    scans, checked = stored_rooms(rooms), Counter()
    for row in read_references(rooms / "scanrefer/ScanRefer_filtered_train.json"):
        objects = scans[row.scan_id].objects
        target, floor = objects[row.target_id], next(o for o in objects if o.label == "floor")
        what, where = row.text.split(". ")
        assert what.endswith(target.label)
        to_walls = (floor.size / 2 - np.abs(target.center - floor.center) - target.size / 2)[:2]
        if "corner" in where:
            checked["corner"] += 1
            assert to_walls.max() < 0.35
        if "away from the walls" in where:
            checked["open"] += 1
            assert to_walls.min() > 0.1
        if "beside the" in where:
            checked["beside"] += 1
            named = where.split("beside the ")[1].split(",")[0].rstrip(".").removeprefix("other ")
            others = [o for o in objects if o.label == named and o is not target]
            gaps = [np.abs(o.center - target.center) - (o.size + target.size) / 2 for o in others]
            assert min(np.linalg.norm(gap[:2].clip(0)) for gap in gaps) < 0.8
    assert len(checked) == 3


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
