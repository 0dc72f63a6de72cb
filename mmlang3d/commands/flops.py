"""Count a config's parameters, and the FLOPs of a prediction for its own test samples."""

from __future__ import annotations

import argparse
import tempfile
from functools import partial
from typing import Any

from mmlang3d.zoo.index import ENTRIES


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="mmlang3d flops", description=__doc__)
    parser.add_argument("config", metavar="CONFIG")
    parser.add_argument(
        "checkpoint",
        metavar="CHECKPOINT",
        nargs="?",
        help="the weights decide how many captions are decoded, and how long they are",
    )
    parser.add_argument("--samples", type=int, default=4, help="how many to average over")
    parser.add_argument("--cfg-options", nargs="+", default=[], metavar="KEY=VALUE")
    options = parser.parse_args(arguments)
    if options.samples < 1:
        parser.error("--samples must be at least 1")
    from mmengine import DictAction

    DictAction([], "overrides")(parser, options, options.cfg_options)
    with tempfile.TemporaryDirectory() as folder:
        _report(_runner(options, folder), options.samples)


def _runner(options: argparse.Namespace, folder: str) -> Any:
    """With its model as a test of the checkpoint would find it, or else as training would."""
    from mmlang3d.apis.loading import read_config
    from mmlang3d.engine import Lang3DRunner
    from mmlang3d.plugin import register_projects

    register_projects()
    config = read_config(options.config)
    config.merge_from_dict(options.overrides)
    # Shipped weights may bring layers, such as a text encoder. An earlier stage's bring none.
    start = ENTRIES.get(config.get("load_from"))
    weights = options.checkpoint or (config.load_from if start and not start.url else None)
    config.update(work_dir=folder, load_from=weights, resume=False, log_level="ERROR")
    runner = Lang3DRunner.from_cfg(config)
    runner.prepare_model(for_training=not options.checkpoint and bool(config.get("train_cfg")))
    return runner


def _report(runner: Any, samples: int) -> None:
    import torch

    from mmlang3d.engine.complexity import count_flops, count_parameters

    model, loader = runner.model.eval(), runner.test_dataloader
    print(f"{'Part':<20}{'Parameters':>14}{'Trained':>14}")
    for name, part in [*model.named_children(), ("total", model)]:
        count, trained = count_parameters(part)
        if count:
            print(f"{name:<20}{count:>14,}{trained:>14,}")
    rows = range(0, len(loader.dataset), max(1, len(loader.dataset) // samples))[:samples]
    batches = (loader.collate_fn([loader.dataset[row]]) for row in rows)
    with torch.no_grad():
        flops = [count_flops(partial(model.test_step, batch)) / 1e9 for batch in batches]
    print(
        f"GFLOPs of a prediction: {sum(flops) / len(flops):.4g} "
        f"({min(flops):.4g} to {max(flops):.4g} over {len(flops)} test samples)"
    )
