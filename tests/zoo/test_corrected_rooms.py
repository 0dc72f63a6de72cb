"""docs/fine-tuning.md's recipe for corrected rooms, which have no sentences."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from mmengine import Config
from scipy.spatial.distance import cdist
from support import ROOT

from mmlang3d.apis import CaptionInferencer
from mmlang3d.commands.cli import main
from mmlang3d.io.formats.ply import write_ply
from mmlang3d.synthetic.export import generate_furnished_room

PAGE = (ROOT / "docs/fine-tuning.md").read_text().split("## From boxes and sentences")[0]
CONFIG = "configs/finetune/finetune-cac_detection.py"


@pytest.mark.slow
def test_the_recipe_teaches_a_label_and_keeps_classes_and_captions(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MMLANG3D_DATA", "my_rooms")
    monkeypatch.setenv("LOCAL_RANK", "0")  # or the scripts would leave it set
    Path("configs").symlink_to(ROOT / "configs")
    Path("my_rooms/scans").mkdir(parents=True)
    known = Config.fromfile(CONFIG).classes
    scan = generate_furnished_room(np.random.default_rng(0), simple=True).scan
    write_ply(Path("room.ply"), scan.points, scan.colors)
    room = CaptionInferencer().room("room.ply")
    boxed = [item["center"] for item in room.objects]
    typed = {"chair": "Traffic_Cone", "sofa": "object"}  # which is how the class "others" is shown
    renamed = [item for item in room.objects if item["label"] in typed]
    for item in renamed:
        room.rename(item["id"], typed[item["label"]])
    speck = scan.points[np.abs(scan.points[:, 2] - 2.0).argmin()]  # of a wall
    room.add("balloon", speck.tolist(), [0.1, 0.1, 0.1])
    room.save("my_rooms/scans/study.room")

    for line in re.findall(r"^mmlang3d (.*)", PAGE, re.M):
        assert main(shlex.split(line)) == 0, line

    classes = Config.fromfile(CONFIG).classes
    assert classes == (*known, "balloon", "traffic cone")
    log = capsys.readouterr().out
    assert f"{len(known)} classes keep their weights" in log
    assert "learns nothing of them: balloon." in log
    found = json.loads(Path("captions/result.json").read_text())["objects"]
    assert found and all(item["label"] in item["caption"] for item in found)
    centers = [item["center"] for item in found]
    assert np.allclose(centers, boxed, atol=1e-4)
    nearest = cdist([item["center"] for item in renamed], centers).argmin(1)
    assert sorted(found[row]["label"] for row in nearest) == ["object", *["traffic cone"] * 2]

    other = generate_furnished_room(np.random.default_rng(1), simple=True).scan
    write_ply(Path("other.ply"), other.points, other.colors)
    before, after = (
        [item["label"] for item in inferencer.room("other.ply").objects if item["score"] > 0.5]
        for inferencer in (CaptionInferencer(), CaptionInferencer(weights="work_dirs/my_detector"))
    )
    lacked = set(before) - {item["label"] for item in room.objects} - typed.keys()
    assert lacked and all(after.count(label) == before.count(label) for label in lacked)
