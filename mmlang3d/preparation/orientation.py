"""Which way is up in a scan, and which way its walls run. Lengths are metres.

Shapes: P patches of surface.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from mmlang3d.geometry.floor import floor_height
from mmlang3d.geometry.normals import cell_means, plane_normals, unit
from mmlang3d.structures.frame import UPRIGHT

_PATCH = 0.09
_MOST_PATCHES = 20_000
_FEWEST_PATCHES = 150
_PARALLEL = np.cos(np.deg2rad(12))
_LEVELS = (-np.inf, -0.12, 0.12, 0.35, 0.6, 1.0, 1.4, 2.1, np.inf)  # above the floor
# How much each value of `up_evidence` speaks for a direction. benchmarks/accuracy/fit_up_axis.py
# fits them to generated rooms.
_WEIGHTS = np.array([
    -2.0, 3.4, -0.1, 0.9, 3.8, -2.1, -13.9, -3.4,
    -2.6, -1.4, 4.1, 8.2, 4.6, 4.8, 1.4, 3.2,
    -2.0, 0.2, 1.2, 1.8, 5.8, 1.6, -6.5, -9.0,
    -0.5, 1.9, -5.3, -2.3,
])  # fmt: skip
# A scan is turned over only where the evidence beats the axis of its format by this much. In
# real rooms, we have seen a wrong axis lead by 0.6, and the right one mostly leads by over 2.
_PRESUMPTION = 1.8
# Below these, a scan is left as it is.
_LEAST_TILT, _LEAST_TURN = np.deg2rad(2.5), np.deg2rad(5)


@dataclass(frozen=True)
class Orientation:
    """``up`` is the input's axis nearest to up. After it is turned to z, ``level`` (3, 3) takes
    out a ``tilt``, and a ``turn`` about z puts the walls on the axes. Angles are radians."""

    up: str
    level: np.ndarray
    tilt: float = 0.0
    turn: float = 0.0


@dataclass(frozen=True, eq=False)
class Patches:
    """The scan as pieces of like area: ``centers`` and unsigned ``normals`` (P, 3)."""

    centers: np.ndarray
    normals: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray) -> Patches:
        centers = cell_means(points, _PATCH)[0]
        if len(centers) > _MOST_PATCHES:
            coarseness = min(1.6, np.sqrt(len(centers) / _MOST_PATCHES))
            centers = cell_means(points, _PATCH * coarseness)[0]
        return cls(centers, plane_normals(centers, 10).astype(np.float64))


def find_orientation(
    points: np.ndarray, up: str | None, presumed_up: str, align: bool | None
) -> Orientation:
    """A scan with too little flat surface to judge by is left as it is.

    Args:
        points: (N, 3), near the origin.
        up: the up axis, if it is known.
        presumed_up: the axis that the file's format suggests.
        align: True levels and turns by any angle, False by none, and None by a clear one.
    """
    patches = Patches.of(points)
    axes = room_axes(patches.normals) if len(patches.centers) >= _FEWEST_PATCHES else None
    if axes is None:
        return Orientation(up or presumed_up, np.eye(3))
    directions = np.concatenate([axes, -axes])
    nearness = directions @ UPRIGHT[up or presumed_up][2]
    if up is None:
        evidence = np.array([up_evidence(patches, direction) for direction in directions])
        vertical = directions[(evidence @ _WEIGHTS + _PRESUMPTION * (nearness > 0.8)).argmax()]
        up = max(UPRIGHT, key=lambda name: UPRIGHT[name][2] @ vertical)
    else:
        vertical = directions[nearness.argmax()]
    if align is False:
        return Orientation(up, np.eye(3))

    vertical = UPRIGHT[up] @ _refined(patches.normals, vertical)
    tilt, level = float(np.arccos(vertical[2].clip(-1, 1))), np.eye(3)
    if tilt > _LEAST_TILT:
        level = Rotation.from_rotvec(
            tilt * unit(np.cross(vertical, (0, 0, 1))[None])[0]
        ).as_matrix()
    turn = wall_angle(patches.normals @ (level @ UPRIGHT[up]).T)
    is_clear = align or abs(turn) > _LEAST_TURN
    return Orientation(up, level, tilt if tilt > _LEAST_TILT else 0.0, turn if is_clear else 0.0)


def room_axes(normals: np.ndarray) -> np.ndarray | None:
    """Three rows (3, 3) at right angles, along which most surfaces face; None if too few do."""
    candidates = normals[:: 1 + len(normals) // 300]
    support = (np.abs(candidates @ normals[:: 1 + len(normals) // 5000].T) > _PARALLEL).mean(1)
    if support.max() < 0.12:
        return None
    first = _refined(normals, candidates[support.argmax()])
    second = unit(np.cross(first, np.eye(3)[np.abs(first).argmin()])[None])[0]
    axes = np.stack([second, np.cross(first, second), first])
    return Rotation.from_euler("z", -wall_angle(normals @ axes.T)).as_matrix() @ axes


def wall_angle(normals: np.ndarray) -> float:
    """Radians about z. Walls at right angles agree once their directions are taken four times."""
    votes = (normals[:, 0] + 1j * normals[:, 1]) ** 4
    counts = np.histogram(np.angle(votes), 36, (-np.pi, np.pi), weights=np.abs(votes))[0]
    mode = np.exp(1j * np.pi * ((counts.argmax() + 0.5) / 18 - 1))
    for _ in range(3):  # the mean near the mode, which furniture at an angle does not pull
        mode = votes[np.abs(np.angle(votes * np.conj(mode))) < 0.5].sum()
    return float(np.angle(mode) / 4)


def up_evidence(patches: Patches, direction: np.ndarray) -> np.ndarray:
    """(28,): how level, upright and slanted surfaces are spread over the height, if that way is up.

    Rooms have a full floor, seats and table tops below a metre, and little but walls above.
    """
    heights = patches.centers @ direction
    heights = heights - floor_height(heights)
    slopes = np.abs(patches.normals @ direction)
    is_level, is_upright = slopes > 0.93, np.abs(slopes) < 0.2
    kinds = (is_level, is_upright, ~is_level & ~is_upright)
    shares = [np.histogram(heights[kind], _LEVELS)[0] / len(heights) for kind in kinds]

    across = np.linalg.svd(direction[None])[2][1:]
    columns = np.floor(patches.centers @ across.T / 0.25).astype(np.int64) @ (1, 2**31)
    top = np.percentile(heights, 99.5)
    covers = [
        len(np.unique(columns[is_level & (np.abs(heights - level) < 0.15)]))
        / len(np.unique(columns))
        for level in (0, top)
    ]
    return np.concatenate(
        [np.sqrt(shares).ravel(), covers, [np.clip(top - 3, 0, 2), np.clip(1.8 - top, 0, 1)]]
    )


def _refined(normals: np.ndarray, direction: np.ndarray) -> np.ndarray:
    for _ in range(3):
        cosines = normals @ direction
        near = np.abs(cosines) > _PARALLEL
        if near.any():
            direction = unit((np.sign(cosines[near]) @ normals[near])[None])[0]
    return direction
