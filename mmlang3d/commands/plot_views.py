"""Draw a t-SNE plot of what a ViewSRD's view tokens become in each room, trained and not."""

from __future__ import annotations

import argparse
from importlib import import_module
from pathlib import Path

from mmlang3d.utils.files import check_plot_replaceable


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="mmlang3d plot_views", description=__doc__)
    parser.add_argument(
        "config", type=Path, metavar="CONFIG", help="its test set supplies the rooms"
    )
    parser.add_argument("checkpoint", metavar="CHECKPOINT")
    parser.add_argument(
        "--out", type=Path, default=Path("work_dirs/view_tokens.png"), help="default: %(default)s"
    )
    parser.add_argument("--count", type=int, default=200, help="samples; default: %(default)s")
    options = parser.parse_args(arguments)
    if options.count < 1:
        parser.error("--count must be positive")
    check_plot_replaceable(options.out)
    import_module("mmlang3d.plugin")  # a config may inherit one of ours by `mmlang3d::`
    from mmlang3d.commands.jobs.view_tokens import plot_view_tokens
    from mmlang3d.experiments.ablation import read_config

    plot_view_tokens(read_config(options.config), options.checkpoint, options.out, options.count)
    print(options.out)
