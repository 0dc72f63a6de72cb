"""Our own chairs, sofas and beds, each drawn at random.

Every builder here and in ``casework`` and ``fittings`` takes half the width ``w``, half the depth
``d`` and the height ``h``, in metres. Its solids stand on z = 0 about the origin, facing +y.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from .solids import MAIN, TRIM, Solid, cuboid, cushion, drum, lump, sheet


def legs(w: float, d: float, top: float, thickness: float, material: int = TRIM) -> list[Solid]:
    return [
        cuboid((x * w, x * (w - thickness)), (y * d, y * (d - thickness)), (0, top), material)
        for x in (-1, 1)
        for y in (-1, 1)
    ]


def chair(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    seat = rng.uniform(0.42, 0.5)
    parts = _seat_and_back(w, d, h, seat, rng) + legs(w, 0.85 * d, seat, rng.uniform(0.025, 0.06))
    has_runners = rng.random() < 0.25
    for side in (-1, 1):
        if has_runners:
            parts.append(cuboid((side * w, side * (w - 0.05)), (-d, d), (0, 0.07), TRIM))
        parts.append(
            cuboid((side * w, side * (w - 0.03)), (-0.85 * d, -0.7 * d), (seat, 0.9 * h), TRIM)
        )
    return parts + (_arms(w, d, seat, rng) if rng.random() < 0.5 else [])


def office_chair(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    seat = rng.uniform(0.44, 0.56)
    parts = _seat_and_back(0.8 * w, 0.9 * d, h, seat, rng)
    parts.append(drum((0.03, 0.05), (0.08, seat - 0.05), TRIM))
    parts.append(cuboid((-0.05, 0.05), (-0.85 * d, -0.7 * d), (seat - 0.1, seat + 0.25), TRIM))
    spoke = cuboid((0, w), (-0.035, 0.035), (0.02, 0.13), TRIM)
    start = rng.uniform(0, 2 * np.pi)
    parts += [spoke.moved(0, start + 0.4 * np.pi * n) for n in range(5)]
    return parts + (_arms(w, d, seat, rng) if rng.random() < 0.7 else [])


def _seat_and_back(w: float, d: float, h: float, seat: float, rng: Generator) -> list[Solid]:
    pad, roundness = rng.uniform(0.04, 0.12), rng.uniform(0.2, 0.6)
    width, bottom = w * rng.uniform(0.8, 1), seat + rng.choice((0, rng.uniform(0.05, 0.2)))
    back = cushion(
        (-width, width), (-0.8 * d, -0.8 * d + rng.uniform(0.05, 0.14)), (bottom, h), roundness
    )
    back.vertices[:, 1] += rng.uniform(0, 0.1) * (back.vertices[:, 0] / width) ** 2
    return [
        cushion((-w, w), (-0.8 * d, d), (seat - pad, seat), roundness),
        back.leaned(rng.uniform(0, 0.3), seat),
    ]


def _arms(w: float, d: float, seat: float, rng: Generator) -> list[Solid]:
    top, front, width = (
        seat + rng.uniform(0.17, 0.25),
        rng.uniform(0.3, 0.8) * d,
        rng.uniform(0.04, 0.08),
    )
    parts = []
    for side in (-1, 1):
        x = (side * w, side * (w - width))
        parts.append(cuboid(x, (-0.6 * d, front), (top - 0.04, top), TRIM))
        parts.append(cuboid(x, (front - 0.1, front - 0.06), (seat - 0.05, top), TRIM))
    return parts


def sofa(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A narrow one is an armchair."""
    seat, gap = rng.uniform(0.38, 0.5), rng.choice((0.02, rng.uniform(0.05, 0.25)))
    arm = rng.uniform(0.06, min(0.28, 0.5 * w)) if rng.random() < 0.85 else 0.0
    thickness, roundness = rng.uniform(0.12, 0.3), rng.uniform(0.1, 0.45)
    back = cushion((-w, w), (-d + 0.05, -d + 0.05 + thickness), (gap, h), roundness)
    parts = [back.leaned(rng.uniform(0, 0.2), seat), *legs(w - 0.03, d - 0.03, gap + 0.05, 0.05)]
    parts.append(cuboid((-w + 0.03, w - 0.03), (-d + 0.1, d - 0.04), (gap, seat - 0.1)))
    edges = np.linspace(-w + arm, w - arm, max(1, round(w / rng.uniform(0.3, 0.5))) + 1)
    has_back_cushions = rng.random() < 0.5
    for x in pairwise(edges):
        parts.append(cushion(x, (-d + thickness, d), (seat - 0.18, seat), roundness))
        if has_back_cushions:
            y = (-d + thickness - 0.05, -d + thickness + 0.17)
            parts.append(cushion(x, y, (seat, h + 0.04), 0.5).leaned(0.25, seat))
    top = min(h, seat + rng.uniform(0.1, 0.35))
    is_open = arm < 0.1 and rng.random() < 0.6
    for side in (-1, 1) if arm else ():
        x = (side * w, side * (w - arm))
        parts.append(cushion(x, (-d + 0.05, d), (top - 0.06 if is_open else gap, top), roundness))
        parts.append(cuboid(x, (d - 0.1, d - 0.04), (gap, top - 0.03)))
    return parts


