"""Can a small ViewSRD learn real sentences about real rooms, from labelled boxes alone?

It trains on ScanNet's train scans, less 100 that are held out for tuning: on the Sr3D and Nr3D
training rows at hand, and on generated closest and farthest sentences. SRD is off. GT labels
are given, so the figures do not compare with the paper's.
"""

from __future__ import annotations

import argparse
import json
import os
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from layout_sentences import distance_rows

from mmlang3d.io import read_references
from mmlang3d.io.annotations.boxes import read_boxes_by_scan
from mmlang3d.io.scannet.metadata import read_split
from mmlang3d.preparation import convert
from mmlang3d.utils.files import shipped, write_json

BIAS = {"model.fusion.pairwise_bias": {"type": "PairwiseBias"}}
# Each variant's overrides, and its target on Sr3D.
VARIANTS: dict[str, tuple[dict[str, Any], float | None]] = {
    "paper": ({}, 90),
    "bias": (BIAS, 96),
    "one-view": ({"model.num_views": 1}, None),
}
# Objects in the context, share of the sentences, and peak rate. Small contexts are quick, and make
# the anchor easy to find at first.
PHASES = ((10, 0.35, 1e-3), (18, 0.5, 1e-3), (40, 0.15, 4e-4))
HELD_OUT = 100
REAL_REPEATS = 2  # the real rows' relations are rare beside the generated ones
MAX_CORE_MINUTES = 2 * 45


def write_sentences(data: Path, work: Path, counts: list[int]) -> None:
    """Write each phase's training rows, and rows about the held-out scans."""
    rng = np.random.default_rng(0)
    layouts = read_boxes_by_scan(data / "scannet/layouts.json")
    scans = read_split(data / "scannet/splits/scannetv2_train.txt")
    held_out = set(scans[-HELD_OUT:])  # in order, so that rescans of a room stay together
    generated = [row for scan in scans for row in distance_rows(scan, layouts[scan], rng)]
    real = [
        {
            "scan_id": row.scan_id,
            "target_id": row.target_id,
            "utterance": row.query,
            "anchors_types": row.anchors[0].labels if row.anchors else None,
            "anchor_ids": row.anchors[0].ids if row.anchors else None,
        }
        for name in ("sr3d_train_part", "nr3d_train_sampled1000")
        for row in read_references(data / f"referit3d/{name}.csv")
    ]
    for name, rows in (("generated", generated), ("real", real)):
        write_json(
            work / f"held_out_{name}.json", [r for r in rows if r["scan_id"] in held_out][::3]
        )
    pool = [row for row in generated + real * REAL_REPEATS if row["scan_id"] not in held_out]
    print(f"{len(generated)} generated and {len(real)} real sentences; {len(pool)} in the pool.")
    for phase, count in enumerate(counts):
        picks = rng.choice(len(pool), count, replace=count > len(pool))
        write_json(work / f"phase{phase}.json", [pool[index] for index in picks])


def make_runner(data: Path, work: Path, overrides: dict[str, Any]) -> Any:
    from mmengine import Config
    from mmengine.registry import RUNNERS

    config = Config.fromfile(shipped("configs/viewsrd/small/viewsrd-small_layouts.py"))
    shared = {"data_root": str(data), "store": str(work / "store"), "split_file": None}
    config.train_dataloader.dataset.update(shared)
    config.test_dataloader.dataset.update(shared)
    config.merge_from_dict({"train_cfg.max_epochs": 1, "log_level": "INFO", **overrides})
    return RUNNERS.build(config)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variant", choices=VARIANTS)
    parser.add_argument("--data", type=Path, default=os.environ.get("MMLANG3D_TEST_DATA"))
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/grounding_layouts"))
    parser.add_argument("--sentences", type=int, default=200_000, help="default: %(default)s")
    parser.add_argument("--tuning", action="store_true", help="score the held-out scans only")
    parser.add_argument("--set", type=json.loads, default={}, help="config overrides, as JSON")
    options = parser.parse_args()
    if options.data is None:
        parser.error("give --data, or set MMLANG3D_TEST_DATA")
    data, work = options.data.resolve(), (options.work_dir / options.variant).resolve()
    overrides, target = VARIANTS[options.variant]
    overrides = {**overrides, **options.set}
    convert.convert(convert.boxes_jobs(data / "scannet/layouts.json"), work / "store", workers=1)
    write_sentences(data, work, [int(share * options.sentences) for _, share, _ in PHASES])

    def scores(ann_file: Path) -> dict[str, Any]:
        testing = {
            "test_dataloader.dataset.ann_file": str(ann_file),
            "work_dir": str(work / "test"),
        }
        return make_runner(data, work, {**overrides, **testing, "load_from": previous}).test()

    previous, minutes = None, 0.0
    for phase, (objects, _, rate) in enumerate(PHASES):
        training = {
            "train_dataloader.dataset.ann_file": str(work / f"phase{phase}.json"),
            "train_dataloader.dataset.pipeline.1.max_objects": objects,
            "optim_wrapper.optimizer.lr": rate,
            "optim_wrapper.paramwise_cfg.text_encoder.lr": 0.3 * rate,
            "param_scheduler.1.eta_min": PHASES[phase + 1][2] / 2 if PHASES[phase + 1 :] else 1e-5,
            "load_from": previous,
            "work_dir": (previous := str(work / f"phase{phase}")),
        }
        started = time.process_time()  # summed over threads, and blind to other jobs
        make_runner(data, work, {**training, **overrides}).train()
        minutes += (time.process_time() - started) / 60
        held_out = [scores(work / f"held_out_{name}.json") for name in ("generated", "real")]
        print(
            f"After {minutes:.1f} core-minutes, held-out scans: "
            f"generated {held_out[0]['accuracy']:.1f}, real {held_out[1]['accuracy']:.1f}",
            flush=True,
        )
    if options.tuning:
        return 0
    results = {
        name: scores(data / f"referit3d/{name}.csv") for name in ("sr3d_test_part", "nr3d_test")
    }
    print(json.dumps(results, indent=1))
    accuracy = results["sr3d_test_part"]["accuracy"]
    print(f"Sr3D: {accuracy:.1f} (target: {target}), after {minutes:.0f} core-minutes of training")
    return int(accuracy < (target or 0) or minutes > MAX_CORE_MINUTES)


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    raise SystemExit(main())
