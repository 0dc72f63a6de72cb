"""The demo: the same tools that a user runs, on generated rooms."""

from __future__ import annotations

import json
import shlex
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from mmlang3d.io.formats.ply import write_ply
from mmlang3d.synthetic.export import generate_furnished_room
from mmlang3d.synthetic.sentences.templates import TemplateGenerator
from mmlang3d.utils.files import DEBIAN_FURNITURE

from .demo_trainings import fine_tune_captioner, fine_tune_grounder, train_captioner, train_grounder
from .tool_runs import run_side_by_side, run_tool_in

MODELS = ("cac", "viewsrd")
_SHOWN_ROOM = 7  # none of the splits, so training has never drawn it
_REPORTED = {
    "cac": ("mAP@0.25", "CIDEr@0.25", "control/CIDEr@0.25"),
    "viewsrd": ("accuracy", "control/accuracy"),
}
_CONTROLS = {
    "cac": "shuffles each room's captions among its boxes",
    "viewsrd": "guesses among the objects of the right class",
}


def run_demo(
    work_dir: Path,
    train_rooms: int,
    val_rooms: int,
    seed: int,
    models: Sequence[str] = MODELS,
    from_scratch: bool = False,
) -> None:
    """Shows the starter weights at work, and then trains each of ``models`` briefly.

    Leaves pictures in ``starter``, and ``model.pth``, ``metrics.json`` and pictures in a folder
    for each model. Those are the SP models, or the papers' own if ``from_scratch``.
    """
    started = time.monotonic()
    work_dir.mkdir(parents=True, exist_ok=True)
    print(f"$ cd {shlex.quote(str(work_dir))}")
    show_starter(work_dir, seed)
    print(f"\nThat took {time.monotonic() - started:.0f} s. While both models train, look at:")
    for task in ("captions", "found"):
        print(f"  {work_dir / 'starter' / task / 'scene.png'}, and scene.html beside it")
    generate_rooms(work_dir, train_rooms, val_rooms, seed)
    if from_scratch:
        trainings = {
            "cac": partial(train_captioner, work_dir, seed),
            "viewsrd": partial(train_grounder, work_dir, seed, train_rooms),
        }
    else:
        trainings = {
            "cac": partial(fine_tune_captioner, work_dir, seed),
            "viewsrd": partial(fine_tune_grounder, work_dir, seed),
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
