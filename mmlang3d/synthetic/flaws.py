"""What a scan loses, how it bends the rest, and how it is lit. Shapes: N points.

``owners`` (N,) has each point's item, ``FLOOR`` or ``SHELL``.
"""

from __future__ import annotations

import numpy as np
import shapely
from numpy.random import Generator

from mmlang3d.geometry.waves import waves

from .assets.catalog import KINDS
from .assets.solids import GLASS, MOTLEY
from .layouts.room import FurnishedRoom
from .room_mesh import SHELL

# How often a scan loses all of an object that is lower than this share of its height.
_LOST_LEGS = {
    "chair": (0.3, 0.6),
    "office chair": (0.25, 0.55),
    "table": (0.2, 0.85),
    "desk": (0.12, 0.8),
    "stool": (0.15, 0.7),
    "lamp": (0.35, 0.85),
    "monitor": (0.4, 0.25),
    "radiator": (0.3, 0.7),
    "plant": (0.15, 0.4),
}


def _by_owner(values: list | np.ndarray, owners: np.ndarray, otherwise: float) -> np.ndarray:
    """(N,) the value of each point's item."""
    return np.append(values, [otherwise] * -SHELL)[owners]


def is_unscanned(
    room: FurnishedRoom, points: np.ndarray, owners: np.ndarray, rng: Generator
) -> np.ndarray:
    """(N,): True beyond the room, and on walls that the scan lacks or has only scraps of."""
    broad = waves(points, 1.6, rng)[:, 0]
    low, high = np.reshape(room.outline.bounds, (2, 2))
    x, y = (np.abs(points[:, :2] - (low + high) / 2) - (high - low) / 2).T
    beyond = np.maximum(x, y)
    lost = (owners < 0) & (beyond > 0.05) & (beyond > rng.uniform(-0.5, 1) + 0.3 * broad)
    if rng.random() < 0.3:  # it is part of a larger hall, or was only glanced at
        along = (points[:, :2] - (low + high) / 2) @ rng.normal(size=2)
        places = shapely.points(np.reshape([item.place[:2] for item in room.items], (-1, 2)))
        is_mounted = shapely.distance(room.outline.exterior, places) < 0.09
        is_scrap = broad > rng.choice((np.inf, rng.uniform(0.7, 1.5)))
        # What hangs on a wall goes with it, or a bare scrap would look like a picture.
        is_wall = ((owners == SHELL) & ~is_scrap) | (_by_owner(is_mounted, owners, 0) > 0)
        lost |= is_wall & (along > np.quantile(along[::20], rng.uniform(0.1, 0.8)))
    return lost


def is_lost(
    room: FurnishedRoom,
    points: np.ndarray,
    owners: np.ndarray,
    materials: np.ndarray,
    rng: Generator,
) -> np.ndarray:
    """(N,): True in holes, on glass, on lost legs and on much of what is black or glossy."""
    broad, fine = waves(points, 1.6, rng)[:, 0], waves(points, 0.5, rng)[:, 0]
    lost = (broad > rng.uniform(1.9, 3.5)) | (fine > rng.uniform(2.2, 4))
    if rng.random() < 0.45:  # the scan ends at a ragged height
        lost |= points[:, 2] + 0.2 * broad > rng.uniform(1.35, 2.5)
    floors, thresholds, glass = np.repeat([[-np.inf], [np.inf], [-np.inf]], len(room.items), 1)
    for index, item in enumerate(room.items):
        probability, share = _LOST_LEGS.get(KINDS[item.kind].label, (0, 0))
        if rng.random() < probability:
            floors[index] = item.place[2] + item.height * share * rng.uniform(0.4, 1)
        if rng.random() < (0.25 if item.color in ("black", "silver") else 0.05):
            thresholds[index] = rng.uniform(0.5, 2)
        glass[index] = rng.uniform(-6 if item.kind == "mirror" else -3, 1)
    lost |= (materials == GLASS) & (broad + fine / 2 > _by_owner(glass, owners, 0))
    lost |= points[:, 2] + 0.04 * fine < _by_owner(floors, owners, -np.inf)
    return lost | (fine + broad / 2 > _by_owner(thresholds, owners, np.inf))


def lit(
    albedo: np.ndarray,
    points: np.ndarray,
    normals: np.ndarray,
    materials: np.ndarray,
    rng: Generator,
) -> np.ndarray:
    """(N, 3) uint8, under uneven and tinted light, with the grain of real surfaces."""
    light = rng.uniform(0.7, 1.1) * np.exp(rng.uniform(0.04, 0.2) * waves(points, 2.5, rng))
    light *= 1 + rng.uniform(0, 0.2) * (normals[:, 2:] - 0.3)
    # Shadows gather low down.
    light *= 1 - rng.uniform(0, 0.35) * np.exp(-2 * points[:, 2:].clip(0))
    grain = np.exp(rng.uniform(0.02, 0.1) * waves(points, 0.3, rng))
    pattern = 35 * waves(points, 0.35, rng, 3) * (materials == MOTLEY)[:, None]
    warmth = 1 + rng.normal(0.04, 0.06) * np.array([1, 0, -1.5])
    colors = (albedo + pattern) * light * grain * warmth + rng.normal(0, 4, points.shape)
    return colors.clip(0, 255).astype(np.uint8)


def distorted(points: np.ndarray, normals: np.ndarray, rng: Generator) -> np.ndarray:
    """Errors of depth swell surfaces and ripple them, and the camera's track drifts."""
    swell = rng.uniform(-0.002, 0.011) + rng.uniform(0.001, 0.005) * waves(points, 0.35, rng)
    swell += rng.normal(0, rng.uniform(0.0005, 0.003), swell.shape)
    drift = rng.uniform(0.003, 0.02) * waves(points, 4, rng, 3)
    return points + swell * normals + drift + rng.uniform(0, 0.006) * waves(points, 1, rng, 3)


def with_detail(
    room: FurnishedRoom,
    points: np.ndarray,
    owners: np.ndarray,
    materials: np.ndarray,
    rng: Generator,
) -> np.ndarray:
    """Real things have more detail than our shapes, and depth goes astray on glass."""
    most = [
        0.02 if KINDS[item.kind].is_soft else 0.004 if item.depth < 0.25 < item.height else 0.009
        for item in room.items
    ]
    amounts = _by_owner(rng.uniform(0, most), owners, 0)
    amounts += rng.uniform(0, 0.03) * (materials == GLASS)
    return points + amounts[:, None] * waves(points, rng.uniform(0.2, 0.4), rng, 3)
