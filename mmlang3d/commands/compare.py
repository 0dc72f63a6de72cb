"""Set two tests side by side: each group's difference, and the rows on which they differ."""

from __future__ import annotations

import argparse
from pathlib import Path


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="mmlang3d compare", description=__doc__)
    parser.add_argument(
        "first", type=Path, metavar="A", help="a test's work folder, or its rows.csv"
    )
    parser.add_argument("second", type=Path, metavar="B", help="another, of the same rows")
    parser.add_argument(
        "--out", type=Path, default=Path("work_dirs/compare"), help="default: %(default)s"
    )
    parser.add_argument("--confidence", type=float, default=0.95, help="default: %(default)s")
    options = parser.parse_args(arguments)
    if not 0 < options.confidence < 1:
        parser.error("--confidence must lie between 0 and 1")
    from mmlang3d.experiments.comparison import write_comparison

    print(write_comparison(options.first, options.second, options.out, options.confidence))
    print(f"See them in {options.out / 'index.html'}")
