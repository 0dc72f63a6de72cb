"""Can a small CAC memorise one real scan and its real sentences?

It trains on scene0000_00 with every ScanRefer, Nr3D and Sr3D training sentence about it, and
tests on the same points. An object is recovered if its box has IoU above 0.25 and its caption is,
word for word, one of its own sentences. This checks the machinery, not generalisation.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from pathlib import Path
from typing import Any

SCAN = "scene0000_00"
SOURCES = {
    "ScanRefer": "scanrefer/ScanRefer_filtered_train_sampled1000.json",
    "Nr3D": "referit3d/nr3d_train_sampled1000.csv",
    "Sr3D": "referit3d/sr3d_train_part.csv",
}
TARGET = 0.8


def make_runner(stage: str, work: Path, steps: int, **overrides: Any) -> Any:
    from mmengine import Config
    from mmengine.registry import RUNNERS

    from mmlang3d.utils.files import shipped

    config = Config.fromfile(shipped(f"configs/cac/small/cac-small_{stage}.py"))
    # A flat with 56 boxes needs more points, tokens and queries than a generated room.
    pipeline = config.test_pipeline
    pipeline[1].num_points = 20_000
    dataset = {
        "type": "ScanReferCaptionDataset",
        "data_root": str(work),
        "store": "store",
        "ann_file": "sentences.json",
        "pipeline": pipeline,
    }
    config.train_dataloader.dataset = {"type": "RepeatDataset", "times": steps, "dataset": dataset}
    config.test_dataloader.dataset = dataset
    config.merge_from_dict(
        {
            "model.detector.tokenizer.num_centers": 1024,
            "model.detector.encoder.downsample.num_centers": 512,
            "model.detector.query_generator.grouping.num_centers": 256,
            "train_dataloader.batch_size": 1,
            "train_cfg.max_epochs": 1,
            "work_dir": str(work / stage),
            "log_level": "ERROR",
            **overrides,
        }
    )
    return RUNNERS.build(config)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("MMLANG3D_TEST_DATA"))
    parser.add_argument("--steps", type=int, default=1500, help="in all; default: %(default)s")
    options = parser.parse_args()
    if options.data is None:
        parser.error("give --data, or set MMLANG3D_TEST_DATA")
    from mmlang3d.evaluation.submissions.captioning import join_submission
    from mmlang3d.io.annotations.descriptions import references_by_scan
    from mmlang3d.preparation import convert
    from mmlang3d.utils.files import write_json

    started = time.monotonic()
    rows = {name: references_by_scan(options.data / file)[SCAN] for name, file in SOURCES.items()}
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        convert.convert(convert.scannet_jobs(options.data / "scannet/scans" / SCAN), work / "store")
        records = [
            {
                "scene_id": SCAN,
                "object_id": r.target_id,
                "description": r.text,
                "token": r.caption_tokens,
            }
            for group in rows.values()
            for r in group
        ]
        write_json(work / "sentences.json", records)
        make_runner("detection", work, options.steps // 5).train()
        overrides = {
            "load_from": str(work / "detection"),
            "test_evaluator.0.submission_file": str(work / "pred.json"),
        }
        runner = make_runner("mle", work, options.steps * 4 // 5, **overrides)
        runner.train()
        runner.test()
        scan = join_submission(work / "pred.json", work / "sentences.json", work / "store")[SCAN]

    recovered = set()
    for object_id, caption in sorted(scan.matched_captions(0.25).items()):
        words = tuple((caption or "").split()[1:-1])
        if words in scan.descriptions[object_id]:
            recovered.add(object_id)
        print(f"{object_id:>3} {'ok  ' if object_id in recovered else 'MISS'} {' '.join(words)}")
    for name, group in rows.items():
        targets = {reference.target_id for reference in group}
        print(f"Objects that {name} describes: {len(targets & recovered)} of {len(targets)}")
    share = len(recovered) / len(scan.descriptions)
    print(
        f"Recovered {len(recovered)} of {len(scan.descriptions)} ({share:.0%}; "
        f"target {TARGET:.0%}) from {len(records)} sentences, in {time.monotonic() - started:.0f} s"
    )
    return int(share < TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
