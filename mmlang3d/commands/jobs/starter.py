"""Train the starter weights again, with the same tools that a user runs."""

from __future__ import annotations

from pathlib import Path

from mmlang3d.utils.files import shipped
from mmlang3d.zoo.index import ENTRIES, STARTER_CAPTIONER, STARTER_GROUNDER

from .tool_runs import run_tool_in


def rebuild_starter(
    work_dir: Path, furniture: Path | None, rooms: int, out: Path, trial: bool = False
) -> None:
    """Each step resumes where it stopped. A ``trial`` takes only a few steps of each training."""
    work_dir.mkdir(parents=True, exist_ok=True)
    configs = {
        name: shipped(f"configs/{ENTRIES[name].config}")
        for name in (STARTER_CAPTIONER, STARTER_GROUNDER)
    }
    packed = {name: out.absolute() / f"{name}.pth" for name in configs}

    def train(config: Path, folder: str, start: str | None = None) -> None:
        unit = "iters" if folder == STARTER_GROUNDER else "epochs"
        length = f" train_cfg.max_{unit}=1" if trial else ""
        run_tool_in(
            work_dir,
            "train",
            config,
            f"--work-dir {folder} --resume --cfg-options load_from={start}{length}",
        )

    def pack(name: str) -> None:
        run_tool_in(work_dir, "zoo", "pack", configs[name], f"./{name} --out", packed[name])

    if not (work_dir / "data/grounding/test.json").exists():  # the last file to be written
        library: list[str | Path] = ["--furniture", furniture.absolute()] if furniture else []
        counts = f"--train {rooms} --val {max(1, rooms // 30)} --sentences 10"
        run_tool_in(work_dir, "create_data", f"rooms data --style furnished {counts}", *library)
    train(shipped("configs/starter/starter-cac_detection.py"), "detection")
    train(configs[STARTER_CAPTIONER], STARTER_CAPTIONER, "detection")
    pack(STARTER_CAPTIONER)
    # One view in place of four makes up for the detector's having learned from these rooms.
    if not (work_dir / "data/scannet/proposals.json").exists():
        run_tool_in(
            work_dir,
            "create_data",
            "proposals data/scannet/store --views 1 --out data/scannet/proposals.json --detector",
            packed[STARTER_CAPTIONER],
        )
    train(configs[STARTER_GROUNDER], STARTER_GROUNDER)
    pack(STARTER_GROUNDER)
