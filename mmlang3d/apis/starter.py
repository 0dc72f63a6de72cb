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

    def train(config: Path, folder: str, start: str | None = None) -> None:
        unit = "iters" if folder == STARTER_GROUNDER else "epochs"
        length = f" train_cfg.max_{unit}=1" if trial else ""
        run_tool_in(
            work_dir,
            "train",
            config,
            f"--work-dir {folder} --resume --cfg-options load_from={start}{length}",
        )

    if not (work_dir / "data/grounding/test.json").exists():  # the last file to be written
        library: list[str | Path] = ["--furniture", furniture.absolute()] if furniture else []
        counts = f"--train {rooms} --val {max(1, rooms // 30)}"
        run_tool_in(work_dir, "create_data", f"rooms data --style furnished {counts}", *library)
    train(shipped("configs/starter/starter-cac_detection.py"), "detection")
    # A half-trained detector's boxes in generated rooms are about as faulty as the final one's in
    # real rooms.
    if not (work_dir / "data/scannet/proposals.json").exists():
        options = f"--detector detection/epoch_{1 if trial else 3}.pth --views 1"
        options += " --out data/scannet/proposals.json"
        run_tool_in(work_dir, "create_data", f"proposals data/scannet/store {options}")
    train(configs[STARTER_CAPTIONER], STARTER_CAPTIONER, "detection")
    train(configs[STARTER_GROUNDER], STARTER_GROUNDER)
    for name, config in configs.items():
        run_tool_in(
            work_dir, "zoo", "pack", config, f"./{name} --out", out.absolute() / f"{name}.pth"
        )
