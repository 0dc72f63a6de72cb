"""Turn a room into what a scanner delivers: one noisy mesh with holes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mmlang3d.structures import NO_OBJECT
from mmlang3d.structures.cloud import Cloud

from .furniture import COLORS
from .layout import Room
from .shapes import triangles

_POSITION_NOISE = 0.004  # metres
_COLOR_NOISE = 7


@dataclass(frozen=True, eq=False)
class ScannedRoom:
    """``segments`` and ``object_ids`` are (N,), per vertex. A segment is one patch."""

    mesh: Cloud
    segments: np.ndarray
    object_ids: np.ndarray


def scan_room(room: Room, rng: np.random.Generator) -> ScannedRoom:
    owned = [(NO_OBJECT, patch, np.array(patch.color)) for patch in room.litter]
    for object_id, piece in enumerate(room.pieces + room.shell):
        tint = COLORS[piece.color] + rng.normal(0, 8, 3)
        owned += [(object_id, p, np.array(p.color) if p.color else tint) for p in piece.patches]
    owners, patches, tints = zip(*owned, strict=True)
    sizes = [patch.grid[..., 0].size for patch in patches]
    starts = np.cumsum([0, *sizes[:-1]])
    faces = np.concatenate(
        [triangles(*p.grid.shape[:2]) + start for p, start in zip(patches, starts, strict=True)]
    )
    points = np.concatenate([patch.grid.reshape(-1, 3) for patch in patches])
    segments = np.repeat(np.arange(len(patches)), sizes)
    object_ids = np.array(owners)[segments]

    faces = faces[_is_seen(room, points, faces, object_ids, rng)]
    used, faces = np.unique(faces, return_inverse=True)
    points = points[used] + rng.normal(0, _POSITION_NOISE, (len(used), 3))
    lighting = rng.uniform(0.85, 1.1) * rng.uniform(0.93, 1.07, (len(patches), 1))
    colors = (np.array(tints) * lighting)[segments[used]] + rng.normal(
        0, _COLOR_NOISE, points.shape
    )
    mesh = Cloud(points, colors.clip(0, 255).astype(np.uint8), triangles=faces.reshape(-1, 3))
    return ScannedRoom(mesh, segments[used], object_ids[used])


def _is_seen(
    room: Room,
    points: np.ndarray,
    faces: np.ndarray,
    object_ids: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """(F,): False for faces that look into a wall, lie hidden by furniture, or fall in a hole."""
    a, b, c = points[faces.T]
    normals = np.cross(b - a, c - a)
    centers = (a + b + c) / 3
    ahead = centers + 0.2 * normals / np.linalg.norm(normals, axis=1, keepdims=True)
    seen = (np.abs(ahead[:, :2]) < room.half_size).all(axis=1)
    shell = np.flatnonzero(object_ids[faces[:, 0]] >= len(room.pieces))
    for piece in room.pieces:
        if piece.label not in ("table", "chair", "desk", "lamp"):
            seen[shell] &= (np.abs(ahead[shell] - piece.box[:3]) > piece.box[3:] / 2).any(axis=1)
    for hole in centers[rng.integers(len(centers), size=rng.integers(4, 10))]:
        seen &= np.square(centers - hole).sum(axis=1) > rng.uniform(0.08, 0.22) ** 2
    return seen
