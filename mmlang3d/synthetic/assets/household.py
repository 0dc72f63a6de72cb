"""Our own small things and built-in parts. ``seating`` says what a builder takes and gives."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from .fittings import frame
from .seating import legs
from .solids import GLASS, MOTLEY, TRIM, Solid, cuboid, cushion, drum, lump, sheet, stretched


def cylinder(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    return [drum((w, w), (0, h))]


def vessel(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A cup, a bowl or a bucket."""
    return [drum((w * rng.uniform(0.6, 0.95), w), (0, h), lid=rng.random() < 0.2)]


def bottle(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    shoulder = rng.uniform(0.55, 0.85) * h
    return [drum((w, w), (0, shoulder)), drum((w, 0.3 * w), (shoulder, h), TRIM)]


def ball(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    return [cushion((-w, w), (-w, w), (0, 2 * w), 1)]


def books(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A row of them, standing."""
    edges = np.linspace(-w, w, max(2, round(w / rng.uniform(0.03, 0.07))) + 1)
    return [
        cuboid(x, (-d, d * rng.uniform(0.4, 1)), (0, h * rng.uniform(0.7, 1)), MOTLEY)
        for x in pairwise(edges)
    ]


def laptop(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    lid = cuboid((-w, w), (-0.5 * d, 0.015 - 0.5 * d), (0, h), TRIM)
    return [cuboid((-w, w), (-0.5 * d, d), (0, 0.025)), lid.leaned(rng.uniform(0.1, 0.45), 0)]


def telephone(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    body = cuboid((-w, w), (-d, d), (0, h))
    body.vertices[:, 2] *= np.where(body.vertices[:, 1] > 0, 0.35, 0.9)
    return [body, cushion((-w, -0.4 * w), (-d, d), (0.4 * h, h), 0.6)]


def coffee_maker(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    return [
        cushion((-w, w), (-d, 0), (0, h), 0.3),
        cushion((-w, w), (-d, d), (0.65 * h, h), 0.3),
        drum((0.8 * w, 0.6 * w), (0, 0.5 * h), TRIM).moved((0, 0.4 * d, 0)),
    ]


def shoes(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    parts = []
    for x in (-0.55 * w, 0.55 * w):
        shoe = [
            cushion((-0.05, 0.05), (-d, d), (0, 0.6 * h), 0.7),
            cushion((-0.05, 0.05), (-d, 0), (0, h), 0.6),
        ]
        place, heading = (x, rng.normal(0, 0.03), 0), rng.normal(0, 0.25)
        parts += [part.moved(place, heading) for part in shoe]
    return parts


def backpack(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    parts = [
        lump((-w, w), (-d, 0.5 * d), (0, h), rng),
        lump((-0.7 * w, 0.7 * w), (0, d), (0, 0.6 * h), rng),
    ]
    slope, taper = rng.uniform(0, 0.45), rng.uniform(0, 0.5)
    for part in parts:
        part.vertices[:, :2] *= 1 - taper * part.vertices[:, 2:] / h
    return stretched([part.leaned(slope, 0) for part in parts], (2 * w, 2 * d, h))


def garments(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Clothes that hang side by side."""
    parts = []
    for x in np.linspace(-w + 0.05, w - 0.05, max(2, round(w / 0.05))):
        hem, reach = h * rng.uniform(0, 0.4), d * rng.uniform(0.75, 1)
        parts.append(lump((x - 0.05, x + 0.05), (-reach, reach), (hem, h), rng, MOTLEY))
    return parts


def rumpled(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A blanket or a heap of clothes, lying."""
    u, v = np.meshgrid(np.linspace(-1, 1, 18), np.linspace(-1, 1, 18))
    plan = np.stack([w * u, d * v], -1)
    waves = np.sin(plan @ rng.normal(0, 9, (2, 6)) + rng.uniform(0, 6, 6))
    z = (0.6 + 0.13 * waves.sum(-1)).clip(0.1) * (1 - np.maximum(abs(u), abs(v)) ** 6)
    return [sheet(np.dstack([plan * (1 + 0.1 * waves[..., :2]), h * z]))]


def open_box(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A basket, a tray or a rack, with something in it."""
    parts = [cuboid((s * w, s * (w - 0.015)), (-d, d), (0, h)) for s in (-1, 1)]
    parts += [cuboid((-w, w), (s * d, s * (d - 0.015)), (0, h)) for s in (-1, 1)]
    top = h * rng.uniform(0.2, 1.15)
    return [*parts, lump((-0.9 * w, 0.9 * w), (-0.9 * d, 0.9 * d), (0, top), rng, MOTLEY)]


def roll(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A cylinder that lies along x."""
    upright = drum((1, 1), (0, 1))
    return stretched([Solid(upright.vertices[:, ::-1], upright.faces)], (2 * w, 2 * d, h))


def disc(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A cylinder that faces +y, as a clock does."""
    upright = drum((1, 1), (0, 1))
    return stretched([Solid(upright.vertices[:, [0, 2, 1]], upright.faces)], (2 * w, 2 * d, 2 * w))


def grab_bar(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    ends = [cuboid((s * w, s * (w - 0.04)), (-d, d), (0, h)) for s in (-1, 1)]
    return [*ends, cuboid((-w, w), (d - 0.04, d), (0, h))]


def dumbbell(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    weights = [cushion((s * w, s * 0.45 * w), (-d, d), (0, h), 0.5) for s in (-1, 1)]
    return [*weights, cuboid((-w, w), (-0.02, 0.02), (0.4 * h, 0.6 * h), TRIM)]


def plunger(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    return [drum((w, 0.4 * w), (0, 0.25 * h)), drum((0.018, 0.018), (0, h), TRIM)]


def fan(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    side = min(2 * w, 0.8 * h)
    head = cushion((-side / 2, side / 2), (-0.6 * d, 0.6 * d), (h - side, h), 0.8)
    return [head, drum((0.03, 0.03), (0, h - side / 2), TRIM), drum((d, d), (0, 0.04), TRIM)]


def hood(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    body = cuboid((-w, w), (-d, d), (0, h))
    body.vertices[:, 2] *= np.where(body.vertices[:, 1] > 0, rng.uniform(0.25, 1), 1)
    return [body]


def front_loader(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A dishwasher or a washing machine."""
    panel = cuboid((-w, w), (d - 0.03, d), (0.84 * h, h), TRIM)
    return [cuboid((-w, w), (-d, d - 0.03), (0.08, h)), panel]


def cart(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    trays = [cuboid((-w, w), (-d, d), (z - 0.05, z)) for z in np.linspace(0.2, 0.9 * h, 3)]
    return trays + legs(w, d, h, 0.03)


def stairs(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    steps = max(2, round(h / 0.18))
    return [
        cuboid((-w, w), (-d, d - 2 * d * n / steps), (0, h * (n + 1) / steps)) for n in range(steps)
    ]


def railing(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    posts = np.arange(-w, w, rng.uniform(0.12, 0.6))
    top = cuboid((-w, w), (-d, d), (h - 0.05, h))
    return [top, *(cuboid((x, x + 0.03), (-0.015, 0.015), (0, h), TRIM) for x in posts)]


def blinds(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    x, z = np.meshgrid((-w, w), np.linspace(0, h, int(h / 0.04) + 2))
    y = 0.3 * d * (-1) ** np.arange(len(z))[:, None] + 0 * x
    return [sheet(np.stack([x, y, z], -1)), cuboid((-w, w), (-d, d), (h - 0.06, h))]


def double_door(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Two leaves in a frame, which slide past each other or meet."""
    step = rng.choice((0, 0.045))
    leaves = [
        cuboid((side * 0.008, side * w), (side * step / 2 - 0.02, side * step / 2 + 0.02), (0, h))
        for side in (-1, 1)
    ]
    return [*frame(w, d, h, rng), *leaves]


def stall(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A partition that stands out from the wall, with a post at its end."""
    return [cuboid((-0.02, 0.02), (-d, d), (0.28, h)), cuboid((-w, w), (d - 0.04, d), (0.05, h))]


def shower(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    return [
        cuboid((-w, w), (-d, d), (0, 0.06)),
        cuboid((-w, w), (d - 0.08, d), (0, 0.14)),
        cuboid((-w, w), (-d, 0.03 - d), (0, h)),
        *(cuboid((s * w, s * (w - 0.04)), (-d, d), (0, h)) for s in (-1, 1)),
        cuboid((-w, w * rng.uniform(-1, 1)), (d - 0.02, d), (0.14, h), GLASS),
        drum((0.07, 0.03), (h - 0.15, h - 0.05), TRIM).moved((0, 0.15 - d, 0)),
    ]


def closet(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Open at the front, with a shelf near the top."""
    return [
        *(cuboid((s * w, s * (w - 0.04)), (-d, d), (0, h)) for s in (-1, 1)),
        cuboid((-w, w), (-d, 0.02 - d), (0, h)),
        cuboid((-w, w), (-d, d), (h - 0.04, h)),
        cuboid((-w, w), (-d, 0.5 * d), (0.82 * h, 0.82 * h + 0.03)),
    ]
