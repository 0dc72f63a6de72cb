"""Train the starter weights again: generate rooms, train, and pack. Run it again to resume."""

import argparse
from pathlib import Path

from mmlang3d.utils.files import DEBIAN_FURNITURE


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="mmlang3d starter", description=__doc__)
    parser.add_argument(
        "--work-dir", type=Path, default=Path("work_dirs/starter"), help="default: %(default)s"
    )
    library = parser.add_mutually_exclusive_group()
    library.add_argument(
        "--furniture",
        type=Path,
        default=DEBIAN_FURNITURE,
        metavar="DIR",
        help="default: %(default)s",
    )
    library.add_argument(
        "--no-furniture",
        dest="furniture",
        action="store_const",
        const=None,
        help="use our own shapes alone",
    )
    parser.add_argument("--rooms", type=int, default=4000, help="default: %(default)s")
    parser.add_argument(
        "--trial", action="store_true", help="cut each training short, to see that it runs"
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="for the four files; default: the work folder"
    )
    options = parser.parse_args(arguments)
    if options.rooms < 1:
        parser.error("--rooms must be positive")
    from .jobs.starter import rebuild_starter

    rebuild_starter(
        options.work_dir,
        options.furniture,
        options.rooms,
        options.out or options.work_dir,
        options.trial,
    )
