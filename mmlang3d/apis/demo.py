"""The demo: the same tools that a user runs, one after the other, on generated rooms."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

from ..errors import UserError
from ..evaluation.captioning import CaptionedScan
from ..evaluation.submission import join_submission
from ..files import shipped

_STAGES = ("detection", "mle", "scst")
_SHOWN_ROOMS = 2
# Otherwise glibc returns each large tensor's pages to the system, and faults them in again.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**30)}


def run_demo(work_dir: Path, train_rooms: int, val_rooms: int, seed: int) -> None:
    """Leaves ``model.pth``, ``metrics.json`` and ``predictions.json`` in ``work_dir/cac``."""
    started = time.monotonic()
    # The tools run inside work_dir, because --cfg-options mangles paths with spaces or commas.
    work_dir.mkdir(parents=True, exist_ok=True)
    print(f"$ cd {shlex.quote(str(work_dir))}")
    counts = f"--train {train_rooms} --val {val_rooms} --seed {seed}"
    _run_tool(work_dir, "create_data", "rooms", f"data {counts}")

    previous = None
    for stage in _STAGES:
        config = shipped(f"configs/cac/small/cac-small_{stage}.py")
        options = f"--cfg-options randomness.seed={seed} load_from={previous}"
        _run_tool(work_dir, "train", config, f"--work-dir cac/{stage} {options}")
        previous = f"cac/{stage}"
    data, out = work_dir / "data", work_dir / "cac"
    shutil.copyfile((out / stage / "last_checkpoint").read_text(), out / "model.pth")

    export = "--cfg-options test_evaluator.0.submission_file=cac/predictions.json"
    _run_tool(work_dir, "test", config, f"cac/model.pth --work-dir cac {export}")

    sentences = data / "scanrefer" / "ScanRefer_filtered_val.json"
    scans = join_submission(out / "predictions.json", sentences, data / "scannet" / "store")
    for scan_id in list(scans)[:_SHOWN_ROOMS]:
        _print_captions(scan_id, scans[scan_id])
    metrics = json.loads((out / "metrics.json").read_text())
    print(f"\nOn {val_rooms} generated rooms that the model has not seen:")
    for key in ("mAP@0.25", "CIDEr@0.25", "control/CIDEr@0.25"):
        print(f"  {key:<20}{metrics[key]:6.1f}")
    print("The control shuffles each room's captions among its boxes.")
    print(f"Wrote {out / 'model.pth'} and metrics.json in {time.monotonic() - started:.0f} s.")


def _run_tool(folder: Path, tool: str, subject: str | Path, options: str) -> None:
    words = [str(shipped(f"tools/{tool}.py")), str(subject), *options.split()]
    print(f"\n$ python {shlex.join(words)}", flush=True)
    command = [sys.executable, "-W", "ignore", *words]
    env = {**_KEEP_FREED_MEMORY, **os.environ, "MMLANG3D_DATA": "data", "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as child:
        for line in child.stdout or ():
            # The work folder's log keeps the config and the rest.
            if tool == "create_data" or ("Epoch(" in line and "eta:" in line):
                print(line.rpartition(" - ")[2], end="", flush=True)
    if child.returncode:
        raise UserError(f"tools/{tool}.py failed; its error is above.")


def _print_captions(scan_id: str, scan: CaptionedScan) -> None:
    print(f"\n{scan_id}")
    for object_id, caption in scan.matched_captions(0.25).items():
        said = "(missed)" if caption is None else " ".join(caption.split()[1:-1])
        print(f"  {object_id:>2}  model: {said}")
        print(f"      truth: {' '.join(scan.descriptions[object_id][0])}")
