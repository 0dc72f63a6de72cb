"""How often real rooms, saved in rough forms and given with no flag, get the right frame.

Each folder holds rooms as .npz files in metres with z up: `xyz`, or `xyz_mm` in millimetres.
A refused scan counts as wrong throughout.
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scan_forms
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from tabulate import tabulate

from mmlang3d.preparation.cleaning import cleaned
from mmlang3d.preparation.frame_estimation import estimate_frame
from mmlang3d.structures.cloud import Cloud
from mmlang3d.utils.errors import DataError

COLUMNS = ("Up within 20°", "Scale exact", "Within 8%", "Within 15%", "Storeys right")
Form = tuple[str, np.ndarray, float, float]  # a name, points, and the pitch and factor to save with


def forms(room: np.ndarray, rng: Generator) -> Iterator[Form]:
    yield "as it is", room, 0, 1
    yield "y up", room, -90, 1
    yield "in feet", room, 0, 1 / 0.3048
    yield "at any scale", room, 0, np.exp(rng.choice((-1, 1)) * rng.uniform(0.6, 1))
    floaters = rng.normal(room.mean(0), np.ptp(room, axis=0).max() / 2, (len(room) // 10, 3))
    yield "10% floaters", np.concatenate([room, floaters]), 0, 1
    clumps = floaters[:60, None] + rng.normal(0, 0.08, (60, len(room) // 600, 3))
    yield "60 clumps of floaters", np.concatenate([room, *clumps]), 0, 1
    yield "3 cm of noise", room + rng.normal(0, 0.03, room.shape), 0, 1
    yield "two storeys", scan_forms.stacked([room, room], rng), 0, 1
    yield "a part, y up", scan_forms.part(room, rng), -90, 1
    yield "a depth frame, y down", scan_forms.depth_frame(room, rng), 110, 1
    yield "a lidar sweep", scan_forms.lidar_sweep(room, rng), 0, 1
    yield "a close-up", scan_forms.close_up(room, rng), 0, 1
    yield "under a high roof", scan_forms.hall(room, rng), 0, 1


def marks(name: str, points: np.ndarray, pitch: float, factor: float) -> list[bool]:
    rotation = Rotation.from_euler("x", pitch, degrees=True).as_matrix()
    try:
        estimate = estimate_frame(
            cleaned(Cloud(points @ rotation.T * factor), Path(name)), Path(name)
        )
    except DataError:
        return [False] * len(COLUMNS)
    error = abs(np.log(estimate.frame.metres * factor))
    is_upright = (estimate.frame.rotation @ rotation)[2, 2] > np.cos(np.deg2rad(20))
    is_split = len(estimate.floors) == (2 if name == "two storeys" else 0)
    return [is_upright, error < 1e-6, error < np.log(1.08), error < np.log(1.15), is_split]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--only", nargs="+", metavar="FORM", help='such as "as it is"')
    options = parser.parse_args()
    rows = defaultdict(list)
    for number, path in enumerate(p for f in options.folders for p in sorted(f.glob("*.npz"))):
        with np.load(path) as file:
            room = file["xyz"].astype(float) if "xyz" in file else file["xyz_mm"] / 1000
        room[:, 2] -= np.percentile(room[:, 2], 1)
        for form in forms(room, np.random.default_rng(number)):
            if form[0] in (options.only or form[:1]):
                rows[form[0]].append(marks(*form))
            if options.only and form[0] == options.only[-1]:
                break
    table = [[name, len(found), *np.sum(found, axis=0)] for name, found in rows.items()]
    print(tabulate(table, ("Form", "Scans", *COLUMNS), "github"))


if __name__ == "__main__":
    main()
