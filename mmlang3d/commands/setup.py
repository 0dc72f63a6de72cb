"""Build mmcv for the installed torch, unless a working one is there already."""

import argparse

from .environment.install import complete_environment


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="mmlang3d setup", description=__doc__)
    parser.add_argument(
        "--cuda",
        action="store_true",
        help="install a build with mmcv's CUDA ops; needs nvcc, and only stock models use them",
    )
    parser.add_argument("--rebuild", action="store_true", help="ignore the cached wheel")
    options = parser.parse_args(arguments)
    complete_environment(cuda=options.cuda, rebuild=options.rebuild)
