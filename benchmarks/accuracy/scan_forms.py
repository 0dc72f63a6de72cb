"""A room's points as other scanners and other buildings would give them.

Each form takes and returns points (N, 3) in metres, with z up and the floor near height 0.
"""

from __future__ import annotations

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation


def part(points: np.ndarray, rng: Generator) -> np.ndarray:
    """A half or a corner of the room."""
    for axis in rng.permutation(2)[: rng.choice((1, 1, 2))]:
        along = points[:, axis] * rng.choice((-1, 1))
        points = points[along > np.quantile(along, rng.uniform(0.25, 0.6))]
    return points


def close_up(points: np.ndarray, rng: Generator) -> np.ndarray:
    """One or two metres about a piece of furniture, with the floor or without."""
    low, high = np.percentile(points[:, :2], [8, 92], axis=0)
    is_inside = ((points[:, :2] > low) & (points[:, :2] < high)).all(1)
    probabilities = 1e-4 + (is_inside & (np.abs(points[:, 2] - 0.7) < 0.35))
    middle = points[rng.choice(len(points), p=probabilities / probabilities.sum())]
    reach = rng.uniform(0.5, 1.4) * rng.uniform(0.8, 1.25, 3)
    return points[np.linalg.norm((points - middle) / reach, rng.choice((2, np.inf)), axis=1) < 1]


def depth_frame(points: np.ndarray, rng: Generator) -> np.ndarray:
    """What a hand-held depth camera sees at one moment."""
    angles = [rng.uniform(0, 360), rng.uniform(92, 130)]
    camera = Rotation.from_euler("zx", angles, degrees=True).as_matrix()
    spot = np.median(points[:, :2], axis=0) - rng.uniform(0, 1.6) * camera[2, :2]
    seen = (points - (*spot, rng.uniform(1.1, 1.7))) @ camera.T
    field = rng.uniform(0.5, 0.85) * np.array([1, 0.75])
    rows = np.flatnonzero((np.abs(seen[:, :2]) < field * seen[:, 2:]).all(1) & (seen[:, 2] > 0.4))
    return points[rows[_is_nearest(seen[rows, :2] / seen[rows, 2:], seen[rows, 2])]]


def lidar_sweep(points: np.ndarray, rng: Generator) -> np.ndarray:
    """The rings that a spinning lidar draws from one spot, or all that a tripod scanner sees."""
    spot = np.median(points[:, :2], axis=0) + rng.normal(0, 0.5, 2)
    rays = points - (*spot, rng.uniform(0.5, 1.7))
    ranges = np.linalg.norm(rays, axis=1)
    angles = np.c_[np.arctan2(rays[:, 1], rays[:, 0]), np.arcsin(rays[:, 2] / ranges)]
    field, rings = ((15, 16), (22, 32), (22, 64), (45, 32), (45, 64), (80, 999))[rng.integers(6)]
    gap = np.deg2rad(2 * field / rings)
    is_hit = np.abs(angles[:, 1] % gap - gap / 2) * ranges < 0.016
    is_hit &= np.abs(angles[:, 1]) < np.deg2rad(field)
    return points[is_hit & _is_nearest(angles, ranges)]


def closed(points: np.ndarray, rng: Generator, height: float | None = None) -> np.ndarray:
    """With whole walls and a ceiling, as a laser scan or a model has them."""
    low, high = np.percentile(points[:, :2], [3, 97], axis=0)
    height = height or max(points[:, 2].max() - 0.1, rng.uniform(2.3, 3.3))
    shell = _shell(low, high, height, rng)
    is_new = shell[:, 2] > rng.choice((-1, 1.2, np.percentile(points[:, 2], 90)))
    ducts = _ducts(low, high, height, rng)
    return np.concatenate([points[points[:, 2] < height - 0.1], shell[is_new], ducts])


