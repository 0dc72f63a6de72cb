"""The demo: the same tools that a user runs, on generated rooms."""

from __future__ import annotations

import json
import math
import shlex
import shutil
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from mmlang3d.evaluation.functional.captioning import CaptionedScan
from mmlang3d.evaluation.submissions.captioning import join_submission
from mmlang3d.io.annotations.descriptions import references_by_scan
from mmlang3d.io.formats.ply import write_ply
from mmlang3d.synthetic.export import generate_furnished_room
from mmlang3d.synthetic.sentences.templates import TemplateGenerator
from mmlang3d.utils.files import DEBIAN_FURNITURE, shipped

from .tool_runs import run_side_by_side, run_tool_in

MODELS = ("cac", "viewsrd")
_STAGE_EPOCHS = {"detection": 3, "mle": 10, "scst": 1}
_GROUNDER_EPOCHS = 5
_SHOWN_ROOM = 7  # none of the splits, so training has never drawn it
_SHOWN_ROOMS = 2
_CLASSIFIER_ROOMS = 300  # it needs to see about this many, counting repeats
_REPORTED = {
    "cac": ("mAP@0.25", "CIDEr@0.25", "control/CIDEr@0.25"),
    "viewsrd": ("accuracy", "control/accuracy"),
}
_CONTROLS = {
    "cac": "shuffles each room's captions among its boxes",
    "viewsrd": "guesses among the objects of the right class",
}


def run_demo(
    work_dir: Path, train_rooms: int, val_rooms: int, seed: int, models: Sequence[str] = MODELS
) -> None:
    """Shows the starter weights at work, and then trains each of ``models`` briefly.

    Leaves pictures in ``starter``, and ``model.pth``, ``metrics.json`` and pictures in a folder
    for each model.
    """
    started = time.monotonic()
    work_dir.mkdir(parents=True, exist_ok=True)
    print(f"$ cd {shlex.quote(str(work_dir))}")
    show_starter(work_dir, seed)
    print(f"\nThat took {time.monotonic() - started:.0f} s. While both models train, look at:")
    for task in ("captions", "found"):
        print(f"  {work_dir / 'starter' / task / 'scene.png'}, and scene.html beside it")
    generate_rooms(work_dir, train_rooms, val_rooms, seed)
    trainings = {
        "cac": partial(train_captioner, work_dir, seed),
        "viewsrd": partial(train_grounder, work_dir, seed, train_rooms),
    }
    # Models this small gain little from a second thread.
    run_side_by_side({model: trainings[model] for model in models}, torch.get_num_threads())
    print(f"\nOn {val_rooms} generated rooms that training has not seen:")
    for model in models:
        metrics = json.loads((work_dir / model / "metrics.json").read_text())
        print(f"{work_dir / model / 'model.pth'}; the control {_CONTROLS[model]}")
        for key in _REPORTED[model]:
            print(f"  {key:<20}{metrics[key]:6.1f}")
    print(f"That took {time.monotonic() - started:.0f} s. Now look at:")
    for model in models:
        print(f"  {work_dir / model / 'scene.png'}\n  {work_dir / model / 'scene.html'}")


def show_starter(work_dir: Path, seed: int) -> None:
    """Caption a furnished room that the starter weights have not seen, and find something in it."""
    rng = np.random.default_rng([seed, _SHOWN_ROOM])
    while True:
        room = generate_furnished_room(rng, DEBIAN_FURNITURE if DEBIAN_FURNITURE.is_dir() else None)
        labels = [item.label for item in room.objects]
        sentences = [
            s
            for s in TemplateGenerator(room, rng).sentences(60)
            if s.label == "chair" and len(s.targets) == 1 and s.anchors
        ]
        if sentences and {"sofa", "table"} <= set(labels):
            break
    write_ply(work_dir / "starter/room.ply", room.scan.points, room.scan.colors)
    sentence = min(sentences, key=lambda item: len(item.text))
    run_tool_in(work_dir, "infer", "caption starter/room.ply --out starter/captions")
    run_tool_in(
        work_dir,
        "infer",
        f"ground starter/room.ply {shlex.quote(sentence.text)} --out starter/found",
    )
    center = ", ".join(f"{value:.2f}" for value in room.objects[sentence.targets[0]].box[:3])
    print(f"The sentence means the chair at ({center}).")


