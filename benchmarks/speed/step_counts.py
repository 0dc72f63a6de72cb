"""What a paper-size training step asks of a GPU, counted on the simulated one. It needs no GPU.

Ops are the profiler's outermost ``aten::`` events, views included. Exits with 1 if a step has more
than five uploads or four waits.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import paper_steps
import torch
from measure import verdict

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from simulated_cuda import simulated_cuda


def count_ops(step: Callable[[], object]) -> int:
    with torch.profiler.profile() as profile:
        step()
    events = profile.profiler.kineto_results.events()
    spans = [(e.start_ns(), -e.end_ns()) for e in events if e.name().startswith("aten::")]
    count = busy_until = 0
    for start, negated_end in sorted(spans):
        if start >= busy_until:
            count, busy_until = count + 1, -negated_end
    return count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="small tensors, but every layer")
    tiny, met = parser.parse_args().tiny, []
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        paper_steps.write_data(Path(folder), 24, tiny)
        for name, paper in paper_steps.MODELS_TIMED.items():
            for config in [paper.baseline] * (name in paper_steps.PAPERS) + [paper.config]:
                changes = paper_steps.changes_for(config, paper, Path(folder), tiny)
                with simulated_cuda() as device:
                    training = paper_steps.prepare(config, paper.batch_size, "cuda", changes)
                    training.step()  # the first also fills the optimiser's state
                    device.waits.clear()
                    device.uploads.clear()
                    ops = count_ops(training.step)
                uploads, waits = len(device.uploads), len(device.waits)
                print(f"{config}: {ops:,} ops, {uploads} uploads, {waits} waits", flush=True)
            met.append(verdict(f"{name}'s uploads", uploads, at_most=5))
            met.append(verdict(f"{name}'s waits", waits, at_most=4))
    return int(not all(met))


if __name__ == "__main__":
    raise SystemExit(main())
