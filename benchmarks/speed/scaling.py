"""Do time and memory grow slowly with the data? Runs the real tools on the demo's checkpoints.

"evaluation" scores ten times the generated rooms and sentences. "points" captions a room of half
a million points, and of five million.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measure import describe_machine, verdict

from mmlang3d.utils.files import shipped

CONFIGS = {"cac": "cac/small/cac-small_scst.py", "viewsrd": "viewsrd/small/viewsrd-small_rooms.py"}
# Imports take a fixed time, which would flatter the ratio, so the clock starts after them.
_TIMED = """
import json, resource, sys, time
import mmlang3d.cac, mmlang3d.viewsrd, transformers.models.bert.modeling_bert
from mmlang3d.commands.cli import main
started = time.process_time()
status = main(sys.argv[1:])
print(json.dumps([time.process_time() - started, resource.getrusage(0).ru_maxrss / 1024]))
sys.exit(status)
"""


def run_tool(*words: object, data: Path | str = "") -> tuple[float, float]:
    """Core-seconds, and peak resident megabytes."""
    command = [sys.executable, "-W", "ignore", "-c", _TIMED, *map(str, words)]
    env = {**os.environ, "MMLANG3D_DATA": str(data)}
    output = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout
    seconds, megabytes = json.loads(output.splitlines()[-1])
    return seconds, megabytes


def evaluation(demo: Path, work: Path) -> list[bool]:
    roots = [work / f"rooms{count}" for count in (30, 300)]
    for root in roots:
        run_tool("create_data", "rooms", root, "--train", 0, "--val", root.name[5:])
        rules = [
            "--config",
            shipped("configs/viewsrd/srd/srd-rules.py"),
            "--cache",
            root / "srd/sr3d.sqlite",
        ]
        run_tool(
            "decouple",
            root / "referit3d/sr3d.csv",
            "--classifier",
            demo / "viewsrd/classifier",
            *rules,
        )
    met = []
    for model, config in CONFIGS.items():
        words = (
            "test",
            shipped(f"configs/{config}"),
            demo / model / "model.pth",
            "--work-dir",
            work,
        )
        small, large = (run_tool(*words, data=root) for root in roots)
        print(
            f"{model}:",
            *(f"{seconds:.1f} s and {size:.0f} MB;" for seconds, size in (small, large)),
        )
        met.append(verdict(f"{model}, time", large[0] / small[0], at_most=12))
        met.append(verdict(f"{model}, memory", large[1] / small[1], at_most=1.5))
    return met


def write_dense_room(stored: Path, count: int, path: Path, with_faces: bool) -> None:
    """The room's points, repeated with a little noise. The faces only add to the load."""
    import numpy as np
    import trimesh

    from mmlang3d.io import read_scan

    scan, rng = read_scan(stored), np.random.default_rng(0)
    rows = np.sort(rng.integers(len(scan.points), size=count))
    points = scan.points[rows] + rng.normal(0, 0.01, (count, 3))
    faces = (np.arange(2 * count)[:, None] // 2 + [0, 1, 2]) % count
    if with_faces:
        trimesh.Trimesh(points, faces, vertex_colors=scan.colors[rows], process=False).export(path)
    else:
        trimesh.PointCloud(points, scan.colors[rows]).export(path)


def points(demo: Path, work: Path) -> list[bool]:
    met, context = [], multiprocessing.get_context("spawn")  # a child inherits its parent's peak
    for name in ("points.ply", "mesh.ply", "points.glb"):
        figures = []
        for count in (500_000, 5_000_000):
            room = (
                demo / "data/scannet/store/valroom0000_00.npz",
                count,
                work / name,
                "mesh" in name,
            )
            with ProcessPoolExecutor(1, context) as pool:
                pool.submit(write_dense_room, *room).result()
            figures.append(
                run_tool(
                    "infer",
                    "caption",
                    work / name,
                    "--checkpoint",
                    demo / "cac/model.pth",
                    "--out",
                    work,
                )
            )
        print(f"{name}: {figures[0][0]:.1f} s, then {figures[1][0]:.1f} s")
        met.append(verdict(f"{name}, time", figures[1][0] / figures[0][0], at_most=10))
        met.append(verdict(f"{name}, GB", figures[1][1] * 2**20 / 1e9, at_most=2))
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["evaluation", "points"])
    parser.add_argument(
        "--demo", type=Path, default=Path("work_dirs/demo"), help="from `demo --from-scratch`"
    )
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/scaling"))
    options = parser.parse_args()
    print(describe_machine("cpu"), flush=True)
    options.work_dir.mkdir(parents=True, exist_ok=True)
    measure = evaluation if options.what == "evaluation" else points
    return int(not all(measure(options.demo.resolve(), options.work_dir.resolve())))


if __name__ == "__main__":
    raise SystemExit(main())
