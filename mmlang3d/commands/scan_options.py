"""The flags that the commands which read a user's scans share."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any


def add_scan_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "scan",
        metavar="SCAN",
        type=Path,
        help="PLY, OBJ, glTF, PCD, LAS, LAZ, E57, XYZ, PTS, .splat, .npy, .bin, .npz, a saved "
        ".room, a ScanNet folder, or a folder of those",
    )
    parser.add_argument(
        "--checkpoint", metavar="FILE", help="or a name from the zoo; default: the starter weights"
    )
    parser.add_argument("--config", metavar="FILE", help="for a model with parts that are not ours")
    parser.add_argument("--device", help="default: a GPU, if there is one")
    add_reading_options(parser)


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--up",
        choices=["x", "y", "z", "-x", "-y", "-z"],
        help="default: found from the scan; write --up=-y for a minus",
    )
    parser.add_argument(
        "--units",
        choices=["m", "cm", "mm", "in", "ft"],
        help="default: what the file records, or else estimated from the room",
    )
    parser.add_argument(
        "--scale", type=float, metavar="FACTOR", help="multiply all lengths, to make them metres"
    )
    parser.add_argument(
        "--align",
        action=argparse.BooleanOptionalAction,
        help="level the floor and rotate the walls onto the axes; default: if clearly off",
    )
    parser.add_argument(
        "--columns", metavar="NAMES", help="of a file of bare numbers, such as x,y,z,r,g,b,_"
    )


def add_grounding_options(parser: argparse.ArgumentParser) -> None:
    objects = parser.add_mutually_exclusive_group()
    objects.add_argument(
        "--detector", metavar="FILE", help="a detector's checkpoint or name, to find the objects"
    )
    objects.add_argument(
        "--boxes", metavar="FILE", help="the objects, as JSON, in the scan's frame"
    )
    parser.add_argument("--detector-config", metavar="FILE", help="for a detector that is not ours")
    srd = parser.add_mutually_exclusive_group()
    srd.add_argument(
        "--srd", metavar="CONFIG", default=True, help="decouple with this config's LLM"
    )
    srd.add_argument("--no-srd", dest="srd", action="store_false", help="use no LLM")
    parser.add_argument("--classifier", metavar="FILE", help="a target classifier's checkpoint")
    parser.add_argument("--cache", metavar="FILE", help="keep the LLM's replies in this file")


def reading_options(options: argparse.Namespace) -> dict[str, Any]:
    return {name: vars(options)[name] for name in ("up", "units", "align", "scale", "columns")}


def grounding_options(options: argparse.Namespace) -> dict[str, Any]:
    return {
        name: vars(options)[name]
        for name in ("detector", "detector_config", "srd", "classifier", "cache")
    }
