"""The catalogue. A piece stands on z = 0, centred on the origin, with its back towards -y."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .shapes import Color, Patch, Span, block, drum

COLORS: dict[str, Color] = {
    "black": (35, 35, 38),
    "blue": (50, 85, 175),
    "brown": (125, 80, 45),
    "gray": (130, 130, 135),
    "green": (55, 135, 70),
    "red": (180, 45, 45),
    "white": (235, 235, 230),
    "yellow": (220, 195, 65),
}
_METAL, _LINEN = (90, 90, 95), (225, 220, 210)

Generator = np.random.Generator


def _legs(w: float, d: float, top: float, color: Color | None = None) -> list[Patch]:
    """``w`` and ``d``, here and below, are half the width and half the depth."""
    corners = [(x, y) for x in (-w, w - 0.04) for y in (-d, d - 0.04)]
    return [p for x, y in corners for p in block((x, x + 0.04), (y, y + 0.04), (0, top), color)]


def _bed(w: float, d: float, h: float, rng: Generator) -> list[Patch]:
    mattress = rng.uniform(0.42, 0.58)
    parts = block((-w, w), (-d + 0.06, d), (0.05, mattress))
    parts += block((-w, w), (-d, -d + 0.06), (0, h), COLORS["brown"])
    for x in (-w / 2, w / 2) if w > 0.65 else (0,):
        parts += block(
            (x - 0.28, x + 0.28), (-d + 0.1, -d + 0.5), (mattress, mattress + 0.12), _LINEN
        )
    return parts


def _sofa(w: float, d: float, h: float, rng: Generator) -> list[Patch]:
    arm = rng.uniform(0.12, 0.22)
    parts = block((-w + arm, w - arm), (-d + 0.22, d), (0.03, 0.43))
    parts += block((-w, w), (-d, -d + 0.22), (0.03, h))
    for side in (-1, 1):
        parts += block((side * w, side * (w - arm)), (-d + 0.22, d), (0.03, 0.62))
    return parts


def _chair(w: float, d: float, h: float, rng: Generator) -> list[Patch]:
    back = block((-w, w), (-d, -d + 0.05), (rng.uniform(0.46, 0.6), h))
    return block((-w, w), (-d, d), (0.41, 0.46)) + back + _legs(w, d, 0.41, _METAL)


def _table(w: float, d: float, h: float, rng: Generator) -> list[Patch]:
    if rng.random() < 0.3:
        return drum((d, d), (h - 0.04, h)) + drum((0.22, 0.05), (0, h - 0.04), lid=False)
    return block((-w, w), (-d, d), (h - 0.04, h)) + _legs(w - 0.04, d - 0.04, h - 0.04)


def _desk(w: float, d: float, h: float, rng: Generator) -> list[Patch]:
    side = rng.choice((-1, 1))
    drawers = block((side * w, side * (w - 0.42)), (-d, d), (0, h - 0.04))
    panel = block((-side * w, -side * (w - 0.04)), (-d, d), (0, h - 0.04))
    return block((-w, w), (-d, d), (h - 0.04, h)) + drawers + panel


def _bookshelf(w: float, d: float, h: float, rng: Generator) -> list[Patch]:
    parts = block((-w, w), (-d, -d + 0.02), (0, h))
    for side in (-1, 1):
        parts += block((side * w, side * (w - 0.03)), (-d, d), (0, h))
    levels = np.linspace(0.03, h, round(h / 0.38) + 1)
    for z in levels:
        parts += block((-w, w), (-d, d), (z - 0.03, z))
    for z in levels[:-1]:
        start, color = rng.uniform(-w + 0.03, 0), COLORS[rng.choice(list(COLORS))]
        parts += block((start, start + 0.7 * w), (-d + 0.04, d - 0.06), (z, z + 0.22), color)
    return parts


def _cabinet(w: float, d: float, h: float, rng: Generator) -> list[Patch]:
    parts = block((-w, w), (-d, d - 0.03), (0, h))
    for z in np.linspace(0, h, rng.integers(4, 6))[1:-1]:
        parts += block((-0.1, 0.1), (d - 0.03, d), (z, z + 0.03), _METAL)
    return parts


def _refrigerator(w: float, d: float, h: float, rng: Generator) -> list[Patch]:
    seam, x = h * rng.uniform(0.6, 0.7), rng.choice((-1, 1)) * (w - 0.08)
    parts = block((-w, w), (-d, d - 0.05), (0, h))
    for z in ((seam - 0.45, seam - 0.05), (seam + 0.05, seam + 0.35)):
        parts += block((x - 0.02, x + 0.02), (d - 0.05, d), z, _METAL)
    return parts


def _toilet(w: float, d: float, h: float, rng: Generator) -> list[Patch]:
    bowl = drum((0.6 * w, w), (0, rng.uniform(0.38, 0.44)), y=d - w)
    neck = block((-0.12, 0.12), (-d, d - w), (0, 0.36))
    return bowl + neck + block((-w, w), (-d, -d + 0.2), (0.36, h))


def _trash_can(w: float, d: float, h: float, rng: Generator) -> list[Patch]:
    return drum((0.8 * w, w), (0, h), lid=rng.random() < 0.5)


def _lamp(w: float, d: float, h: float, rng: Generator) -> list[Patch]:
    stand = drum((0.15, 0.15), (0, 0.03), 0, _METAL) + drum((0.02, 0.02), (0, h - 0.3), 0, _METAL)
    return stand + drum((w, 0.6 * w), (h - rng.uniform(0.3, 0.4), h), lid=False)


def _box(w: float, d: float, h: float, rng: Generator) -> list[Patch]:
    return block((-w, w), (-d, d), (0, h))


@dataclass(frozen=True)
class Kind:
    """Sizes are ranges in metres. ``at_wall`` is the chance of standing against a wall."""

    label: str
    nyu40id: int
    build: Callable[[float, float, float, Generator], list[Patch]]
    width: Span
    depth: Span
    height: Span
    at_wall: float
    colors: tuple[str, ...] = tuple(COLORS)


_WOOD = ("black", "brown", "gray", "white")
_ENAMEL = ("black", "gray", "red", "white")
FURNITURE = (
    Kind("bed", 4, _bed, (1.0, 1.7), (1.9, 2.15), (0.8, 1.1), 1.0),
    Kind("couch", 6, _sofa, (1.5, 2.2), (0.8, 0.95), (0.75, 0.95), 0.7),
    Kind("table", 7, _table, (0.9, 1.5), (0.7, 1.0), (0.55, 0.78), 0.0, _WOOD),
    Kind("desk", 14, _desk, (1.1, 1.6), (0.55, 0.75), (0.72, 0.78), 0.9, _WOOD),
    Kind("bookshelf", 10, _bookshelf, (0.7, 1.3), (0.3, 0.42), (1.3, 2.0), 1.0, _WOOD),
    Kind("cabinet", 3, _cabinet, (0.5, 1.2), (0.42, 0.6), (0.6, 1.2), 1.0),
    Kind("refrigerator", 24, _refrigerator, (0.6, 0.9), (0.62, 0.78), (1.5, 1.9), 1.0, _ENAMEL),
    Kind("toilet", 33, _toilet, (0.38, 0.46), (0.64, 0.76), (0.7, 0.85), 1.0, ("white",)),
    Kind("chair", 5, _chair, (0.44, 0.58), (0.44, 0.58), (0.8, 1.05), 0.1),
)
CLUTTER = (
    Kind("trash can", 39, _trash_can, (0.3, 0.42), (0.3, 0.42), (0.35, 0.6), 0.7),
    Kind("lamp", 35, _lamp, (0.36, 0.5), (0.36, 0.5), (1.3, 1.7), 0.8),
    Kind("box", 29, _box, (0.3, 0.55), (0.3, 0.45), (0.25, 0.45), 0.3),
)
NYU40_IDS = {"wall": 1, "floor": 2} | {kind.label: kind.nyu40id for kind in FURNITURE + CLUTTER}
