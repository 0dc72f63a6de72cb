"""Our own sanitary ware, wall fittings and loose things. ``seating`` says what a builder takes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from .solids import GLASS, MAIN, MOTLEY, TRIM, Solid, cuboid, cushion, drum, lump, sheet, stretched


def toilet(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    rim = rng.uniform(0.38, 0.46)
    bowl = stretched(
        [drum((0.55, 1), (0, 1), lid=rng.random() < 0.5)], (1.7 * w, 1.35 * d, rim - 0.15)
    )
    parts = [
        bowl[0].moved((0, 0.32 * d, 0.15)),
        cushion((-0.12, 0.12), (-d, 0.6 * d), (0, rim - 0.05)),
    ]
    if rng.random() < 0.75:
        return [*parts, cushion((-w, w), (-d, 0.22 - d), (rim - 0.05, h), 0.2)]
    return [*parts, drum((0.03, 0.03), (rim, h), TRIM).moved((0, 0.08 - d, 0))]


def basin(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A sink or a bathtub: a rim about a hollow, with a tap."""
    x, y = np.meshgrid(np.linspace(-1, 1, 15), np.linspace(-1, 1, 15))
    power = rng.uniform(2.5, 6)
    hollow = (4 * (0.88 - (np.abs(x) ** power + np.abs(y) ** power) ** (1 / power))).clip(0, 1)
    z = h * (1 - 0.85 * hollow)
    z[[0, -1]] = z[:, [0, -1]] = 0
    x, y = (values.clip(-6 / 7, 6 / 7) * 7 / 6 for values in (x, y))
    tap = cuboid((-0.03, 0.03), (-d, 0.12 - d), (h, h + rng.uniform(0.05, 0.18)), TRIM)
    return [sheet(np.stack([w * x, d * y, z], -1)), tap]


