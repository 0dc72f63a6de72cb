"""The peak memory of a floor of 100 rooms as it is detected, saved, opened and asked.

The floor is copies of one generated room, of 50,000 points each. Exits with 1 above 2 GB.
"""

from __future__ import annotations

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import verdict

from mmlang3d.apis import CaptionInferencer, GroundingInferencer
from mmlang3d.io.formats.ply import write_ply
from mmlang3d.structures import Scan
from mmlang3d.synthetic.export import generate_furnished_room

_POINTS = 50_000


def write_floor(path: Path, scan: Scan, rooms: int, rows: np.ndarray | slice = slice(None)) -> None:
    """Copies of those ``rows`` of the scan's points, five abreast."""
    step = np.ptp(scan.points, axis=0) + 0.3
    floor = [scan.points[rows] + step * (n % 5, n // 5, 0) for n in range(rooms)]
    write_ply(path, np.concatenate(floor), np.tile(scan.colors[rows], (rooms, 1)))


def peak_after(step: str) -> float:
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{step}: {gigabytes:.2f} GB and {time.process_time():.0f} core-seconds so far")
    return gigabytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=100)
    rooms = parser.parse_args().rooms
    with tempfile.TemporaryDirectory() as folder:
        scan, saved = Path(folder, "floor.ply"), Path(folder, "floor.room")
        rng = np.random.default_rng(0)
        one = generate_furnished_room(rng).scan
        write_floor(scan, one, rooms, rng.permutation(len(one.points))[:_POINTS])
        room = CaptionInferencer().room(scan, up="z", units="m", align=False)
        peak_after(f"Detected {len(room.objects):,} objects")
        room.save(saved)
        peak_after("Saved")
        del room
        GroundingInferencer().room(saved).ask("the chair next to the table")
        return int(not verdict("Peak GB", peak_after("Opened and asked"), at_most=2))


if __name__ == "__main__":
    raise SystemExit(main())