def generate_rooms(work_dir: Path, train_rooms: int, val_rooms: int, seed: int) -> None:
    run_tool_in(
        work_dir, "create_data", f"rooms data --train {train_rooms} --val {val_rooms} --seed {seed}"
    )


def train_captioner(work_dir: Path, seed: int) -> None:
    previous = None
    for stage, epochs in _STAGE_EPOCHS.items():
        config = shipped(f"configs/cac/small/cac-small_{stage}.py")
        options = f"--cfg-options randomness.seed={seed} load_from={previous}"
        options += f" train_cfg.max_epochs={epochs}"
        run_tool_in(work_dir, "train", config, f"--work-dir cac/{stage} {options}")
        previous = f"cac/{stage}"
    _test(work_dir, "cac", config, stage)
    sentences = work_dir / "data/scanrefer/ScanRefer_filtered_val.json"
    scans = join_submission(
        work_dir / "cac/predictions.json", sentences, work_dir / "data/scannet/store"
    )
    shown = list(scans)[:_SHOWN_ROOMS]
    run_tool_in(
        work_dir, "infer", f"caption {_stored(shown[0])} --checkpoint cac/model.pth --out cac"
    )
    for scan_id in shown:
        _print_captions(scan_id, scans[scan_id])


def train_grounder(work_dir: Path, seed: int, train_rooms: int) -> None:
    configs, seeded = shipped("configs/viewsrd"), f"--cfg-options randomness.seed={seed}"
    config = configs / "small/target-classifier-small_rooms.py"
    count = math.ceil(_CLASSIFIER_ROOMS / train_rooms)
    length = f"train_cfg.max_epochs={count} default_hooks.checkpoint.interval={count}"
    run_tool_in(work_dir, "train", config, f"--work-dir viewsrd/classifier {seeded} {length}")
    # An LLM would take an hour over the training sentences, whose templates rules can split.
    options = "data/referit3d/sr3d.csv --cache data/srd/sr3d.sqlite --classifier viewsrd/classifier"
    run_tool_in(work_dir, "decouple", options, "--config", configs / "srd/srd-rules.py")
    config = configs / "small/viewsrd-small_rooms.py"
    run_tool_in(
        work_dir,
        "train",
        config,
        f"--work-dir viewsrd/grounder {seeded} train_cfg.max_epochs={_GROUNDER_EPOCHS}",
    )
    _test(work_dir, "viewsrd", config, "grounder")
    data = work_dir / "data"
    rooms = references_by_scan(
        data / "referit3d/sr3d.csv", data / "scannet/splits/scannetv2_val.txt"
    )
    row = max((row for rows in rooms.values() for row in rows), key=lambda r: len(r.anchors[0].ids))
    options = "--checkpoint viewsrd/model.pth --classifier viewsrd/classifier --out viewsrd"
    run_tool_in(
        work_dir, "infer", f"ground {_stored(row.scan_id)} {shlex.quote(row.text)} {options}"
    )
    best = json.loads((work_dir / "viewsrd/result.json").read_text())["objects"][0]
    print(f"The model picks object {best['id']}; the sentence means object {row.target_id}.")


def _test(work_dir: Path, model: str, config: Path, stage: str) -> None:
    last = (work_dir / model / stage / "last_checkpoint").read_text()
    shutil.copyfile(last, work_dir / model / "model.pth")
    export = f"--cfg-options test_evaluator.0.submission_file={model}/predictions.json"
    run_tool_in(work_dir, "test", config, f"{model}/model.pth --work-dir {model} {export}")


def _stored(scan_id: str) -> str:
    return f"data/scannet/store/{scan_id}.npz"


def _print_captions(scan_id: str, scan: CaptionedScan) -> None:
    print(f"\n{scan_id}")
    for object_id, caption in scan.matched_captions(0.25).items():
        said = "(missed)" if caption is None else " ".join(caption.split()[1:-1])
        print(f"  {object_id:>2}  model: {said}")
        print(f"      truth: {' '.join(scan.descriptions[object_id][0])}")
