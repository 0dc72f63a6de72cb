"""Train the starter weights again, with the same tools that a user runs."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import torch

from mmlang3d.compat.precision import has_fast_bfloat16
from mmlang3d.utils.files import shipped
from mmlang3d.zoo.index import CAC_SP, ENTRIES, STARTER_CAPTIONER, STARTER_GROUNDER, VIEWSRD_SP

from .tool_runs import run_side_by_side, run_tool_in


def rebuild_starter(
    work_dir: Path, furniture: Path | None, rooms: int, out: Path, trial: bool = False
) -> None:
    """Each step resumes where it stopped. A ``trial`` takes only a few steps of each training."""
    work_dir.mkdir(parents=True, exist_ok=True)
    if not (work_dir / "data/grounding/test.json").exists():  # the last file to be written
        library: list[str | Path] = ["--furniture", furniture.absolute()] if furniture else []
        counts = f"--train {rooms} --val {max(1, rooms // 30)} --sentences 1"
        run_tool_in(work_dir, "create_data", f"rooms data --style furnished {counts}", *library)
    # The worker keeps each room's superpoints from epoch to epoch, so there is only one.
    loader = ["train_dataloader.num_workers=1", "train_dataloader.persistent_workers=True"]
    # Each SP model starts from this run's detector, and not from the shipped one.
    detector = f"./{STARTER_CAPTIONER}"
    backbone = f"model.object_encoder.backbone.init_cfg.checkpoint=mmlang3d://{detector}"
    stages: tuple[dict[str, list[str]], ...] = (
        {STARTER_CAPTIONER: loader, STARTER_GROUNDER: []},
        {CAC_SP: [f"load_from={detector}"], VIEWSRD_SP: [backbone]},
    )
    for stage in stages:
        jobs = {
            name: partial(_train_and_pack, work_dir, name, options, out.absolute(), trial)
            for name, options in stage.items()
        }
        run_side_by_side(jobs, torch.get_num_threads())


def _train_and_pack(work_dir: Path, name: str, options: list[str], out: Path, trial: bool) -> None:
    config, is_detector = shipped(f"configs/{ENTRIES[name].config}"), name == STARTER_CAPTIONER
    if trial:
        options = [*options, "train_cfg.max_epochs=1" if is_detector else "train_cfg.max_iters=1"]
    overrides = " ".join(["--cfg-options", *options]) if options else ""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    amp = "--amp" if is_detector and has_fast_bfloat16(device) else ""
    run_tool_in(work_dir, "train", config, f"--work-dir {name} --resume {amp} {overrides}")
    run_tool_in(work_dir, "zoo", "pack", config, f"./{name} --out", out / f"{name}.pth")
