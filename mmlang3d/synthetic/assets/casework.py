"""Our own tables, cabinets and shelves. ``seating`` says what a builder takes and gives."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from .seating import legs
from .solids import MAIN, MOTLEY, TRIM, Solid, cuboid, cushion, drum, stretched


def table(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    under, style = h - rng.uniform(0.03, 0.1), rng.random()
    parts = [cuboid((-w, w), (-d, d), (under, h))]
    if w > 0.9 and rng.random() < 0.2:
        parts = [cushion((-w, w), (-d, d), (under, h), rng.uniform(0.3, 0.7))]
    if style < 0.55:
        inset = rng.uniform(0, 0.12)
        parts += legs(
            w - inset, d - inset, under, rng.uniform(0.03, 0.09), rng.choice((MAIN, TRIM))
        )
        if rng.random() < 0.5:
            parts.append(
                cuboid((inset - w, w - inset), (inset - d, d - inset), (under - 0.09, under))
            )
    elif style < 0.75:
        x, reach = w * rng.uniform(0.55, 0.97), d * rng.uniform(0.4, 1)
        parts += [cuboid((s * x, s * (x - 0.05)), (-reach, reach), (0, under)) for s in (-1, 1)]
    else:
        stem = rng.choice((0.05, rng.uniform(0.05, 0.5 * d)))
        for x in (-0.65 * w, 0.65 * w) if w > 0.55 else (0,):
            parts.append(drum((stem, stem), (0, under), TRIM).moved((x, 0, 0)))
            parts.append(cuboid((x - 0.05, x + 0.05), (-0.8 * d, 0.8 * d), (0, 0.05), TRIM))
    return parts


def round_table(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    parts, style = [drum((w, w), (h - rng.uniform(0.03, 0.07), h))], rng.random()
    if style < 0.35:
        return parts + legs(0.62 * w, 0.62 * w, h - 0.03, 0.05)
    if style < 0.5 and h < 0.65:
        return [*parts, drum((0.9 * w, 0.9 * w), (0, h - 0.03))]
    stem = rng.uniform(0.03, 0.1)
    return [
        *parts,
        drum((stem, stem), (0, h - 0.03), TRIM),
        drum((0.55 * w, stem), (0, 0.06), TRIM),
    ]


def low_table(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    if rng.random() < 0.15:
        return [cuboid((-w, w), (-d, d), (0.03, h))]
    parts = table(w, d, h, rng)
    if rng.random() < 0.35:
        parts.append(cuboid((0.04 - w, w - 0.04), (0.04 - d, d - 0.04), (0.12, 0.15)))
    return parts


def desk(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    under = h - rng.uniform(0.03, 0.06)
    parts = [cuboid((-w, w), (-d, d), (under, h))]
    for side in (-1, 1):
        style = rng.random()
        if style < 0.35:
            parts.append(
                cuboid(
                    (side * w, side * (w - 0.42)), (-d, d - 0.02), (rng.choice((0, 0.25)), under)
                )
            )
        if style < 0.7:
            parts.append(cuboid((side * w, side * (w - 0.04)), (-d, d), (0, under)))
        else:
            for y in (-d, d - 0.05):
                parts.append(cuboid((side * w, side * (w - 0.05)), (y, y + 0.05), (0, under), TRIM))
    if rng.random() < 0.5:
        parts.append(cuboid((-w, w), (-d, 0.03 - d), (rng.uniform(0, 0.4), under)))
    if rng.random() < 0.15:
        hutch = open_shelves(w, 0.14, rng.uniform(0.4, 0.8), rng)
        parts += [part.moved((0, 0.14 - d, h)) for part in hutch]
    return parts


def cabinet(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    return _carcass(w, d, h, rng.choice((1, 1, 2, 3)), rng)


def drawers(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    return _carcass(w, d, h, max(1, round(h / rng.uniform(0.18, 0.33))), rng)


def nightstand(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Drawers, or one drawer over an open shelf."""
    if rng.random() < 0.5:
        return drawers(w, d, h, rng)
    board = rng.uniform(0.08, 0.25)
    sides = [cuboid((s * w, s * (w - 0.04)), (-d, d), (0, h)) for s in (-1, 1)]
    return [
        cuboid((-w, w), (-d, d), (h - rng.uniform(0.05, 0.25), h)),
        cuboid((-w, w), (-d, d), (board * rng.choice((0, 0.8)), board)),
        *(sides if rng.random() < 0.5 else legs(w, d, h, 0.05, MAIN)),
    ]


