"""What a few corrected real rooms teach the starter's detector about other real rooms.

The rooms are of instances/train in MMLANG3D_TEST_DATA, and their ground truth stands for a user's
corrections. The others are instances/val. It follows docs/fine-tuning.md, and passes further
arguments on to `mmlang3d train`.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from real_rooms import RealRoom, read_rooms
from whole_rooms import Asked, Figures, ask, found_in, percent, score_objects

from mmlang3d import config_path
from mmlang3d.apis import GroundingInferencer
from mmlang3d.commands.cli import main as command


def save_corrected(rooms: Sequence[RealRoom], folder: Path) -> None:
    folder.mkdir()
    ground = GroundingInferencer()
    for real in rooms:
        boxes = [
            {"label": item.names[0], "center": item.box[:3].tolist(), "size": item.box[3:].tolist()}
            for item in real.objects
        ]
        ground.room(real.points, boxes=boxes).save(folder / f"{real.name}.room")


def fine_tune(folder: Path, flags: Sequence[str]) -> Path:
    """From the saved rooms in ``folder / "scans"``. Gives the run's folder."""
    os.environ["MMLANG3D_DATA"] = str(folder)
    convert = ["create_data", "own", str(folder / "scans"), "--out", str(folder / "store")]
    config = config_path("finetune/finetune-cac_detection.py")
    train = ["train", config, "--work-dir", str(folder / "run"), *flags]
    if command([*convert, "--workers", "1"]) or command(train):
        raise SystemExit(1)
    return folder / "run"


def score(
    asked: Sequence[Asked], corrected: Sequence[RealRoom], ground: GroundingInferencer
) -> Figures:
    """``asked`` are the other rooms, as ``ground`` has read them."""
    lacked = [
        gt.is_called(item["label"])
        for _, item, gt in found_in(asked)
        if all(real.lacks(gt.names[0]) for real in corrected)
    ]
    taught = [item["label"] == gt.names[0] for _, item, gt in found_in(ask(corrected, ground))]
    return score_objects(asked) | {
        "label accuracy on classes that the corrected rooms lack": percent(lacked),
        "found objects of the corrected rooms that have their given label": percent(taught),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=5, help="how many are corrected")
    parser.add_argument("--draws", type=int, default=8, help="sets of those, which share no room")
    options, flags = parser.parse_known_args()
    rooms, others = read_rooms("instances/train"), read_rooms("instances/val")
    if not (options.rooms > 0 and 0 < options.draws <= len(rooms) // options.rooms):
        parser.error(f"--rooms times --draws must be from 1 to {len(rooms)}")
    starter = GroundingInferencer()
    asked, before, after, seconds = ask(others, starter), [], [], []
    for draw in range(options.draws):
        corrected = rooms[draw :: len(rooms) // options.rooms][: options.rooms]
        with tempfile.TemporaryDirectory() as folder:
            save_corrected(corrected, Path(folder, "scans"))
            start = time.process_time()
            run = fine_tune(Path(folder), flags)
            seconds.append(time.process_time() - start)
            tuned = GroundingInferencer(detector=run)
            before.append(score(asked, corrected, starter))
            after.append(score(ask(others, tuned), corrected, tuned))
    print(f"Fine-tuning took {fmean(seconds):.0f} core-seconds. Means, and the range of the gains:")
    for key in before[0]:
        old, new = (np.array([draw[key] for draw in figures]) for figures in (before, after))
        gains = f"{min(new - old):+.1f} to {max(new - old):+.1f}"
        print(f"  {key:<66}{old.mean():7.1f}{new.mean():7.1f}  {gains}")


if __name__ == "__main__":
    main()
