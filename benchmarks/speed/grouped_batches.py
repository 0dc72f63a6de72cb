"""Sentences that ViewSRD trains on in a second of CPU time, with and without grouping by room.

A step counts its pipeline, both passes and the optimiser. The scans are in memory beforehand.
"""

from __future__ import annotations

import argparse
import os
import time
from pathlib import Path
from typing import Any

import numpy as np
from mmdet3d.registry import DATASETS, MODELS
from mmengine import Config, DictAction
from mmengine.dataset import pseudo_collate
from mmengine.optim import build_optim_wrapper
from mmengine.registry import init_default_scope

from mmlang3d.utils.files import shipped

CONFIG = "configs/viewsrd/real_points/viewsrd-points_nr3d.py"
# Sentences in a sample, and samples in a batch. The first is the paper's batch.
BATCHES = ((None, 24), (16, 4), (32, 2), (64, 2), (150, 1))
NR3D, STAGES = "train_dataloader.dataset.datasets.0", "model.object_encoder.stages"
PAPER_INPUTS: dict[str, Any] = {
    f"{NR3D}.pipeline.1.max_objects": 52,
    f"{NR3D}.pipeline.3.num_points": 1024,
}
for stage, (centers, radius) in enumerate(((32, 0.2), (16, 0.4))):
    sampling = {"num_centers": centers, "radius": radius, "num_neighbors": 32}
    PAPER_INPUTS |= {f"{STAGES}.{stage}.{key}": value for key, value in sampling.items()}


def sentences_per_second(config: Config, per_room: int | None, size: int, steps: int) -> float:
    settings = {"sentences_per_room": per_room, "sentence_cache": None}
    data = config.train_dataloader.dataset
    dataset = DATASETS.build({**data.get("datasets", [data])[0], **settings})
    model = MODELS.build(config.model).train()
    model.class_names.bind_training_data(dataset)
    optimizer = build_optim_wrapper(model, config.optim_wrapper)
    first, *batches = np.random.default_rng(0).choice(len(dataset), (1 + steps, size)).tolist()

    def load(batch: list[int]) -> Any:
        return pseudo_collate([dataset[index] for index in batch])

    model.train_step(load(first), optimizer)
    infos = [dataset.get_data_info(index) for batch in batches for index in batch]
    for batch in batches:
        load(batch)
    started = time.process_time()
    for batch in batches:
        model.train_step(load(batch), optimizer)
    return sum(len(info.get("queries", [info])) for info in infos) / (time.process_time() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the data root that real_points.py wrote")
    parser.add_argument("--config", default=shipped(CONFIG))
    parser.add_argument("--cfg-options", nargs="+", action=DictAction, default={})
    parser.add_argument("--paper-inputs", action="store_true", help="as many objects and points")
    parser.add_argument("--steps", type=int, default=3)
    options = parser.parse_args()
    os.environ["MMLANG3D_DATA"] = str(options.root)
    config = Config.fromfile(options.config)
    config.merge_from_dict((PAPER_INPUTS if options.paper_inputs else {}) | options.cfg_options)
    init_default_scope("mmdet3d")
    rates = []
    for per_room, size in BATCHES:
        rates.append(sentences_per_second(config, per_room, size, options.steps))
        print(
            f"sentences_per_room={per_room}, batch_size={size}: {rates[-1]:.1f} sentences a "
            f"second, {rates[-1] / rates[0]:.1f} times as many",
            flush=True,
        )


if __name__ == "__main__":
    main()