def empty_room(rng: Generator) -> np.ndarray:
    height = rng.uniform(2.3, 3.3) if rng.random() < 0.8 else rng.uniform(3.3, 8)
    shell = _shell(np.zeros(2), height * np.exp(rng.uniform(-0.2, 1.4, 2)), height, rng)
    if rng.random() < 0.4:
        return shell[shell[:, 2] < height - 0.01]
    return np.concatenate([shell, _ducts(np.zeros(2), shell[:, :2].max(0), height, rng)])


def loft(points: np.ndarray, rng: Generator) -> np.ndarray:
    """Some of the furniture, in a closed room that is 3 to 5 m high."""
    low, high = np.percentile(points[:, :2], [3, 97], axis=0)
    is_inside = ((points[:, :2] > low + 0.2) & (points[:, :2] < high - 0.2)).all(1)
    along = points[:, :2] @ rng.normal(size=2)
    is_kept = (along >= np.quantile(along, rng.uniform(0, 0.6))) & (points[:, 2] < 2)
    furniture = points[is_inside & is_kept & (points[:, 2] > 0.06)]
    low, high, height = low - rng.uniform(0, 1, 2), high + rng.uniform(0, 1, 2), rng.uniform(3, 5)
    shell, ducts = _shell(low, high, height, rng), _ducts(low, high, height, rng, chance=0.8)
    return np.concatenate([furniture[::2], shell, ducts])


def side_by_side(rooms: list[np.ndarray], rng: Generator) -> np.ndarray:
    """A floor of rooms, in one row or two."""
    placed, ends = [], [0.0, 0.0]
    for points in rooms:
        row = int(ends[1] < ends[0] and rng.random() < 0.7)
        plan = (points[:, :2] - points[:, :2].min(0)) * (1, 1 - 2 * row) + (ends[row], 0)
        placed.append(np.c_[plan, points[:, 2]])
        ends[row] = plan[:, 0].max()
    return np.concatenate(placed)


def hall(points: np.ndarray, rng: Generator) -> np.ndarray:
    """The same furniture under a roof 3.5 to 12 m high, and perhaps amid much more floor."""
    height = float(np.exp(rng.uniform(np.log(3.5), np.log(12))))
    low, high = np.percentile(points[:, :2], [2, 98], axis=0)
    form = rng.integers(3)
    if form == 0:  # its own walls go on upwards
        knee = min(rng.uniform(1.2, 2.1), np.percentile(points[:, 2], 85))
        upper = np.tile(points[points[:, 2] > knee], (3, 1))
        upper[:, 2] = knee + (upper[:, 2] - knee) * (height - knee) / (upper[:, 2].max() - knee)
        upper[:, 2] -= rng.uniform(0, 0.15, len(upper))
        return np.concatenate([points[points[:, 2] <= knee], upper])
    if form == 1:
        low, high = low - rng.uniform(0, 5, 2), high + rng.uniform(0, 5, 2)
        points = points[points[:, 2] < rng.uniform(1.2, 2.3)]
    shell = _shell(low, high, height, rng)
    is_new = shell[:, 2] > (-1 if form == 1 else rng.uniform(1, 2.6))
    is_new &= shell[:, 2] < height + rng.choice((1, 1, -0.01))
    ducts = _ducts(low, high, height, rng)
    return np.concatenate([points[points[:, 2] < rng.choice((2.3, 4))], shell[is_new], ducts])


def stacked(rooms: list[np.ndarray], rng: Generator) -> np.ndarray:
    """One storey above another."""
    rise = max(max(points[:, 2].max() for points in rooms) + 0.15, rng.uniform(2.6, 3.8))
    return np.concatenate(
        [points - (*points[:, :2].mean(0), -rise * n) for n, points in enumerate(rooms)]
    )


