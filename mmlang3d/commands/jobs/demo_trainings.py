"""The demo's trainings. Each leaves ``model.pth``, scores and pictures in its model's folder."""

from __future__ import annotations

import json
import math
import shlex
import shutil
from pathlib import Path

from mmlang3d.evaluation.functional.captioning import CaptionedScan
from mmlang3d.evaluation.submissions.captioning import join_submission
from mmlang3d.io.annotations.descriptions import references_by_scan
from mmlang3d.utils.files import shipped

from .tool_runs import run_tool_in

_STAGE_EPOCHS = {"detection": 3, "mle": 10, "scst": 1}
_SHOWN_ROOMS = 2
_CLASSIFIER_ROOMS = 300  # it needs to see about this many, counting repeats


def fine_tune_captioner(work_dir: Path, seed: int) -> None:
    """CAC-SP, from the shipped weights."""
    config = shipped("configs/cac/small/cac-sp-small_rooms.py")
    _train(work_dir, config, "cac/sp", seed)
    _test(work_dir, "cac", config, "sp")
    _show_captioning(work_dir)


def fine_tune_grounder(work_dir: Path, seed: int) -> None:
    """ViewSRD-SP, from the shipped weights."""
    config = shipped("configs/viewsrd/small/viewsrd-sp-small_rooms.py")
    _train(work_dir, config, "viewsrd/sp", seed)
    _test(work_dir, "viewsrd", config, "sp")
    _show_grounding(work_dir)


def train_captioner(work_dir: Path, seed: int) -> None:
    """The paper's architecture, from scratch."""
    previous = None
    for stage, epochs in _STAGE_EPOCHS.items():
        config = shipped(f"configs/cac/small/cac-small_{stage}.py")
        options = f"load_from={previous} train_cfg.max_epochs={epochs}"
        _train(work_dir, config, f"cac/{stage}", seed, options)
        previous = f"cac/{stage}"
    _test(work_dir, "cac", config, stage)
    _show_captioning(work_dir)


def train_grounder(work_dir: Path, seed: int, train_rooms: int) -> None:
    """The paper's architecture, from scratch."""
    configs = shipped("configs/viewsrd")
    config = configs / "small/target-classifier-small_rooms.py"
    count = math.ceil(_CLASSIFIER_ROOMS / train_rooms)
    length = f"train_cfg.max_epochs={count} default_hooks.checkpoint.interval={count}"
    _train(work_dir, config, "viewsrd/classifier", seed, length)
    # An LLM would take an hour over the training sentences, whose templates rules can split.
    options = "data/referit3d/sr3d.csv --cache data/srd/sr3d.sqlite --classifier viewsrd/classifier"
    run_tool_in(work_dir, "decouple", options, "--config", configs / "srd/srd-rules.py")
    config = configs / "small/viewsrd-small_rooms.py"
    _train(work_dir, config, "viewsrd/grounder", seed)
    _test(work_dir, "viewsrd", config, "grounder")
    _show_grounding(work_dir, "--classifier viewsrd/classifier")


def _train(work_dir: Path, config: Path, folder: str, seed: int, options: str = "") -> None:
    flags = f"--work-dir {folder} --cfg-options randomness.seed={seed}"
    run_tool_in(work_dir, "train", config, flags, options)


def _show_captioning(work_dir: Path) -> None:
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


def _show_grounding(work_dir: Path, flags: str = "") -> None:
    data = work_dir / "data"
    rooms = references_by_scan(
        data / "referit3d/sr3d.csv", data / "scannet/splits/scannetv2_val.txt"
    )
    row = max((row for rows in rooms.values() for row in rows), key=lambda r: len(r.anchors[0].ids))
    options = f"--checkpoint viewsrd/model.pth {flags} --out viewsrd"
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
