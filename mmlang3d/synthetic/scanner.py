"""See a furnished room as a hand-held depth camera does. Shapes: N points, F triangles."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.random import Generator

from mmlang3d.geometry.rays import cast_rays
from mmlang3d.structures import NO_OBJECT

from .assets.catalog import KINDS
from .assets.kinds import COLORS
from .assets.solids import GLASS, MAIN, MOTLEY, TRIM, Solid, cuboid
from .layouts.room import FurnishedRoom, Wall

_POINT_SPACING = 0.031  # metres
SIMPLE_SPACING = 0.07
_RAYS_PER_VIEW, _SIMPLE_RAYS_PER_VIEW = 4200, 1400
_FEWEST_HITS = 1.15  # on average, for each point of a patch
_HALF_FIELD = np.array([0.58, 0.45])  # tangents, across and up
_RANGE = (0.35, 4.5)  # metres
_FLOOR_COLORS = ("gray", "gray", "beige", "tan", "brown", "dark brown", "white", "blue")
_WALL_COLORS = (*["white"] * 6, *["beige"] * 3, "gray", "tan", "yellow", "blue", "green")
_FLOOR, _SHELL = -2, -3  # as owners of a triangle, where an item has its index
# How often a scan loses all of an object that is lower than this share of its height.
_LOST_LEGS = {
    "chair": (0.33, 0.65),
    "office chair": (0.3, 0.6),
    "table": (0.25, 0.8),
    "desk": (0.2, 0.8),
    "stool": (0.2, 0.7),
    "lamp": (0.3, 0.85),
}


@dataclass(frozen=True, eq=False)
class SeenPoints:
    """``points`` and ``normals`` (N, 3), uint8 ``colors`` (N, 3), and for each point its
    ``material`` and the index of its item, or ``NO_OBJECT``, as ``owners``."""

    points: np.ndarray
    normals: np.ndarray
    colors: np.ndarray
    materials: np.ndarray
    owners: np.ndarray


@dataclass(frozen=True, eq=False)
class _Triangles:
    vertices: np.ndarray
    faces: np.ndarray
    owners: np.ndarray  # (F,)
    materials: np.ndarray  # (F,)
    colors: np.ndarray  # (F, 3)


def scan_room(room: FurnishedRoom, rng: Generator) -> SeenPoints:
    """A simple room is seen more coarsely, up to door height, and without any flaw but noise."""
    mesh = _triangles(room, rng)
    origins, directions = _rays(room, rng)
    faces, distances, _ = cast_rays(mesh.vertices, mesh.faces, origins, directions)
    in_range = (faces >= 0) & (distances > _RANGE[0]) & (distances < _RANGE[1])
    rows = np.flatnonzero(in_range)
    points = origins[rows] + distances[rows, None] * directions[rows]
    _, first, hits = np.unique(
        _cells(points, SIMPLE_SPACING if room.is_simple else _POINT_SPACING),
        return_index=True,
        return_counts=True,
    )
    # Where few rays fell, a scanner would have left a gap, and not a sprinkling of points.
    patch = np.unique(_cells(points[first], 0.25), return_inverse=True)[1]
    first = first[(np.bincount(patch, hits) / np.bincount(patch))[patch] > _FEWEST_HITS]
    rows, points = rows[first], points[first]
    faces = faces[rows]

    a, b, c = mesh.vertices[mesh.faces[faces].T]
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
    facing = -(normals * directions[rows]).sum(1)
    normals *= np.sign(facing)[:, None]

    owners, materials = mesh.owners[faces], mesh.materials[faces]
    is_lost = (
        points[:, 2] > 2.3 if room.is_simple else _is_lost(room, points, owners, materials, rng)
    )
    kept = (np.abs(facing) > 0.1) & ~is_lost
    points, normals, faces = points[kept], normals[kept], faces[kept]
    colors = _lit(mesh.colors[faces], points, normals, materials[kept], rng)
    if room.is_simple:
        points = points + rng.normal(0, 0.003, points.shape)
    else:
        points = _distorted(points, normals, rng)
        points = _roughened(room, points, owners[kept], materials[kept], rng)
    return SeenPoints(points, normals, colors, materials[kept], owners[kept].clip(NO_OBJECT))


def _cells(points: np.ndarray, side: float) -> np.ndarray:
    return np.floor(points / side).astype(np.int64) @ (1, 2**12, 2**24)


def _triangles(room: FurnishedRoom, rng: Generator) -> _Triangles:
    def tint(name: str) -> np.ndarray:
        return np.array(COLORS[name]) * rng.uniform(0.88, 1.12) + rng.normal(0, 5, 3)

    paint, low_high = tint(rng.choice(_WALL_COLORS)), np.reshape(room.outline.bounds, (2, 2))
    x, y = (low_high + np.array([[-1.5], [1.5]])).T  # the floor goes on beyond open doors
    owned = [(_FLOOR, cuboid(x, y, (-0.1, 0)), tint(rng.choice(_FLOOR_COLORS)))]
    owned.append((_SHELL, cuboid(x, y, (room.height, room.height + 0.1)), tint("white")))
    for wall in room.walls:
        color = paint if rng.random() < 0.9 else tint(rng.choice(_WALL_COLORS))
        owned += [(_SHELL, solid, color) for solid in _wall_solids(wall, room.height)]
    for index, item in enumerate(room.items):
        main = paint if item.kind == "wall" else tint(item.color)
        colors = {
            MAIN: main,
            TRIM: main if item.trim_color == item.color else tint(item.trim_color),
        }
        for solid in item.solids:
            color = colors.get(
                solid.material,
                tint(rng.choice(list(COLORS))) if solid.material == MOTLEY else paint,
            )
            owned.append((index, solid.moved(item.place, item.heading), color))
    owners, solids, colors = zip(*owned, strict=True)
    counts = [len(solid.faces) for solid in solids]
    starts = np.cumsum([0, *(len(solid.vertices) for solid in solids)])
    return _Triangles(
        np.concatenate([solid.vertices for solid in solids]),
        np.concatenate([solid.faces + start for solid, start in zip(solids, starts, strict=False)]),
        np.repeat(owners, counts),
        np.repeat([solid.material for solid in solids], counts),
        np.repeat(colors, counts, axis=0),
    )


def _wall_solids(wall: Wall, height: float) -> list[Solid]:
    panels, done = [], 0.0
    for (left, right), (sill, top) in sorted(wall.openings):
        panels += [
            ((done, left), (0, height)),
            ((left, right), (0, sill)),
            ((left, right), (top, height)),
        ]
        done = right
    panels.append(((done, wall.length), (0, height)))
    return [cuboid(x, (-0.01, 0), z).moved((*wall.start, 0), wall.heading) for x, z in panels]


def _rays(room: FurnishedRoom, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Origins and unit directions. The camera mostly looks at furniture, from where one can
    stand."""
    count = int((22 + 1.8 * room.outline.area) * rng.uniform(0.8, 1.4))
    low, high = np.reshape(room.outline.bounds, (2, 2))
    spots = rng.uniform(low, high, (600, 2))
    floor = room.free_floor()
    shapely.prepare(floor)
    free = shapely.contains_xy(floor, *spots.T)
    spots = spots[free if free.sum() > 5 else shapely.contains_xy(room.outline, *spots.T)]
    if rng.random() < 0.2:  # whoever scans keeps to a part of the room
        spots = spots[np.argsort(np.linalg.norm(spots - spots[0], axis=1))[: len(spots) // 3 + 1]]
    eyes = np.column_stack([rng.choice(spots, count), rng.uniform(1.15, 1.75, count)])
    eyes[rng.random(count) < 0.15, 2] -= 0.8  # now and then it stoops to see under things

    highest = rng.choice((1.0, 1.6, 2.2, room.height + 1))  # only some scans take in the ceiling
    targets = rng.uniform((*low - 0.5, 0), (*high + 0.5, highest), (count, 3))
    things = [item for item in room.items if item.size.max() > 0.35 and KINDS[item.kind].label]
    if things:
        aimed = rng.random(count) < 0.6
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


def _waves(points: np.ndarray, wavelength: float, rng: Generator, channels: int = 1) -> np.ndarray:
    """(N, channels) smooth noise with unit variance."""
    frequencies = rng.normal(0, 2 * np.pi / wavelength / np.sqrt(3), (3, 8))
    phases = (points @ frequencies + rng.uniform(0, 2 * np.pi, 8)).astype(np.float32)
    return np.sin(phases) @ rng.choice((-0.5, 0.5), (8, channels)).astype(np.float32)


def _is_lost(
    room: FurnishedRoom,
    points: np.ndarray,
    owners: np.ndarray,
    materials: np.ndarray,
    rng: Generator,
) -> np.ndarray:
    """(N,): True in holes, on glass, on lost legs and on much of what is black or glossy."""
    patches, specks = _waves(points, 1.6, rng)[:, 0], _waves(points, 0.5, rng)[:, 0]
    lost = (patches > rng.uniform(1.7, 3)) | (specks > rng.uniform(1.9, 3))
    lost |= (materials == GLASS) & (patches + specks > rng.uniform(-3, 1))
    low, high = np.reshape(room.outline.bounds, (2, 2))
    beyond = np.maximum(low - points[:, :2], points[:, :2] - high).max(1)
    lost |= (owners < 0) & (beyond > 0.05) & (beyond > rng.uniform(-0.5, 1) + 0.3 * patches)
    if rng.random() < 0.2:  # it is part of a larger hall, and lacks some walls
        along = (points[:, :2] - (low + high) / 2) @ rng.normal(size=2)
        lost |= (owners == _SHELL) & (along > np.quantile(along, rng.uniform(0, 0.7)))
    if rng.random() < 0.35:  # the scan ends at a ragged height
        lost |= points[:, 2] + 0.25 * patches > rng.uniform(1.5, 2.5)
    floors = np.full(len(room.items) + 3, -np.inf)  # the last three are for negative owners
    thresholds = np.full(len(floors), np.inf)
    for index, item in enumerate(room.items):
        chance, share = _LOST_LEGS.get(KINDS[item.kind].label, (0, 0))
        if rng.random() < chance:
            floors[index] = item.place[2] + item.height * share * rng.uniform(0.4, 1)
        if rng.random() < (0.4 if item.color in ("black", "silver") else 0.08):
            thresholds[index] = rng.uniform(0.3, 2)
    return (
        lost
        | (points[:, 2] + 0.04 * specks < floors[owners])
        | (specks + patches / 2 > thresholds[owners])
    )


def _lit(
    albedo: np.ndarray,
    points: np.ndarray,
    normals: np.ndarray,
    materials: np.ndarray,
    rng: Generator,
) -> np.ndarray:
    """(N, 3) uint8, under uneven and tinted light, with the grain of real surfaces."""
    light = rng.uniform(0.7, 1.1) * np.exp(rng.uniform(0.04, 0.2) * _waves(points, 2.5, rng))
    light *= 1 + rng.uniform(0, 0.2) * (normals[:, 2:] - 0.3)
    # Shadows gather low down.
    light *= 1 - rng.uniform(0, 0.35) * np.exp(-2 * points[:, 2:].clip(0))
    grain = np.exp(rng.uniform(0.02, 0.1) * _waves(points, 0.3, rng))
    pattern = 35 * _waves(points, 0.35, rng, 3) * (materials == MOTLEY)[:, None]
    warmth = 1 + rng.normal(0.04, 0.06) * np.array([1, 0, -1.5])
    colors = (albedo + pattern) * light * grain * warmth + rng.normal(0, 4, points.shape)
    return colors.clip(0, 255).astype(np.uint8)


def _distorted(points: np.ndarray, normals: np.ndarray, rng: Generator) -> np.ndarray:
    """Fusing depth images fattens surfaces and ripples them, and the camera's track drifts."""
    swell = rng.uniform(0.004, 0.027) + rng.uniform(0.002, 0.009) * _waves(points, 0.35, rng)
    swell += rng.normal(0, rng.uniform(0.001, 0.005), swell.shape)
    drift = rng.uniform(0.003, 0.022) * _waves(points, 4, rng, 3)
    return points + swell * normals + drift + rng.uniform(0, 0.008) * _waves(points, 1, rng, 3)


def _roughened(
    room: FurnishedRoom,
    points: np.ndarray,
    owners: np.ndarray,
    materials: np.ndarray,
    rng: Generator,
) -> np.ndarray:
    """Real things have more detail than our shapes, and depth goes astray on glass."""
    most = [0.005 if item.depth < 0.25 < item.height else 0.017 for item in room.items]
    amounts = np.append(rng.uniform(0, most), np.zeros(3))[owners]
    amounts += rng.uniform(0, 0.05) * (materials == GLASS)
    return points + amounts[:, None] * _waves(points, rng.uniform(0.18, 0.35), rng, 3)
