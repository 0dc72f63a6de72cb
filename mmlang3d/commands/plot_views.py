"""Draw a t-SNE plot of a ViewSRD's view tokens, and of what they become in each room."""

from __future__ import annotations

import argparse
from pathlib import Path


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="mmlang3d plot_views", description=__doc__)
    parser.add_argument("config", metavar="CONFIG", help="its test set supplies the rooms")
    parser.add_argument("checkpoint", metavar="CHECKPOINT")
    parser.add_argument(
        "--out", type=Path, default=Path("work_dirs/view_tokens.png"), help="default: %(default)s"
    )
    parser.add_argument("--count", type=int, default=200, help="samples; default: %(default)s")
    options = parser.parse_args(arguments)
    if options.count < 1:
        parser.error("--count must be positive")
    from .jobs.view_tokens import plot_view_tokens

    plot_view_tokens(options.config, options.checkpoint, options.out, options.count)
    print(options.out)
