"""Fit the weights by which a scan's up direction is chosen, to generated rooms.

Prints them for mmlang3d/preparation/orientation.py, and how often they are right in other rooms.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from mmlang3d.io import read_scan
from mmlang3d.preparation.orientation import Patches, up_evidence
from mmlang3d.synthetic.furnished.export import generate_furnished_room

DIRECTIONS = np.concatenate([np.eye(3), -np.eye(3)])[[2, 0, 1, 3, 4, 5]]  # up comes first


def evidence_of(points: np.ndarray) -> np.ndarray:
    patches = Patches.of(points)
    return np.array([up_evidence(patches, direction) for direction in DIRECTIONS])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path, help="a store of furnished rooms")
    parser.add_argument("--rooms", type=int, default=400)
    options = parser.parse_args()
    rng, rows = np.random.default_rng(0), []
    for number, path in enumerate(sorted(options.store.glob("*.npz"))[: options.rooms]):
        points = read_scan(path).points
        if number % 8 == 0:
            points = generate_furnished_room(rng, simple=True).scan.points
        elif number % 8 == 1:  # a row of rooms
            points = np.concatenate([points, points + np.array([np.ptp(points[:, 0]) + 0.3, 0, 0])])
        rows.append(evidence_of(points * rng.uniform(0.9, 1.1)))
    fitted, held_out = np.split(np.array(rows), [len(rows) * 3 // 4])

    def cost(weights: np.ndarray) -> float:
        return -log_softmax(fitted @ weights, axis=1)[:, 0].sum() + 0.01 * weights @ weights

    weights = minimize(cost, np.zeros(fitted.shape[2])).x.round(1)
    print(weights.tolist())
    right = ((held_out @ weights).argmax(1) == 0).mean()
    print(f"Right in {right:.1%} of {len(held_out)} other rooms")


if __name__ == "__main__":
    main()
