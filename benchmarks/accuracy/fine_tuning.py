"""What five corrected real rooms teach the starter's detector about other real rooms.

The rooms are of instances/train in MMLANG3D_TEST_DATA, and their ground truth stands for a user's
corrections. It follows docs/fine-tuning.md, and passes further arguments on to `mmlang3d train`.
"""

from __future__ import annotations

import argparse
import json
import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from real_rooms import RealRoom, read_rooms
from whole_rooms import ask, found_in, percent, score_objects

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
    rooms: Sequence[RealRoom], corrected: Sequence[RealRoom], detector: Path | None
) -> dict[str, float]:
    ground = GroundingInferencer(detector=detector)
    asked = ask(rooms, ground)
    lacked = [
        gt.is_called(item["label"])
        for _, item, gt in found_in(asked)
        if all(real.lacks(gt.names[0]) for real in corrected)
    ]
    taught = [item["label"] == gt.names[0] for _, item, gt in found_in(ask(corrected, ground))]
    return score_objects(asked) | {
        "found objects of the five that have their given label": percent(taught),
        "found objects of classes that the five lack": len(lacked),
        "label accuracy on those": percent(lacked),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=6, help="take only every n-th room")
    options, flags = parser.parse_known_args()
    rooms = read_rooms("instances/train", options.every)
    corrected = rooms[:: len(rooms) // 5][:5]
    others = [real for real in rooms if real not in corrected]
    with tempfile.TemporaryDirectory() as folder:
        save_corrected(corrected, Path(folder, "scans"))
        start = time.process_time()
        run = fine_tune(Path(folder), flags)
        print(f"Fine-tuning took {(time.process_time() - start) / 60:.1f} core-minutes")
        for name, detector in (("before", None), ("after", run)):
            print(name, json.dumps(score(others, corrected, detector)))


if __name__ == "__main__":
    main()
