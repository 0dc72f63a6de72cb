"""The demo: the same tools that a user runs, one after the other, on generated rooms."""

from __future__ import annotations

import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from mmlang3d.evaluation.functional.captioning import CaptionedScan
from mmlang3d.evaluation.submissions.captioning import join_submission
from mmlang3d.io.descriptions import references_by_scan
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import shipped

MODELS = ("cac", "viewsrd")
_STAGES = ("detection", "mle", "scst")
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
# Otherwise glibc returns each large tensor's pages to the system, and faults them in again.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**30)}


def run_demo(
    work_dir: Path, train_rooms: int, val_rooms: int, seed: int, models: Sequence[str] = MODELS
) -> None:
    """Leaves ``model.pth``, ``metrics.json`` and pictures in a folder for each model."""
    started = time.monotonic()
    # The tools run inside work_dir, because --cfg-options mangles paths with spaces or commas.
    work_dir.mkdir(parents=True, exist_ok=True)
    print(f"$ cd {shlex.quote(str(work_dir))}")
    counts = f"--train {train_rooms} --val {val_rooms} --seed {seed}"
    _run_tool(work_dir, "create_data", f"rooms data {counts}")
    if "cac" in models:
        _caption_rooms(work_dir, seed)
    if "viewsrd" in models:
        _ground_sentences(work_dir, seed, train_rooms)
    print(f"\nOn {val_rooms} generated rooms that training has not seen:")
    for model in models:
        metrics = json.loads((work_dir / model / "metrics.json").read_text())
        print(f"{work_dir / model / 'model.pth'}; the control {_CONTROLS[model]}")
        for key in _REPORTED[model]:
            print(f"  {key:<20}{metrics[key]:6.1f}")
    print(f"That took {time.monotonic() - started:.0f} s. Now look at:")
    for model in models:
        print(f"  {work_dir / model / 'scene.png'}\n  {work_dir / model / 'scene.html'}")


def _caption_rooms(work_dir: Path, seed: int) -> None:
    previous = None
    for stage in _STAGES:
        config = shipped(f"configs/cac/small/cac-small_{stage}.py")
        options = f"--cfg-options randomness.seed={seed} load_from={previous}"
        _run_tool(work_dir, "train", config, f"--work-dir cac/{stage} {options}")
        previous = f"cac/{stage}"
    _test(work_dir, "cac", config, stage)
    sentences = work_dir / "data/scanrefer/ScanRefer_filtered_val.json"
    scans = join_submission(
        work_dir / "cac/predictions.json", sentences, work_dir / "data/scannet/store"
    )
    shown = list(scans)[:_SHOWN_ROOMS]
    _run_tool(
        work_dir, "infer", f"caption {_stored(shown[0])} --checkpoint cac/model.pth --out cac"
    )
    for scan_id in shown:
        _print_captions(scan_id, scans[scan_id])


def _ground_sentences(work_dir: Path, seed: int, train_rooms: int) -> None:
    configs, seeded = shipped("configs/viewsrd"), f"--cfg-options randomness.seed={seed}"
    config = configs / "small/target-classifier-small_rooms.py"
    count = math.ceil(_CLASSIFIER_ROOMS / train_rooms)
    length = f"train_cfg.max_epochs={count} default_hooks.checkpoint.interval={count}"
    _run_tool(work_dir, "train", config, f"--work-dir viewsrd/classifier {seeded} {length}")
    # An LLM would take an hour over the training sentences, whose templates rules can split.
    options = "data/referit3d/sr3d.csv --cache data/srd/sr3d.sqlite --classifier viewsrd/classifier"
    _run_tool(work_dir, "decouple", options, "--config", configs / "srd/srd-rules.py")
    config = configs / "small/viewsrd-small_rooms.py"
    _run_tool(work_dir, "train", config, f"--work-dir viewsrd/grounder {seeded}")
    _test(work_dir, "viewsrd", config, "grounder")
    data = work_dir / "data"
    rooms = references_by_scan(
        data / "referit3d/sr3d.csv", data / "scannet/splits/scannetv2_val.txt"
    )
    row = max((row for rows in rooms.values() for row in rows), key=lambda r: len(r.anchors[0].ids))
    options = "--checkpoint viewsrd/model.pth --classifier viewsrd/classifier --out viewsrd"
    _run_tool(work_dir, "infer", f"ground {_stored(row.scan_id)} {shlex.quote(row.text)} {options}")
    best = json.loads((work_dir / "viewsrd/result.json").read_text())["objects"][0]
    print(f"The model picks object {best['id']}; the sentence means object {row.target_id}.")


def _test(work_dir: Path, model: str, config: Path, stage: str) -> None:
    last = (work_dir / model / stage / "last_checkpoint").read_text()
    shutil.copyfile(last, work_dir / model / "model.pth")
    export = f"--cfg-options test_evaluator.0.submission_file={model}/predictions.json"
    _run_tool(work_dir, "test", config, f"{model}/model.pth --work-dir {model} {export}")


def _stored(scan_id: str) -> str:
    return f"data/scannet/store/{scan_id}.npz"


def _run_tool(folder: Path, tool: str, *parts: str | Path) -> None:
    """A path is one argument, and a string is split as a shell would."""
    words = [str(shipped(f"tools/{tool}.py"))]
    for part in parts:
        words += [str(part)] if isinstance(part, Path) else shlex.split(part)
    print(f"\n$ python {shlex.join(words)}", flush=True)
    command = [sys.executable, "-W", "ignore", *words]
    env = {**_KEEP_FREED_MEMORY, **os.environ, "MMLANG3D_DATA": "data", "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as child:
        for line in child.stdout or ():
            if tool not in ("train", "test"):
                print(line, end="", flush=True)
            elif "Epoch(" in line and "eta:" in line:  # the work folder's log keeps the rest
                print(line.rpartition(" - ")[2], end="", flush=True)
    if child.returncode:
        raise UserError(f"tools/{tool}.py failed; its error is above.")


def _print_captions(scan_id: str, scan: CaptionedScan) -> None:
    print(f"\n{scan_id}")
    for object_id, caption in scan.matched_captions(0.25).items():
        said = "(missed)" if caption is None else " ".join(caption.split()[1:-1])
        print(f"  {object_id:>2}  model: {said}")
        print(f"      truth: {' '.join(scan.descriptions[object_id][0])}")