def with_faults(points: np.ndarray, rng: Generator) -> np.ndarray:
    """With some of a real scan's faults: holes, little floor, a reflection below it, and noise."""
    if rng.random() < 0.15 and points[:, 2].max() < 3.3:  # whoever scanned never looked up
        ragged = 0.2 * np.sin(points[:, :2] @ rng.normal(0, 1, (2, 3)) + rng.uniform(0, 6, 3)).sum(
            1
        )
        points = points[
            points[:, 2]
            < np.maximum(points[:, 2].min(), 0.2) + rng.uniform(0.8, 1.4) + ragged.clip(-0.2)
        ]
    if rng.random() < 0.3:
        waves = np.sin(points @ rng.normal(0, 1.5, (3, 4)) + rng.uniform(0, 6, 4)).sum(1)
        is_spared = (points[:, 2] > 0.08) & (rng.random() < 0.5)
        points = points[is_spared | (waves > np.quantile(waves, rng.uniform(0.1, 0.6)))]
    if rng.random() < 0.2:
        points = points[(points[:, 2] > 0.08) | (rng.random(len(points)) < rng.uniform(0.05, 0.5))]
    if rng.random() < 0.08:
        is_near = np.linalg.norm(points - points[points[:, 2].argmin()], axis=1) < 0.5
        points = np.concatenate([points, points[is_near] * (1, 1, -1)])
    return points + rng.normal(0, rng.choice((0.002, 0.002, 0.01, 0.03)), points.shape)


def bowed(points: np.ndarray, up: np.ndarray, rng: Generator) -> np.ndarray:
    """Bent along ``up`` (3,), as a scanner's drift bends a room."""
    plan = (points - points.mean(0)) @ np.linalg.svd(up[None])[2][1:].T
    plan /= max(np.abs(plan).max(), 2.5)
    x, y = plan.T
    bend = rng.normal(0, rng.choice((0.02, 0.1)), 5) @ [x * x, x * y, y * y, x**3 / 2, y**3 / 2]
    return points + bend[:, None] * up


def _shell(low: np.ndarray, high: np.ndarray, height: float, rng: Generator) -> np.ndarray:
    """Points on the six faces of a box."""
    size = np.array([*(high - low), height])
    areas = size.prod() / size
    places = rng.random((int(min(1200 * areas.sum(), 50_000)), 3))
    axes = rng.choice(3, len(places), p=areas / areas.sum())
    places[np.arange(len(places)), axes] = rng.integers(2, size=len(places))
    return places * size + (*low, 0)


def _ducts(
    low: np.ndarray, high: np.ndarray, height: float, rng: Generator, chance: float = 0.35
) -> np.ndarray:
    """Round ducts and square beams that run from wall to wall under a ceiling, or no points."""
    parts = [np.zeros((0, 3))]
    for _ in range(rng.integers(2, 9) * (rng.random() < chance)):
        axis, radii = rng.integers(2), rng.uniform(0.07, 0.28, 2)
        along = rng.uniform(low[axis], high[axis], int(1800 * (high - low)[axis] * radii.sum()))
        angles = rng.uniform(0, 2 * np.pi, len(along))
        ring = np.c_[np.cos(angles), np.sin(angles)]
        if rng.random() < 0.5:
            ring, drop = ring / np.abs(ring).max(1, keepdims=True), 0.0
        else:
            radii[0], drop = radii[1], rng.uniform(0, min(0.8, 0.5 * max(height - 2.6, 0)))
        middle = rng.uniform(low[1 - axis], high[1 - axis]), height - radii[1] - drop
        across, up = (ring * radii + middle).T
        parts.append(np.c_[along, across, up] if axis == 0 else np.c_[across, along, up])
    return np.concatenate(parts)


def _is_nearest(angles: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """(N,): False where a nearer point lies in about the same direction (N, 2)."""
    pixels = np.floor(35 * angles + 128).astype(int) @ (1, 256)
    nearest, order = np.empty(256**2), np.argsort(-ranges)
    nearest[pixels[order]] = ranges[order]
    return ranges < nearest[pixels] + 0.15
