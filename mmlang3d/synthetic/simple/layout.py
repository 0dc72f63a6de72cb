"""Furnish a room. The floor is centred on the origin, with walls along the axes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mmlang3d.geometry.boxes import box_of_points

from .furniture import CLUTTER, COLORS, FURNITURE, Kind
from .shapes import Patch, block, rectangle

_SHELL_SPACING = 0.14  # ScanNet's meshes are also coarse where they are flat
_CLEARANCE = 0.1
_PLACING_TRIES = 30


@dataclass(frozen=True, eq=False)
class Piece:
    """One labelled object. ``heading`` turns its front from +y; ``box`` is centre and size."""

    label: str
    color: str
    heading: float
    patches: list[Patch]
    box: np.ndarray


@dataclass(frozen=True, eq=False)
class Room:
    """A piece's object id is its index in ``pieces + shell``. ``litter`` is unlabelled."""

    half_size: np.ndarray
    pieces: list[Piece]
    shell: list[Piece]
    litter: list[Patch]


def generate_room(rng: np.random.Generator) -> Room:
    half_size = rng.uniform(2.0, 3.0, 2)
    picks = rng.choice(len(FURNITURE), rng.integers(5, 8), replace=False)
    kinds = [FURNITURE[index] for index in sorted(picks)]  # the catalogue puts large pieces first
    kinds += [kinds[rng.integers(len(kinds))], *[FURNITURE[-1]] * rng.integers(0, 3)]
    kinds += [CLUTTER[index] for index in rng.integers(len(CLUTTER), size=rng.integers(1, 4))]
    pieces: list[Piece] = []
    for kind in kinds:
        if piece := _place(kind, half_size, pieces, rng):
            pieces.append(piece)
    pieces = [pieces[index] for index in rng.permutation(len(pieces))]
    return Room(half_size, pieces, _shell(half_size, rng), _litter(pieces, rng))


def floor_gap(a: np.ndarray, b: np.ndarray) -> float:
    """The distance between the footprints of two boxes; 0 if they overlap."""
    return float(np.linalg.norm(np.maximum(np.abs(a[:2] - b[:2]) - (a[3:5] + b[3:5]) / 2, 0)))


def _piece(label: str, color: str, heading: float, patches: list[Patch]) -> Piece:
    vertices = np.concatenate([patch.grid.reshape(-1, 3) for patch in patches])
    return Piece(label, color, heading, patches, box_of_points(vertices))


def _place(
    kind: Kind, half_size: np.ndarray, placed: list[Piece], rng: np.random.Generator
) -> Piece | None:
    """A new piece clear of the others, or None if the room is too full."""
    width, depth, height = (rng.uniform(*span) for span in (kind.width, kind.depth, kind.height))
    for _ in range(_PLACING_TRIES):
        wall = rng.integers(4) if rng.random() < kind.at_wall else None
        heading = (
            rng.uniform(0, 2 * np.pi) if wall is None else wall * np.pi / 2 + rng.normal(0, 0.04)
        )
        cos, sin = abs(np.cos(heading)), abs(np.sin(heading))
        footprint = np.array([width * cos + depth * sin, width * sin + depth * cos])
        reach = half_size - footprint / 2 - 0.04
        center = rng.uniform(-reach, reach)
        if wall is not None:
            axis, side = ((1, -1), (0, 1), (1, 1), (0, -1))[wall]
            center[axis] = side * (reach[axis] - rng.uniform(0, 0.08))
        box = np.array([*center, 0, *footprint, 0])
        if all(floor_gap(box, other.box) > _CLEARANCE for other in placed):
            parts = kind.build(width / 2, depth / 2, height, rng)
            patches = [part.moved(heading, (*center, 0)) for part in parts]
            return _piece(kind.label, str(rng.choice(kind.colors)), heading, patches)
    return None


def _shell(half_size: np.ndarray, rng: np.random.Generator) -> list[Piece]:
    """The floor and the walls. One wall may have gone unscanned."""
    x, y = half_size
    corners = np.array([(-x, -y, 0), (x, -y, 0), (x, y, 0), (-x, y, 0)])
    floor = rectangle(corners[0], (2 * x, 0, 0), (0, 2 * y, 0), _SHELL_SPACING)
    shell = [_piece("floor", str(rng.choice(("brown", "gray"))), 0, [Patch(floor)])]
    paint, up = tuple(rng.integers(165, 225, 3)), (0, 0, rng.uniform(2.0, 2.4))
    unscanned = rng.integers(12)
    for index, start in enumerate(corners):
        if index != unscanned:
            wall = rectangle(start, up, corners[(index + 1) % 4] - start, _SHELL_SPACING)
            shell.append(_piece("wall", "white", 0, [Patch(wall, paint)]))
    return shell


def _litter(pieces: list[Piece], rng: np.random.Generator) -> list[Patch]:
    """Small things left on flat tops."""
    litter = []
    for piece in pieces:
        if piece.label in ("table", "desk", "cabinet"):
            for _ in range(rng.integers(3)):
                w, d, h = rng.uniform(0.04, 0.12, 3)
                spot = piece.box[:3] + piece.box[3:] * (*rng.uniform(-0.2, 0.2, 2), 0.5)
                parts = block((-w, w), (-d, d), (0, 2 * h), COLORS[rng.choice(list(COLORS))])
                litter += [part.moved(piece.heading, spot) for part in parts]
    return litter
