"""The first answer from a scan, and from its saved room.

    python benchmarks/speed/saved_room.py [SCAN]

Each turn is a new process, and counts the CPU time of all but its imports: loading the models,
reading, detecting and answering. Without SCAN, the room is a generated one.
"""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from measure import describe_machine, verdict

from mmlang3d.apis import GroundingInferencer
from mmlang3d.io.formats.ply import write_ply
from mmlang3d.plugin import register_projects
from mmlang3d.synthetic.export import generate_furnished_room

SENTENCE = "the chair next to the table"


def first_answer(scan: Path, save: Path | None) -> tuple[float, float, list[int]]:
    """Seconds to make the inferencer, seconds from there to the answer, and its matches."""
    register_projects()
    started = time.process_time()
    ground = GroundingInferencer(device="cpu")
    loaded = time.process_time()
    room = ground.room(scan)
    matches = room.ask(SENTENCE)["matches"]
    answered = time.process_time()
    if save:
        room.save(save)
    return loaded - started, answered - loaded, matches


def in_new_process(scan: Path, save: Path | None = None) -> tuple[float, float, list[int]]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(first_answer, scan, save).result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", nargs="?", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(describe_machine("cpu"))
    with tempfile.TemporaryDirectory() as folder:
        scan, saved = options.scan or Path(folder, "room.ply"), Path(folder, "saved.room")
        if not options.scan:
            generated = generate_furnished_room(np.random.default_rng(0)).scan
            write_ply(scan, generated.points, generated.colors)
        turns = [
            (in_new_process(scan, saved), in_new_process(saved)) for _ in range(options.rounds)
        ]
        print(f"The saved room takes {saved.stat().st_size / 2**20:.1f} MiB.")
    totals = []
    for name, runs in zip(("scan", "saved room"), zip(*turns, strict=True), strict=True):
        loading, answering = (statistics.median(run[part] for run in runs) for part in (0, 1))
        print(f"{name}: {loading:.2f} s to load the grounder, then {answering:.2f} s to the answer")
        totals.append(loading + answering)
    assert all(first[2] == again[2] for first, again in turns), "the answers differ"
    return int(not verdict("reopening over the first run", totals[1] / totals[0], at_most=0.2))


if __name__ == "__main__":
    sys.exit(main())
