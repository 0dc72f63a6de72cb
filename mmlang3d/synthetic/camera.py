"""Where a hand-held depth camera stands in a room, and where it looks."""

from __future__ import annotations

import numpy as np
import shapely
from numpy.random import Generator

from .assets.catalog import KINDS
from .layouts.room import FurnishedRoom

_RAYS_PER_VIEW, _SIMPLE_RAYS_PER_VIEW = 4200, 1400
_HALF_FIELD = np.array([0.58, 0.45])  # tangents, across and up


def camera_rays(
    room: FurnishedRoom, rng: Generator, looks_around: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Origins and unit directions. The camera mostly looks at furniture, from where one can
    stand. One that ``looks_around``, as on a headset, takes in the ceiling and every wall."""
    count = int((22 + 1.8 * room.outline.area) * rng.uniform(0.8, 1.4))
    low, high = np.reshape(room.outline.bounds, (2, 2))
    spots = rng.uniform(low, high, (600, 2))
    floor = room.free_floor()
    shapely.prepare(floor)
    free = shapely.contains_xy(floor, *spots.T)
    spots = spots[free if free.sum() > 5 else shapely.contains_xy(room.outline, *spots.T)]
    if rng.random() < 0.2 and not looks_around:  # whoever scans keeps to a part of the room
        spots = spots[np.argsort(np.linalg.norm(spots - spots[0], axis=1))[: len(spots) // 3 + 1]]
    eyes = np.column_stack([rng.choice(spots, count), rng.uniform(1.15, 1.75, count)])
    eyes[rng.random(count) < 0.15, 2] -= 0.8  # now and then it stoops to see under things

    highest = rng.choice((1.0, 1.6, 2.2, room.height + 1))  # only some scans take in the ceiling
    if looks_around:
        highest = room.height + 2
    targets = rng.uniform((*low - 0.5, 0), (*high + 0.5, highest), (count, 3))
    things = [item for item in room.items if item.size.max() > 0.35 and KINDS[item.kind].label]
    if things:
        aimed = rng.random(count) < (0.3 if looks_around else 0.6)
        middles = rng.choice([item.at(z=item.height / 2).place for item in things], aimed.sum())
        targets[aimed] = middles + rng.normal(0, 0.2, middles.shape)
        # It comes close to what it looks at.
        stands = rng.choice(spots, (len(middles), 4))
        misses = np.abs(np.linalg.norm(stands - middles[:, None, :2], axis=2) - 1.2)
        eyes[aimed, :2] = stands[np.arange(len(stands)), misses.argmin(1)]
    ahead = _unit(targets - eyes)
    right = _unit(np.cross(ahead, (0, 0, 1)))
    image_axes = np.stack([right, np.cross(right, ahead)], axis=1) * _HALF_FIELD[:, None]
    rays = _SIMPLE_RAYS_PER_VIEW if room.is_simple else _RAYS_PER_VIEW
    pixels = 2 * rng.random((count, rays, 2), np.float32) - 1
    directions = ahead[:, None].astype(np.float32) + pixels @ image_axes.astype(np.float32)
    return eyes.astype(np.float32).repeat(rays, axis=0), _unit(directions.reshape(-1, 3))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1e-9)[:, None]
