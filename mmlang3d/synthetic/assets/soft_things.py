"""Bags, clothes, towels and plants. ``seating`` says what a builder takes and gives."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from .solids import MAIN, MOTLEY, TRIM, Solid, cuboid, cushion, drum, lathe, lump, rod, sheet


def school_bag(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A backpack with a pocket and straps, which stands, slumps or lies on either side."""
    thickness = rng.uniform(0.07, 0.13)
    parts = [
        lump((-0.17, 0.17), (-thickness, thickness), (0, 0.48), rng),
        cushion((-0.13, 0.13), (0, thickness + 0.06), (0.03, rng.uniform(0.2, 0.36)), 0.6),
    ]
    for side in (-1, 1):
        bend = (side * rng.uniform(0.08, 0.22), -thickness - rng.uniform(0.02, 0.1), 0.25)
        parts.append(rod((side * 0.06, -thickness, 0.43), bend, 0.025, TRIM))
        parts.append(rod(bend, (side * 0.14, -thickness, 0.04), 0.02, TRIM))
    for part in parts:
        part.vertices[:, :2] *= 1 - 0.7 * part.vertices[:, 2:]
    tilt = rng.choice((-1, 1, 1)) * np.pi / 2 if h < 0.3 else rng.uniform(0, 0.9)
    return [part.tilted(tilt) for part in parts]


