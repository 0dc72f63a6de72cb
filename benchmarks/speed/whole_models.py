"""The whole models on a GPU, on generated rooms. It downloads nothing.

"starter" checks the starter weights' answers against the CPU's. "steps" times a training step of
each paper's model and its superpoint form beside their plain baseline, in each precision.
"compiled" does so with ``gpu_step.compile``. Exits with 1 on a fallback, a failed check or a
missed target.
"""

from __future__ import annotations

import argparse
import math
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import paper_steps
import torch
from measure import (
    describe_machine,
    gpu_time,
    median_seconds,
    peak_megabytes,
    ran_on_kernels,
    silence_all_but_fallbacks,
    verdict,
)

from mmlang3d.apis import CaptionInferencer, GroundingInferencer
from mmlang3d.compat.cpu_amp import CpuAmpOptimWrapper
from mmlang3d.geometry.boxes import pair_iou
from mmlang3d.synthetic.export import generate_furnished_room

PARTS = ("starter", "steps", "compiled")
SHARE_OF_BASELINE = {"CAC": 0.5, "ViewSRD": 0.6, "CAC-SP": 0.5, "ViewSRD-SP": 0.6}
WITHOUT_FAST_PATH = {"gpu_step": None, "optim_wrapper.optimizer.foreach": True}


def starter_agrees(device: str) -> list[bool]:
    scan = generate_furnished_room(np.random.default_rng(0)).scan
    sentences = [f"the {item.label} nearest to the door" for item in scan.objects[:10]]
    found, picked = [], []

    def answer(place: str) -> None:
        found.append(CaptionInferencer(device=place)(scan)["predictions"][0]["objects"])
        room = GroundingInferencer(device=place).room(scan)
        picked.append([room.ask(sentence)["objects"][0]["id"] for sentence in sentences])

    met = [ran_on_kernels(f"the starter on {p}", partial(answer, p)) for p in ("cpu", device)]
    # Not all: rounding may tip the choice between two boxes or two words.
    same = [any(is_same_object(ours, theirs) for theirs in found[1]) for ours in found[0]]
    agreeing = float(np.mean(np.equal(picked[0], picked[1])))
    return [
        *met,
        verdict("share of the CPU's boxes and captions", float(np.mean(same)), at_least=0.9),
        verdict("share of the CPU's grounding answers", agreeing, at_least=0.9),
    ]


def is_same_object(first: dict[str, Any], second: dict[str, Any]) -> bool:
    overlap = pair_iou(*(item["center"] + item["size"] for item in (first, second)))
    return overlap > 0.9 and all(first[key] == second[key] for key in ("label", "caption"))


def contenders(device: str, compiled: bool) -> dict[str, dict[str, Any]]:
    """By title, the changes to a paper's config."""

    def mixed(dtype: str) -> dict[str, Any]:
        wrapper = "AmpOptimWrapper" if device == "cuda" else CpuAmpOptimWrapper
        return {"optim_wrapper.type": wrapper, "optim_wrapper.dtype": dtype}

    has_bfloat16 = device == "cpu" or torch.cuda.get_device_capability()[0] >= 8
    if compiled:  # in one precision, since compiling takes minutes
        how = {"mode": "reduce-overhead"} if device == "cuda" else {"backend": "eager"}
        half = "bfloat16" if has_bfloat16 else "float16"
        return {f"compiled, {half}": {"gpu_step.compile": how, **mixed(half)}}
    halves = ["bfloat16"] * has_bfloat16 + ["float16"] * (device == "cuda")
    return {"default": {}} | {dtype: mixed(dtype) for dtype in halves}


def steps_are_quick(name: str, root: Path, device: str, compiled: bool) -> list[bool]:
    paper, fast = paper_steps.MODELS_TIMED[name], contenders(device, compiled)
    batch_size = 2 if device == "cpu" else paper.batch_size
    plain = WITHOUT_FAST_PATH if name in paper_steps.PAPERS else {"gpu_step": None}
    setups = {"baseline": (paper.baseline, {}), "plain": (paper.config, plain)}
    setups |= {title: (paper.config, changes) for title, changes in fast.items()}
    steps: dict[str, Any] = {}
    first_losses, met = {}, []

    def first_step(title: str) -> None:
        first_losses[title] = steps[title]()["loss"].item()

    print(f"\n{name}, batch {batch_size}")
    for title, (config, changes) in setups.items():
        shared = paper_steps.changes_for(config, paper, root, tiny=device == "cpu")
        steps[title] = paper_steps.prepare(config, batch_size, device, shared | changes).step
        met.append(ran_on_kernels(title, partial(first_step, title)))
    seconds = median_seconds(steps, device, rounds=9 if device == "cuda" else 1)
    for title, step in steps.items():
        memory = f"{peak_megabytes(step, device):.0f} MB above the weights"
        print(f"  {title:<20}{1000 * seconds[title]:7.1f} ms, {memory}")
        if device == "cuda" and title in fast:
            print(f"{'':<22}{gpu_time(step)}")
    for title in fast:
        # They draw other dropout, so this catches a fault but not a loss of digits.
        drift = abs(first_losses[title] / first_losses["plain"] - 1)
        drift = drift if math.isfinite(steps[title]()["loss"].item()) else math.nan
        met.append(verdict(f"{title}: its first loss off the plain one", drift, at_most=0.05))
        share = seconds[title] / seconds["baseline"]
        is_quick = verdict(f"{title} / baseline", share, at_most=SHARE_OF_BASELINE[name])
        met.append(is_quick or device == "cpu")
    if "bfloat16" in fast:
        is_quick = verdict(
            "bfloat16 / default", seconds["bfloat16"] / seconds["default"], at_most=1
        )
        met.append(is_quick or device == "cpu")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--device",
        choices=["cpu", "cuda"],
        default="cuda",
        help="the CPU only rehearses, with tiny tensors, and its times do not count",
    )
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--papers", choices=SHARE_OF_BASELINE, nargs="+", default=SHARE_OF_BASELINE)
    options = parser.parse_args()
    device, is_rehearsal = options.device, options.device == "cpu"
    if device == "cuda" and not torch.cuda.is_available():
        parser.error("torch sees no GPU. `mmlang3d doctor` may say why.")
    silence_all_but_fallbacks()
    print(describe_machine(device), flush=True)
    met = starter_agrees(device) if "starter" in options.only else []
    parts = [part for part in ("steps", "compiled") if part in options.only]
    with tempfile.TemporaryDirectory() as folder:
        if parts:
            paper_steps.write_data(Path(folder), 2 if is_rehearsal else 24, tiny=is_rehearsal)
        for part in parts:
            for name in options.papers:
                if part == "steps" or name in paper_steps.PAPERS:  # superpoints have no fixed shape
                    met += steps_are_quick(name, Path(folder), device, part == "compiled")
    return int(not all(met))


if __name__ == "__main__":
    raise SystemExit(main())
