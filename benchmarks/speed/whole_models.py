"""Both whole models on a GPU, on generated rooms.

It checks the starter weights' answers against the CPU's. Then it takes paper-size training steps in
each precision, for their time and peak memory. Exits with 1 if a check fails.
"""

from __future__ import annotations

import argparse
import tempfile
import warnings
from typing import Any

import numpy as np
import paper_steps
import torch
from measure import describe_machine, median_seconds, peak_megabytes, verdict

from mmlang3d.apis import CaptionInferencer, GroundingInferencer
from mmlang3d.commands.cli import main as run_command
from mmlang3d.geometry.boxes import pair_iou
from mmlang3d.synthetic.furnished.export import generate_furnished_room

PAPER_BATCH = {"CAC": 8, "ViewSRD": 24}
DOT_PRODUCTS = "cac/vote2cap_mle_scanrefer.py"


def starter_agrees(device: str) -> bool:
    scan = generate_furnished_room(np.random.default_rng(0)).scan
    sentences = [f"the {item.label} nearest to the door" for item in scan.objects[:10]]
    found, picked = [], []
    for place in ("cpu", device):
        found.append(CaptionInferencer(device=place)(scan)["predictions"][0]["objects"])
        room = GroundingInferencer(device=place).room(scan)
        picked.append([room.ask(sentence)["objects"][0]["id"] for sentence in sentences])
    # Not all: rounding may tip the choice between two boxes or two words.
    same = [any(is_same_object(ours, theirs) for theirs in found[1]) for ours in found[0]]
    agreeing = float(np.mean(np.equal(picked[0], picked[1])))
    captions = verdict("share of the CPU's boxes and captions", float(np.mean(same)), at_least=0.8)
    return verdict("share of the CPU's grounding answers", agreeing, at_least=0.9) and captions


def is_same_object(first: dict[str, Any], second: dict[str, Any]) -> bool:
    overlap = pair_iou(*(item["center"] + item["size"] for item in (first, second)))
    return overlap > 0.9 and first["caption"] == second["caption"]


def step_is_finite(title: str, training: paper_steps.Training, device: str) -> bool:
    loss = training.step()["loss"].item()
    megabytes = peak_megabytes(training.step, device)
    seconds = median_seconds({title: training.step}, device, rounds=3)[title]
    is_finite = np.isfinite(loss) and all(p.isfinite().all() for p in training.model.parameters())
    figures = f"{seconds:.3f} s, {megabytes:.0f} MB above the weights, first loss {loss:.3f}"
    print(f"{'met ' if is_finite else 'MISS'} {title}: {figures}", flush=True)
    return bool(is_finite)


def steps_are_finite(root: str, device: str, batch_size: int | None, precisions: list[str]) -> bool:
    results = []

    def check(title: str, config: str, batch: int, overrides: dict[str, Any]) -> None:
        training = paper_steps.prepare(config, {"data_root": root}, batch, device, overrides)
        results.append(step_is_finite(f"{title}, batch {batch}", training, device))

    for name, paper_batch in PAPER_BATCH.items():
        for dtype in precisions:
            mixed = {"optim_wrapper.type": "AmpOptimWrapper", "optim_wrapper.dtype": dtype}
            overrides = {} if dtype == "float32" else mixed
            check(f"{name} in {dtype}", name, batch_size or paper_batch, overrides)
    dense = {"model.detector.encoder.attention.backend": "reference"}
    title = "CAC's baseline, with masked dot-product attention, in float32"
    check(title, DOT_PRODUCTS, batch_size or PAPER_BATCH["CAC"], dense)
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda")
    parser.add_argument("--batch-size", type=int, help="default: each paper's")
    options = parser.parse_args()
    precisions = ["float32"]
    if options.device == "cuda":
        if not torch.cuda.is_available():
            parser.error("torch sees no GPU. `mmlang3d doctor` may say why.")
        precisions += ["float16", *(["bfloat16"] if torch.cuda.is_bf16_supported() else [])]
    warnings.simplefilter("ignore")
    print(describe_machine(options.device), flush=True)
    agrees = starter_agrees(options.device)
    with tempfile.TemporaryDirectory() as root:
        run_command(["create_data", "rooms", root, "--train", "8", "--val", "1", "--workers", "1"])
        are_finite = steps_are_finite(root, options.device, options.batch_size, precisions)
    return int(not (agrees and are_finite))


if __name__ == "__main__":
    raise SystemExit(main())