def shopping_bag(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Of paper, and open; or of plastic, and gathered at the top."""
    if rng.random() < 0.5:
        bag = lathe([(0.8, 0), (1, 0.3), (rng.uniform(0.7, 1.1), 1)], squareness=0.4)
        return [bag.crumpled(0.07, 1.2, rng), lump((-0.7, 0.7), (-0.7, 0.7), (0, 0.7), rng, MOTLEY)]
    bag = lathe([(0.7, 0), (1, 0.3), (0.9, 0.8), (0.5, 1.3), (0.2, 1.5), (0.4, 1.8)])
    return [bag.crumpled(0.13, 1.2, rng).leaned(rng.normal(0, 0.25), 0)]


def duffel_bag(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    body = cushion((-w, w), (-d, d), (0, 0.85 * h), rng.uniform(0.35, 0.7)).crumpled(0.02, 0.3, rng)
    top = (0, rng.normal(0, 0.5 * d), h)
    return [body, *(rod((side * 0.5 * w, 0, 0.7 * h), top, 0.015, TRIM) for side in (-1, 1))]


def suitcase(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """One that stands may have its handle out, and one that lies may be open."""
    if h > 2 * d:
        top = h * rng.choice((1, 1, 0.7))
        handle = [rod((x, -d, top), (x, -d, h), 0.015, TRIM) for x in (-0.09, 0.09)]
        return [
            cushion((-w, w), (-d, 0.8 * d), (0.04, top - 0.02), rng.uniform(0.15, 0.35)),
            cushion((-0.8 * w, 0.8 * w), (0, d), (0.1, top * rng.uniform(0.5, 0.9)), 0.35),
            cuboid((-0.1, 0.1), (-d, 0.04 - d), (h - 0.03, h), TRIM),
            *handle,
        ]
    body = cushion((-w, w), (-d, d), (0, 0.85 * h), rng.uniform(0.15, 0.35))
    if rng.random() < 0.3:
        return [body, lump((-w, 0.8 * w), (-0.8 * d, 0.8 * d), (0.3 * h, h), rng, MOTLEY)]
    return [body, cushion((-0.8 * w, 0.6 * w), (-0.8 * d, 0.8 * d), (0.5 * h, h), 0.3)]


def draped(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Cloth that is folded over a bar or the back of a chair."""
    x, along = np.meshgrid(np.linspace(-w, w, 9), np.linspace(-1, 1, 13))
    drop = np.abs(along) ** 1.5 * np.where(along < 0, rng.uniform(0.5, 1), 1)
    cloth = sheet(np.stack([x, d * np.tanh(5 * along), h * (1 - drop)], -1))
    return [cloth.crumpled(rng.uniform(0.003, 0.02), 0.25, rng)]


def on_a_hook(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Cloth that hangs in folds from one point, or from a hanger."""
    shoulder = rng.uniform(0.45, 1)
    profile = [(rng.uniform(0.6, 1), 0), (1, 0.3), (0.9, 0.6), (shoulder, 0.85), (0.15, 1), (0, 1)]
    cloth = lathe(profile)
    cloth.vertices[:, 2] *= 8  # so that the folds run downwards
    return [cloth.crumpled(0.16, 1.3, rng)]


def folded_stack(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    count = rng.integers(1, 5)
    layer = cushion((-w, w), (-d, d), (0, 1.2 * h / count), rng.uniform(0.3, 0.7))
    return [
        layer.moved((*rng.normal(0, 0.015, 2), h * level / count), rng.normal(0, 0.12))
        for level in range(count)
    ]


def plump_pillow(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Thick in the middle and thin at its seams. It leans as far as its height asks for."""
    u, v = np.meshgrid(np.linspace(-1, 1, 9), np.linspace(-1, 1, 9))
    bulge = rng.uniform(0.05, 0.1) * np.sqrt((1 - u**4) * (1 - v**4))
    length, tilt = np.hypot(d, h / 2), -np.arctan2(max(h - 0.15, 0), 2 * d - 0.1)
    sides = (sheet(np.stack([w * u, length * v, side * bulge], -1)) for side in (-1, 1))
    return [side.tilted(tilt) for side in sides]


def leafy_plant(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Leaves that arch out of a pot or a vase, or out of the top of a stem."""
    rim, pot = min(0.45, h * rng.uniform(0.2, 0.5)), min(0.22, w * rng.uniform(0.3, 0.7))
    crown = rng.choice((rim, rng.uniform(rim, 0.7 * h)))
    belly = pot * rng.uniform(0.85, 1.3)
    parts = [
        lathe([(0.7 * pot, 0), (belly, rim / 2), (pot, rim), (0, 0.9 * rim)], TRIM),
        drum((0.025, 0.02), (rim, crown + 0.05)),
    ]
    along, across = np.meshgrid(np.linspace(0, 1, 6), (-1, 1))
    width = rng.uniform(0.02, 0.08) * np.sin(np.pi * (0.1 + 0.85 * along))
    for _ in range(rng.integers(7, 26)):
        reach, rise, droop = rng.uniform((0.2 * w, 0.3, 0), (w, 1, 0.9))
        z = crown + (h - crown) * rise * (along - droop * along**3) / (1 - 0.6 * droop)
        leaf = sheet(np.stack([across * width, reach * along, z], -1), MAIN)
        parts.append(leaf.moved(0, rng.uniform(0, 2 * np.pi)))
    return parts


def bushy_plant(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Foliage so fine that a scan fuses it into a few knobbly masses."""
    rim, pot = h * rng.uniform(0.2, 0.45), w * rng.uniform(0.4, 0.8)
    parts = [drum((0.75 * pot, pot), (0, rim), TRIM), drum((0.025, 0.025), (0, 0.8 * h))]
    for _ in range(rng.integers(1, 5)):
        x, y, z = rng.uniform((-0.4 * w, -0.4 * d, rim), (0.4 * w, 0.4 * d, 0.7 * h))
        mass = lump((x - 0.6 * w, x + 0.6 * w), (y - 0.6 * d, y + 0.6 * d), (z, z + 0.35 * h), rng)
        parts.append(mass.crumpled(0.12 * w, 0.5 * w, rng))
    return parts


def scrap(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A warped island of wall, with an uneven outline."""
    angles = np.linspace(0, 2 * np.pi, rng.integers(6, 16))
    rim = rng.uniform(rng.uniform(0.4, 1), 1, len(angles))
    rim[-1] = rim[0]
    radii = np.linspace(0, 1, 5)[:, None] * rim
    grid = np.stack([w * radii * np.cos(angles), 0 * radii, h / 2 * radii * np.sin(angles)], -1)
    return [sheet(grid).crumpled(d / 2, rng.uniform(0.4, 1.2), rng).moved((0, 0, h / 2))]
