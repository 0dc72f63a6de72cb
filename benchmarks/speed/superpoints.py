"""Time the superpoint ops beside their references, and the superpoint models as users run them.

With --against, the models are also timed in another checkout's environment, in turns, and the
ratios are printed. Times are CPU times on one thread. MMLANG3D_TEST_DATA names the real scans.
"""

from __future__ import annotations

import argparse
import json
import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

SCANS = {"phone scan": "phone/polycam_room.glb", "scene0000_00": "scannet/scans/scene0000_00"}
TRAINING, START_UP = "a scan of the captioner's training", "start-up"
_ROOMS, _EPOCHS = 24, 6  # its pipeline builds a scan's superpoints once in six epochs


def cpu_seconds(work: Callable[[], object], rounds: int = 3) -> float:
    def once() -> float:
        started = time.process_time()
        work()
        return time.process_time() - started

    return min(once() for _ in range(rounds))


def time_ops(data: Path) -> None:
    import torch

    from mmlang3d import ops
    from mmlang3d.io import read_scan

    scan = read_scan(data / SCANS["scene0000_00"])
    part = scan.points[:, 0] < -1  # the reference's search is quadratic
    xyz, colors = (torch.from_numpy(rows[part]).float() for rows in (scan.points, scan.colors))
    shapes = ((5000, 8), (5000, 8), (5000, 32), (5000, 16, 8))
    query, key, value, kernels = (torch.randn(shape, requires_grad=True) for shape in shapes)
    rows = (torch.arange(5000)[:, None] + torch.randint(200, (5000, 16))) % 5000

    def convolve(backend: str) -> None:
        ops.gated_convolution(query, key, value, kernels, rows, backend).sum().backward()

    works: dict[str, Callable[..., object]] = {
        f"build_superpoints, {len(xyz):,} points": partial(ops.build_superpoints, xyz, colors),
        "nearest_neighbors, 12 of those": partial(ops.nearest_neighbors, xyz, 12, 0.1),
        "gated_convolution with backward, 5,000 rows": convolve,
    }
    for name, work in works.items():
        ours, plain = (cpu_seconds(partial(work, backend=b), 2) for b in ("cpu", "reference"))
        print(f"{name}: {1000 * ours:.1f} ms, {plain / ours:.0f} times faster than its reference")


def time_models(data: Path, rooms: Path) -> dict[str, float]:
    """In this process, with whichever mmlang3d it has. Only released interfaces are called."""
    from mmlang3d.apis import CaptionInferencer

    logging.getLogger("mmlang3d").setLevel(logging.ERROR)
    inferencer = CaptionInferencer(device="cpu")
    seconds = {START_UP: time.process_time()}
    for name, path in SCANS.items():
        seconds[name] = cpu_seconds(partial(inferencer.room, data / path))
    with tempfile.TemporaryDirectory() as folder:
        config = "configs/starter/starter-cac_captioning.py"
        options = f"train_cfg.max_epochs={2 * _EPOCHS} default_hooks.checkpoint.interval=99"
        train = [sys.executable, "tools/train.py", config, "--work-dir", folder, "--cfg-options"]
        env = {**os.environ, "MMLANG3D_DATA": str(rooms)}
        subprocess.run([*train, *options.split()], env=env, check=True, capture_output=True)
        lines = map(json.loads, Path(folder, "history.jsonl").read_text().splitlines())
        # The first half warms up what a long run would have warm.
        later = sum(line["cpu_seconds"] for line in lines if line["epoch"] > _EPOCHS)
    return seconds | {TRAINING: later / (_EPOCHS * _ROOMS)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="with its own .venv")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--worker", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    data = Path(os.environ["MMLANG3D_TEST_DATA"]).absolute()
    if options.worker:
        return print(json.dumps(time_models(data, options.worker)))
    time_ops(data)
    pythons = {Path(__file__).absolute().parents[2]: Path(sys.executable)}
    if options.against:
        pythons[options.against] = options.against.absolute() / ".venv/bin/python"
    with tempfile.TemporaryDirectory() as rooms:
        counts = f"--style furnished --train {_ROOMS} --val 1 --sentences 1".split()
        # By the other checkout, if there is one, since it may not read a newer store.
        oldest = [*pythons][-1]
        generate = [pythons[oldest], "-m", "mmlang3d", "create_data", "rooms", rooms, *counts]
        subprocess.run(list(map(str, generate)), cwd=oldest, check=True, capture_output=True)
        runs: dict[Path, list[dict[str, float]]] = {checkout: [] for checkout in pythons}
        for checkout in [*pythons] * options.rounds:
            worker = [pythons[checkout], Path(__file__).absolute(), "--worker", rooms]
            output = subprocess.check_output(list(map(str, worker)), cwd=checkout, text=True)
            runs[checkout].append(json.loads(output.splitlines()[-1]))
    for name in (START_UP, *SCANS, TRAINING):
        ours, *others = (statistics.median(run[name] for run in own) for own in runs.values())
        ratios = "".join(f", {ours / other:.2f} of the other's {other:.3f} s" for other in others)
        print(f"{name}: {ours:.3f} s{ratios}")


if __name__ == "__main__":
    main()
