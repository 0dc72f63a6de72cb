"""Train the starter weights again, with the same tools that a user runs."""

from __future__ import annotations

from pathlib import Path

import torch

from mmlang3d.compat.precision import has_fast_bfloat16
from mmlang3d.utils.files import shipped
from mmlang3d.zoo.index import CAC_SP, ENTRIES, STARTER_CAPTIONER, STARTER_GROUNDER, VIEWSRD_SP

from .tool_runs import run_tool_in


def rebuild_starter(
    work_dir: Path, furniture: Path | None, rooms: int, out: Path, trial: bool = False
) -> None:
    """Each step resumes where it stopped. A ``trial`` takes only a few steps of each training."""
    work_dir.mkdir(parents=True, exist_ok=True)
    if not (work_dir / "data/grounding/test.json").exists():  # the last file to be written
        library: list[str | Path] = ["--furniture", furniture.absolute()] if furniture else []
        counts = f"--train {rooms} --val {max(1, rooms // 30)} --sentences 1"
        run_tool_in(work_dir, "create_data", f"rooms data --style furnished {counts}", *library)
    # Each later model starts from this run's detector, and not from the shipped one.
    detector = f"./{STARTER_CAPTIONER}"
    backbone = f"model.object_encoder.backbone.init_cfg.checkpoint=mmlang3d://{detector}"
    # The worker keeps each room's superpoints from epoch to epoch, so there is only one.
    loader = ["train_dataloader.num_workers=1", "train_dataloader.persistent_workers=True"]
    is_bfloat16 = has_fast_bfloat16(torch.device("cuda" if torch.cuda.is_available() else "cpu"))
    stages: tuple[tuple[str, str, list[str]], ...] = (
        (STARTER_CAPTIONER, "epochs", loader),
        (CAC_SP, "iters", [f"load_from={detector}"]),
        (VIEWSRD_SP, "iters", [backbone]),
        (STARTER_GROUNDER, "iters", []),
    )
    for name, unit, options in stages:
        config = shipped(f"configs/{ENTRIES[name].config}")
        options = options + [f"train_cfg.max_{unit}=1"] * trial
        overrides = " ".join(["--cfg-options", *options]) if options else ""
        amp = "--amp" if is_bfloat16 and name == STARTER_CAPTIONER else ""
        run_tool_in(work_dir, "train", config, f"--work-dir {name} --resume {amp} {overrides}")
        packed = out.absolute() / f"{name}.pth"
        run_tool_in(work_dir, "zoo", "pack", config, f"./{name} --out", packed)
