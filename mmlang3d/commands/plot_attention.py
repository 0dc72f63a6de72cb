"""Draw where one object attends in each layer, on its room as seen from above."""

from __future__ import annotations

import argparse
from importlib import import_module
from pathlib import Path

from mmlang3d.utils.files import check_plot_replaceable


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="mmlang3d plot_attention", description=__doc__)
    parser.add_argument("config", type=Path, help="its test set supplies the room")
    parser.add_argument("checkpoint")
    parser.add_argument("--scan", metavar="ID", help="default: the test set's first")
    parser.add_argument(
        "--object", type=int, metavar="ID", help="default: the first that a sentence is about"
    )
    parser.add_argument(
        "--out", type=Path, default=Path("work_dirs/attention.png"), help="default: %(default)s"
    )
    options = parser.parse_args(arguments)
    check_plot_replaceable(options.out)
    import_module("mmlang3d.plugin")  # a config may inherit one of ours by `mmlang3d::`
    from mmlang3d.commands.jobs.attention_maps import plot_attention
    from mmlang3d.experiments.ablation import read_config

    config = read_config(options.config)
    maps = plot_attention(config, options.checkpoint, options.out, options.scan, options.object)
    for item in maps:
        print(f"{item.layer}: {item.summary}")
    print(options.out)