def corner_sofa(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    depth, side = rng.uniform(0.42, 0.5), rng.choice((-1, 1))
    parts = [part.moved((0, depth - d, 0)) for part in sofa(w, depth, h, rng)]
    if rng.random() < 0.4:  # a chaise, without a back
        return [*parts, cushion((side * w, side * (w - 2 * depth)), (0, d), (0.03, 0.45), 0.2)]
    wing = sofa(d - depth / 2, depth, h, rng)
    return parts + [
        part.moved((side * (w - depth), depth / 2, 0), side * np.pi / 2) for part in wing
    ]


def stool(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    is_round, thickness = rng.random() < 0.65, rng.uniform(0.03, 0.06)
    seat = drum((w, w), (h - 0.07, h)) if is_round else cushion((-w, w), (-d, d), (h - 0.1, h))
    if rng.random() < 0.25:
        return [seat, drum((0.035, 0.035), (0, h - 0.05), TRIM), drum((w, 0.04), (0, 0.06), TRIM)]
    parts = legs(0.7 * w, 0.7 * w, h - 0.03, thickness)
    for z in np.arange(0.2, h - 0.15, rng.uniform(0.2, 0.5)):
        rung = cuboid((-0.7 * w, 0.7 * w), (0.7 * w - 0.03, 0.7 * w), (z, z + 0.035), TRIM)
        parts += [rung.moved(0, side * np.pi / 2) for side in range(4)]
    splay = rng.uniform(0, 0.6)
    for part in parts:
        part.vertices[:, :2] *= 1 + splay * (1 - part.vertices[:, 2:] / h)
    return [seat, *parts]


def ottoman(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    return [cushion((-w, w), (-d, d), (0, h), rng.uniform(0.2, 0.55))]


def bed(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """``h`` is the height of the mattress, which is covered by rumpled bedding."""
    frame = max(0.05, h - rng.uniform(0.25, 0.6))
    parts = [cushion((-w, w), (-d, d), (frame, h), 0.15), *legs(w, d, frame + 0.1, 0.07)]
    parts.append(_bedding(w + 0.02, d, h, rng))
    for end, chance, rise in ((-1, 0.75, (0.15, 0.75)), (1, 0.3, (-0.1, 0.3))):
        if h > 0.7 and w < 0.6 and rng.random() < 0.7:  # a student's bed, with ladders for ends
            ys, top = (end * d, end * (d + 0.05)), h + rng.uniform(0, 0.15)
            parts += [cuboid((s * w, s * (w - 0.06)), ys, (0, top), TRIM) for s in (-1, 1)]
            parts += [cuboid((-w, w), ys, (z - 0.09, z), TRIM) for z in np.arange(top, 0.2, -0.24)]
        elif rng.random() < chance:
            wider = w + rng.uniform(0, 0.08)
            parts.append(
                cuboid(
                    (-wider, wider),
                    (end * d, end * (d + 0.06)),
                    (0.2, h + rng.uniform(*rise)),
                    TRIM,
                )
            )
    for _ in range(rng.integers(3)):
        x, y = rng.uniform(-0.5, 0.5) * w, rng.uniform(-0.3, 0.6) * d
        parts.append(
            lump(
                (x - w / 2, x + w / 2),
                (y - 0.35, y + 0.35),
                (h - 0.1, h + rng.uniform(0.05, 0.2)),
                rng,
            )
        )
    return parts


def _bedding(w: float, d: float, h: float, rng: Generator) -> Solid:
    x, y = np.meshgrid(np.linspace(-w, w, 14), np.linspace(-0.6 * d, d + 0.02, 16))
    waves = np.sin(np.stack([x, y], -1) @ rng.normal(0, 7, (2, 4)) + rng.uniform(0, 6, 4))
    z = h + 0.03 + rng.uniform(0.003, 0.025) * waves.sum(-1)
    z[:, [0, -1]] = z[-1] = h * rng.uniform(0.1, 0.7)  # it hangs over three edges
    x[:, [1, -2]], y[-2] = 0.95 * x[:, [0, -1]], 0.97 * y[-1]
    return sheet(np.stack([x, y, z], -1), MAIN)


def pillow(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    return [cushion((-w, w), (-d, d), (0, h), rng.uniform(0.5, 0.8)).leaned(rng.uniform(0, 0.5), 0)]
