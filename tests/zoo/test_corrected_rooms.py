"""docs/fine-tuning.md's recipe for corrected rooms, which have no sentences."""

import json
import math
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from mmengine import Config
from support import ROOT

from mmlang3d.apis import CaptionInferencer
from mmlang3d.commands.cli import main
from mmlang3d.datasets import RehearsalDataset
from mmlang3d.io.formats.ply import write_ply
from mmlang3d.synthetic.export import generate_furnished_room

PAGE = (ROOT / "docs/fine-tuning.md").read_text().split("## From boxes and sentences")[0]
CONFIG = "configs/finetune/finetune-cac_detection.py"
SHORT = ("train_cfg.max_iters=40", "train_dataloader.dataset.generated_rooms=2")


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
    room.rename(room.objects[0]["id"], "Traffic_Cone")
    room.rename(room.objects[1]["id"], "object")  # which is how the class "others" is shown
    room.save("my_rooms/scans/study.room")

    for line in re.findall(r"^mmlang3d (.*)", PAGE, re.M):
        words = shlex.split(line)
        words += ["--cfg-options", *SHORT] * (words[0] == "train")
        assert main(words) == 0, line

    classes = Config.fromfile(CONFIG).classes
    assert classes == (*known, "traffic cone")
    assert f"{len(known)} classes keep their weights" in capsys.readouterr().out
    found = json.loads(Path("captions/result.json").read_text())["objects"]
    assert found and all(item["label"] in item["caption"] for item in found)
    renamed = room.objects[0]["center"]
    nearest = min(found, key=lambda item: math.dist(item["center"], renamed))
    assert nearest["label"] == "traffic cone"

    dataset = RehearsalDataset(3, data_root="my_rooms", store="store")
    is_generated = ["scan" in dataset[index] for index in range(len(dataset))]
    assert is_generated == [False] * 3 + [True] * 3
