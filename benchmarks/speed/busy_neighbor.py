"""The small models' training steps on two cores: quiet, and beside one busy process.

Exits with 1 if a step then takes over twice as long.
"""

from __future__ import annotations

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from statistics import median

from mmlang3d.commands.cli import main as run_command

STEPS = {"cac/small/cac-small_mle.py": 4, "viewsrd/small/viewsrd-small_rooms.py": 32}


def quiet_and_busy_seconds(step: Callable[[], object]) -> list[float]:
    def seconds(neighbor_signal: int) -> float:
        neighbor.send_signal(neighbor_signal)
        started = time.perf_counter()
        for _ in range(3):
            step()
        return (time.perf_counter() - started) / 3

    step()
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbor:
        try:
            turns = [(seconds(signal.SIGSTOP), seconds(signal.SIGCONT)) for _ in range(5)]
        finally:
            neighbor.kill()
    return [median(own) for own in zip(*turns, strict=True)]


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    # Only now: OpenMP reads the cores and the package's wait policy when torch is imported.
    import paper_steps
    import torch
    from measure import describe_machine, verdict

    warnings.simplefilter("ignore")
    torch.set_num_threads(2)
    print(f"{describe_machine('cpu')}, OMP_WAIT_POLICY={os.environ['OMP_WAIT_POLICY']}")
    met = []
    with tempfile.TemporaryDirectory() as root:
        run_command(["create_data", "rooms", root, "--train", "4", "--val", "1", "--workers", "1"])
        for config, batch_size in STEPS.items():
            changes: dict[str, str | None] = {"train_dataloader.dataset.data_root": root}
            if config.startswith("viewsrd"):
                changes["train_dataloader.dataset.sentence_cache"] = None
            training = paper_steps.prepare(config, batch_size, "cpu", changes)
            quiet, busy = quiet_and_busy_seconds(training.step)
            met.append(verdict(f"{config}, {busy:.2f} s / {quiet:.2f} s", busy / quiet, at_most=2))
    return int(not all(met))


if __name__ == "__main__":
    raise SystemExit(main())
