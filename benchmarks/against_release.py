"""Time and peak memory of a paper-size training step on scene0000_00, beside an earlier commit.

Each version runs in a process of its own, and they take turns. Exits with 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[1]
SCAN = "scene0000_00"
# The batch size, and the most that time and memory may be of the release's.
TARGETS = {"CAC": (2, 0.65, 0.6), "ViewSRD": (4, 0.8, None)}

_training: Any = None


def start(tree: Path, name: str, rows: dict[str, Any]) -> None:
    global _training
    warnings.simplefilter("ignore")
    sys.path.insert(0, str(tree))
    import paper_steps

    _training = paper_steps.prepare(name, rows, TARGETS[name][0], "cpu", {})
    assert Path(str(sys.modules[type(_training.model).__module__].__file__)).is_relative_to(tree)
    _training.step()


def step_seconds() -> float:
    started = time.process_time()
    _training.step()
    return time.process_time() - started


def step_megabytes() -> float:
    from measure import peak_megabytes

    return peak_megabytes(_training.step, "cpu")


def unpack(commit: str, tree: Path) -> None:
    tree.mkdir()
    archive = subprocess.check_output(["git", "-C", str(CHECKOUT), "archive", commit])
    subprocess.run(["tar", "-x", "-C", str(tree)], input=archive, check=True)
    for project in ("CAC/cac", "ViewSRD/viewsrd"):  # or the installed ones would be imported
        (tree / "mmlang3d" / Path(project).name).symlink_to(tree / "projects" / project)


def compare(name: str, release: Path, rows: dict[str, Any]) -> bool:
    from measure import verdict

    context = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, context, start, (release, name, rows)) as old,
        ProcessPoolExecutor(1, context, start, (CHECKOUT, name, rows)) as new,
    ):
        memory = [worker.submit(step_megabytes).result() for worker in (old, new)]
        turns = [[worker.submit(step_seconds).result() for worker in (old, new)] for _ in range(5)]
    seconds = [median(own) for own in zip(*turns, strict=True)]
    print(f"{name}: {seconds[1]:.2f} against {seconds[0]:.2f} core-seconds", end=", ")
    print(f"and {memory[1]:.0f} against {memory[0]:.0f} MB")
    _, most_time, most_memory = TARGETS[name]
    is_fast = verdict("time", seconds[1] / seconds[0], at_most=most_time)
    is_lean = not most_memory or verdict("memory", memory[1] / memory[0], at_most=most_memory)
    return is_fast and is_lean


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="5c25814", help="default: %(default)s")
    parser.add_argument("--only", choices=TARGETS)
    parser.add_argument("--data", type=Path, default=os.environ.get("MMLANG3D_TEST_DATA"))
    options = parser.parse_args()
    if options.data is None:
        parser.error("give --data, or set MMLANG3D_TEST_DATA")
    from measure import describe_machine

    from mmlang3d.io import convert

    print(describe_machine("cpu"), flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        store, release = Path(scratch, "store"), Path(scratch, "release")
        convert.convert(convert.scannet_jobs(options.data / "scannet/scans" / SCAN), store)
        unpack(options.commit, release)
        rows: dict[str, Any] = {"data_root": str(options.data), "store": str(store)}
        rows |= {"ann_file": "referit3d/sr3d_train_part.csv", "split_file": None}
        rows["scan_ids"] = [SCAN]
        met = [compare(name, release, rows) for name in TARGETS if options.only in (None, name)]
    return int(not all(met))


if __name__ == "__main__":
    raise SystemExit(main())