def _carcass(w: float, d: float, h: float, row_count: int, rng: Generator) -> list[Solid]:
    """Rows of doors or drawers, on a plinth or none."""
    plinth = rng.choice((0, 0.1))
    parts = [cuboid((-w, w), (-d, d - 0.03), (plinth, h)), cuboid((-w, w), (-d, d - 0.09), (0, h))]
    columns = np.linspace(-w, w, max(1, round(w / rng.uniform(0.2, 0.35))) + 1)
    rows = np.linspace(plinth, h, row_count + 1)
    for left, right in pairwise(columns):
        for low, high in pairwise(rows):
            parts.append(
                cuboid((left + 0.01, right - 0.01), (d - 0.03, d - 0.01), (low + 0.01, high - 0.01))
            )
            x, z = (left + right) / 2, 0.3 * low + 0.7 * high
            parts.append(cuboid((x - 0.05, x + 0.05), (d - 0.01, d + 0.015), (z, z + 0.03), TRIM))
    return parts


def open_shelves(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    return _shelves(w, d, h, rng, rng.uniform(0, 0.6))


def bookshelf(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    return _shelves(w, d, h, rng, rng.uniform(0.6, 1))


def bare_shelves(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    return _shelves(w, d, h, rng, 0)


def shelf_levels(h: float) -> np.ndarray:
    """The heights of the boards' tops, in shelves that are ``h`` metres high."""
    return np.linspace(0.05, h, max(1, round(h / 0.36)) + 1)


def _shelves(w: float, d: float, h: float, rng: Generator, fullness: float) -> list[Solid]:
    parts = [cuboid((-w, w), (-d, 0.02 - d), (0, h))] if rng.random() < 0.8 else []
    uprights = np.linspace(-w, w - 0.03, max(1, round(w / 0.45)) + 1)
    parts += [cuboid((x, x + 0.03), (-d, d), (0, h)) for x in uprights]
    levels = shelf_levels(h)
    parts += [cuboid((-w, w), (-d, d), (z - 0.03, z)) for z in levels]
    for z in levels[:-1]:
        for x in np.arange(0.03 - w, w - 0.18, 0.18):
            if rng.random() < fullness:
                top = z + (levels[1] - levels[0]) * rng.uniform(0.4, 0.85)
                parts.append(cuboid((x, x + 0.18), (-d, d - rng.uniform(0, 0.1)), (z, top), MOTLEY))
    return parts


def refrigerator(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    seam, x = h * rng.uniform(0.35, 0.72), rng.choice((-0.85, 0, 0.85)) * w
    parts = [cuboid((-w, w), (-d, d - 0.08), (0, h))]
    for z in ((0.06, seam - 0.01), (seam + 0.01, h)):
        parts.append(cushion((-w, w), (d - 0.12, d - 0.03), z, 0.1))
    parts.append(
        cuboid((x - 0.02, x + 0.02), (d - 0.03, d + 0.02), (0.7 * seam, min(h, 1.25 * seam)), TRIM)
    )
    for _ in range(rng.choice((0, 0, 3, 6))):  # notes and magnets
        x, low = rng.uniform(-w, w - 0.15), rng.uniform(0.5, 0.85) * h
        parts.append(cuboid((x, x + 0.15), (d - 0.04, d - 0.02), (low, low + 0.18), MOTLEY))
    return parts


def stove(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    return [
        cuboid((-w, w), (-d, d - 0.04), (0, h)),
        cuboid((-w, w), (-d, 0.08 - d), (h, h + rng.uniform(0.03, 0.25))),
        cuboid((-0.8 * w, 0.8 * w), (d - 0.04, d - 0.03), (0.3, 0.65), TRIM),
        cuboid((-0.9 * w, 0.9 * w), (d - 0.04, d), (0.72, 0.76)),
        *(
            drum((0.1, 0.1), (h, h + 0.03), TRIM).moved((x * w, y * d, 0))
            for x in (-0.5, 0.5)
            for y in (-0.4, 0.4)
        ),
    ]


def appliance(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A box with a dark front panel, such as a microwave or a printer."""
    return [
        cushion((-w, w), (-d, d), (0, h), 0.1),
        cuboid((-0.85 * w, 0.5 * w), (d - 0.02, d + 0.005), (0.2 * h, 0.8 * h), TRIM),
    ]


def copier(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    parts = [cuboid((-0.7 * w, w), (-d, d), (0, 0.7 * h)), cuboid((0, w), (-d, 0.8 * d), (0, h))]
    parts.append(cuboid((-0.7 * w, w), (-d, d), (0.82 * h, 0.92 * h), TRIM))
    parts.append(cuboid((-w, 0), (-0.6 * d, 0.6 * d), (0.6 * h, 0.65 * h), TRIM))
    return stretched(parts, (2 * w, 2 * d, h))


def plain_box(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    return [cuboid((-w, w), (-d, d), (0, h))]