def curtain(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    x, z = np.meshgrid(np.linspace(-w, w, int(w / 0.015) + 2), np.linspace(0, h, 4))
    phase = np.cumsum(rng.uniform(0.3, 1.8, x.shape[1])) * rng.uniform(0.6, 1.2)
    y = d * np.sin(phase) * (1 - 0.5 * z / h) + rng.normal(0, 0.015, (4, 1))
    return [sheet(np.stack([x, y, z], -1))]


def door(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    x = rng.choice((-1, 1)) * (w - 0.1)
    return [
        cuboid((-w, w), (-0.02, 0.02), (0.01, h)),
        cuboid((x - 0.06, x + 0.06), (-0.07, 0.07), (0.97, 1.02), TRIM),
    ]


def frame(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Two jambs and a lintel."""
    bar = rng.uniform(0.04, 0.09)
    jambs = [cuboid((side * w, side * (w - bar)), (-d, d), (0, h)) for side in (-1, 1)]
    return [*jambs, cuboid((-w, w), (-d, d), (h - bar, h))]


def framed_door(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    inset = rng.uniform(-0.7, 0.5) * d
    return frame(w, d, h, rng) + [part.moved((0, inset, 0)) for part in door(w, d, h, rng)]


def window(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    parts = [*frame(w, d, h, rng), cuboid((-w, w), (-d, d + rng.uniform(0, 0.08)), (0, 0.04))]
    for x in np.linspace(-w, w, max(1, round(w / rng.uniform(0.3, 0.7))) + 1)[1:-1]:
        parts.append(cuboid((x - 0.04, x + 0.04), (-d, 0.06 - d), (0, h)))
    if rng.random() < 0.5:
        parts.append(cuboid((-w, w), (-d, 0.06 - d), (0.47 * h, 0.52 * h)))
    if rng.random() < 0.55:  # a blind
        parts.append(cuboid((-w, w), (0, 0.01), (rng.choice((0, rng.uniform(0, 0.7))) * h, h)))
    return [*parts, cuboid((-w, w), (-d, 0.01 - d), (0, h), GLASS)]


def picture(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    return _framed_panel(w, d, h, rng.uniform(0.01, 0.07), MOTLEY)


def mirror(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A scan often has only the lower part of its frame."""
    sides = [part for part in frame(w, d, h, rng) if rng.random() < 0.7]
    return [
        *sides,
        cuboid((-w, w), (-d, d), (0, 0.05)),
        cuboid((-w, w), (-d, 0), (0, h), GLASS),
    ]


def whiteboard(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    ledge = cuboid((-w, w), (0, rng.uniform(0.02, 0.1)), (0, 0.03), TRIM)
    return [*_framed_panel(w, d, h, 0.03, GLASS if rng.random() < 0.1 else MAIN), ledge]


def _framed_panel(w: float, d: float, h: float, border: float, material: int) -> list[Solid]:
    inner = cuboid((border - w, w - border), (0, d + 0.003), (border, h - border), material)
    return [cuboid((-w, w), (-d, d), (0, h), TRIM), inner]


def screen(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    foot, slope = rng.uniform(0.05, 0.14), rng.uniform(0, 0.15)
    panel = [part.moved((0, 0, foot)) for part in flat_screen(w, 0.03, h - foot, rng)]
    return [
        *(part.leaned(slope, foot) for part in panel),
        cuboid((-0.04, 0.04), (-0.07, -0.02), (0, 0.6 * h), TRIM),
        cuboid((-0.4 * w, 0.4 * w), (-d, d), (0, 0.02), TRIM),
    ]


def flat_screen(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A glossy one leaves little but its frame in a scan."""
    return _framed_panel(w, d, h, rng.uniform(0.03, 0.08), GLASS if rng.random() < 0.25 else MAIN)


def radiator(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    fins = [cuboid((x, x + 0.05), (-d, d), (0.08, h)) for x in np.arange(-w, w - 0.04, 0.08)]
    return [*fins, cuboid((-w, w), (-d, 0.7 * d), (0.08, h - 0.02))]


def lamp(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    shade, body = rng.uniform(0.16, 0.34), rng.uniform(0.02, 0.11 if h < 1 else 0.035)
    foot = drum((0.6 * w, 0.5 * w), (0, 0.04), TRIM)
    if h < 1 and rng.random() < 0.35:  # a reading lamp, whose arm leans over the desk
        arm = drum((0.025, 0.025), (0, h - 0.05), TRIM).leaned(-d / h, 0)
        head = cushion((-0.08, 0.08), (0.3 * d, 0.3 * d + 0.2), (h - 0.15, h), 0.8)
        return [part.moved((0, -d / 2, 0)) for part in (foot, arm, head)]
    return [
        foot,
        drum((body, body * rng.uniform(0.4, 1)), (0, h - shade), TRIM),
        drum((w, w * rng.uniform(0.25, 1.05)), (h - shade, h), lid=rng.random() < 0.3),
    ]


def lampshade(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A scanner misses the cord on which it hangs."""
    return [drum((w, w * rng.uniform(0.15, 0.9)), (0, h), lid=rng.random() < 0.3)]


def bin_(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Often with the rim of a bag, and with rubbish in it."""
    rubbish = lump((-0.8 * w, 0.8 * w), (-0.8 * d, 0.8 * d), (0, h * rng.uniform(0.2, 1.1)), rng)
    if rng.random() < 0.45:
        parts = [drum((0.8 * w, w), (0, h), lid=rng.random() < 0.2), rubbish]
        rim = drum((1.1 * w, w), (h - 0.1, h + 0.02), lid=False)
        return parts + [replace(rim, faces=rim.faces[(rim.faces % 3 > 0).all(1)])] * rng.integers(2)
    sides = [cuboid((s * w, s * (w - 0.03)), (-d, d), (0, h)) for s in (-1, 1)]
    sides += [cuboid((-w, w), (s * d, s * (d - 0.03)), (0, h)) for s in (-1, 1)]
    taper = rng.uniform(0, 0.25)
    for side in sides:
        side.vertices[side.vertices[:, 2] == 0, :2] *= 1 - taper
    lid = cushion((-w, w), (-d, d), (h - 0.08, h + 0.05), 0.4)
    return [*sides, lid if rng.random() < 0.25 else rubbish]


def carton(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Shut, or open with its flaps up."""
    if rng.random() < 0.6:
        return [cuboid((-w, w), (-d, d), (0, h))]
    sides = [
        cuboid((s * w, s * (w - 0.02)), (-d, d), (0, h * rng.uniform(0.7, 1))) for s in (-1, 1)
    ]
    sides += [
        cuboid((-w, w), (s * d, s * (d - 0.02)), (0, h * rng.uniform(0.7, 1))) for s in (-1, 1)
    ]
    return [*sides, lump((-w, w), (-d, d), (0, h * rng.uniform(0.3, 0.9)), rng, MOTLEY)]


def plant(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    pot, leaf, rim = rng.uniform(0.35, 0.75), rng.uniform(0.2, 0.5), h * rng.uniform(0.25, 0.5)
    parts = [drum((0.75 * pot * w, pot * w), (0, rim), TRIM), drum((0.03, 0.02), (0, 0.7 * h))]
    for _ in range(rng.integers(4, 28)):
        x, y, z = rng.uniform((-w, -d, rim), (w, d, h)) * (0.8, 0.8, 0.85)
        across, up = leaf * w, (z, z + 0.45 * leaf * h)
        parts.append(lump((x - across, x + across), (y - across, y + across), up, rng))
    return parts


def heap(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    return [lump((-w, w), (-d, d), (0, h), rng)]


def soft_box(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    return [cushion((-w, w), (-d, d), (0, h), 0.3)]


def jumble(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A few boxes, drums and heaps that are nothing in particular."""
    parts = []
    for _ in range(rng.integers(1, 5)):
        x, y, z = rng.uniform(0.25, 1, 3)
        material = rng.choice((MAIN, TRIM, MOTLEY))
        shapes = (
            cuboid((-x, x), (-y, y), (0, z), material),
            drum((x, y), (0, z), material),
            lump((-x, x), (-y, y), (0, z), rng, material),
        )
        place = (*rng.uniform(-0.7, 0.7, 2), rng.choice((0, rng.uniform(0, 0.6))))
        parts.append(shapes[rng.integers(3)].moved(place, rng.uniform(0, 3)))
    return stretched(parts, (2 * w, 2 * d, h))
