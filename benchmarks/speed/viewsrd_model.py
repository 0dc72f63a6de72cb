"""A whole training step and a whole prediction of paper-size ViewSRD, on scene0000_00.

Training: rooms of 13, 26, 39 and 52 objects, against four of 52, which is what padding them costs.
Prediction: eight sentences about the room in one batch, against one at a time.
"""

from __future__ import annotations

import argparse
import os
import tempfile
from pathlib import Path
from typing import Any

import torch
from measure import describe_machine, median_seconds

from mmlang3d.preparation import convert
from mmlang3d.utils.files import shipped


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("MMLANG3D_TEST_DATA"))
    parser.add_argument("--profile", action="store_true", help="also list the costliest ops")
    options = parser.parse_args()
    if options.data is None:
        parser.error("give --data, or set MMLANG3D_TEST_DATA")
    from mmdet3d.registry import DATASETS, MODELS
    from mmengine import Config
    from mmengine.dataset import pseudo_collate
    from mmengine.optim import build_optim_wrapper
    from mmengine.registry import init_default_scope

    config = Config.fromfile(shipped("configs/viewsrd/viewsrd_sr3d.py"))
    init_default_scope("mmdet3d")
    with tempfile.TemporaryDirectory() as store:
        convert.convert(convert.scannet_jobs(options.data / "scannet"), Path(store))
        rows = {"ann_file": "referit3d/sr3d_train_part.csv", "scan_ids": "scene0000_00"}
        rows |= {"data_root": str(options.data), "store": store}
        plain = {"split_file": None, "sentence_cache": None}
        dataset = DATASETS.build({**config.test_dataloader.dataset, **rows, **plain})

        def samples(*object_counts: int) -> list[Any]:
            items = []
            for index, count in enumerate(object_counts):
                dataset.pipeline.transforms[1].max_objects = count
                items.append(dataset[index])
            return items

        uneven, full, asked = samples(13, 26, 39, 52), samples(*[52] * 4), samples(*[88] * 8)
    model = MODELS.build(config.model)
    model.class_names.bind_training_data(dataset)
    optimizer = build_optim_wrapper(model, config.optim_wrapper)

    def step(items: list[Any]) -> None:
        model.train().train_step(pseudo_collate(items), optimizer)

    @torch.no_grad()
    def predict(*batches: list[Any]) -> None:
        for items in batches:
            model.eval().test_step(pseudo_collate(items))

    print(describe_machine("cpu"))
    for name, ours, baseline in (
        ("training", lambda: step(uneven), lambda: step(full)),
        ("prediction", lambda: predict(asked), lambda: predict(*([item] for item in asked))),
    ):
        seconds = median_seconds({"ours": ours, "baseline": baseline}, "cpu", rounds=3)
        ratio = seconds["ours"] / seconds["baseline"]
        print(f"{name}: {seconds['ours']:.2f} s against {seconds['baseline']:.2f} s: {ratio:.2f}")
        if options.profile:
            with torch.profiler.profile() as profile:
                ours()
            print(profile.key_averages().table(sort_by="self_cpu_time_total", row_limit=10))


if __name__ == "__main__":
    main()
