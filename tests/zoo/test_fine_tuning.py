"""docs/fine-tuning.md, followed on generated rooms with a class that the starter lacks."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from mmdet3d.registry import MODELS
from support import ROOT, load_config, metrics_in

from mmlang3d.apis import CaptionInferencer
from mmlang3d.commands.cli import main
from mmlang3d.geometry.boxes import pair_iou
from mmlang3d.io.formats.ply import write_ply
from mmlang3d.io.spreadsheet import write_csv
from mmlang3d.synthetic.export import generate_furnished_room
from mmlang3d.zoo.fine_tuning import adapt_to_classes

PAGE = (ROOT / "docs/fine-tuning.md").read_text().split("## From boxes and sentences")[1]
CONE = "traffic cone"
ROOMS = {"train": range(8), "val": range(8, 12)}
STEPS = {"my_captioner.py": 80, "my_grounder.py": 60}


def room_with_cones(rng):
    """Points, colours and labelled boxes. Up to three cones stand on free floor."""
    scan = generate_furnished_room(rng).scan
    points, colors = scan.points, scan.colors
    boxes = [(item.label, [*item.center, *item.size]) for item in scan.objects if item.has_box]
    floor = np.quantile(points[:, 2], 0.02)
    for foot in rng.permutation(points[points[:, 2] < floor + 0.02])[:100]:
        is_near = np.linalg.norm(points[:, :2] - foot[:2], axis=1) < 0.4
        if (is_near & (abs(points[:, 2] - floor - 0.55) < 0.45)).any():
            continue
        height, radius = rng.uniform(0.5, 0.8), rng.uniform(0.15, 0.22)
        down, angle = np.sqrt(rng.random(400)), rng.uniform(0, 2 * np.pi, 400)
        sideways = radius * down * np.stack([np.cos(angle), np.sin(angle)])
        points = np.concatenate([points, foot + np.vstack([sideways, height * (1 - down)]).T])
        colors = np.concatenate([colors, rng.integers((200, 70, 0), (255, 130, 50), (400, 3))])
        boxes.append((CONE, [*foot[:2], foot[2] + height / 2, 2 * radius, 2 * radius, height]))
        if sum(label == CONE for label, _ in boxes) == 3:
            break
    return points.astype(np.float32), colors.astype(np.uint8), boxes


def write_data(folder):
    (folder / "scans").mkdir(parents=True)
    by_scan = {}
    for split, numbers in ROOMS.items():
        sentences = []
        for number in numbers:
            points, colors, boxes = room_with_cones(np.random.default_rng(number))
            write_ply(folder / f"scans/room{number}.ply", points, colors)
            by_scan[f"room{number}"] = [
                {"id": id_, "label": label, "center": box[:3], "size": box[3:]}
                for id_, (label, box) in enumerate(boxes)
            ]
            for id_, (label, _) in enumerate(boxes):
                if label in (CONE, "chair", "table", "bed"):
                    sentences.append([f"room{number}", id_, f"This is a {label}."])
        write_csv(folder / f"{split}.csv", ["scan_id", "target_id", "sentence"], sentences)
    (folder / "boxes.json").write_text(json.dumps(by_scan, default=float))
    return by_scan


@pytest.mark.slow
def test_the_how_to_teaches_a_new_class(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MMLANG3D_DATA", "my_data")
    monkeypatch.setenv("LOCAL_RANK", "0")  # or the scripts would leave it set
    boxes = write_data(Path("my_data"))
    Path("room.ply").symlink_to(f"my_data/scans/room{ROOMS['val'][0]}.ply")
    for name, code in re.findall(r"Save this as `(.+?)`.*?```python\n(.*?)```", PAGE, re.S):
        Path(name).write_text(code)
    for line in re.findall(r"^mmlang3d (.*)", PAGE.replace("\\\n", ""), re.M):
        words = shlex.split(line)
        if words[0] == "train":
            words += ["--cfg-options", f"train_cfg.max_iters={STEPS[words[1]]}"]
        assert main(words) == 0, line
    log = capsys.readouterr().out
    assert log.count("6 classes keep their weights. These start afresh: traffic cone.") == 2
    assert metrics_in(Path("work_dirs/my_grounder"))["sentences"] > 10

    caption, named, chairs = CaptionInferencer(weights="work_dirs/my_captioner"), [], []
    for number in ROOMS["val"]:
        found = caption(f"my_data/scans/room{number}.ply")["predictions"][0]["objects"]
        cones = [item for item in found if item["label"] == CONE and CONE in item["caption"]]
        chairs += [item["caption"] for item in found if item["label"] == "chair"]
        for true in boxes[f"room{number}"]:
            if true["label"] == CONE:
                box = true["center"] + true["size"]
                named.append(any(pair_iou(c["center"] + c["size"], box) >= 0.25 for c in cones))
    print(f"{sum(named)} of {len(named)} cones were found and named")
    assert len(named) >= 8 and np.mean(named) >= 0.5
    assert chairs.count("this is a chair .") > len(chairs) / 2

    answer = json.loads(Path("found/result.json").read_text())
    assert answer["objects"][0]["label"] == CONE


def test_class_weights_follow_their_names(rooms):
    def head(classes):
        config = load_config("cac-small_detection", rooms).model.detector.box_head
        return MODELS.build({**config, "num_classes": classes})

    old, new = head(3), head(2)
    meta = {"dataset_meta": {"classes": ["bed", "Trash_Can", "desk"]}}
    checkpoint = {"meta": meta, "state_dict": old.state_dict()}
    adapt_to_classes(checkpoint, new, ["cone", "trash can"])
    assert new.class_weights()
    for key in new.class_weights():
        stored, fresh = old.state_dict()[key], new.state_dict()[key]
        expected = torch.stack([fresh[0], stored[1], stored[-1]])  # the last is the background
        assert torch.equal(checkpoint["state_dict"][key], expected)
    new.load_state_dict(checkpoint["state_dict"])
