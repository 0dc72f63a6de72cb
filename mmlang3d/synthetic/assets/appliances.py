"""Machines of kitchens, offices and washrooms. ``seating`` says what a builder takes and gives."""

from __future__ import annotations

from numpy.random import Generator

from .solids import MAIN, TRIM, Solid, cuboid, cushion, drum, lathe, lump, rod


def microwave(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """On feet. A scan often sees through its window, and so has a hollow there."""
    feet, front, split = rng.uniform(0.01, 0.03), d - rng.uniform(0.01, 0.12), 0.5 * w
    return [
        cuboid((-w, w), (-d, front), (feet, h)),
        cuboid((split, w), (-d, d), (feet, h), TRIM),
        cuboid((-w, -0.85 * w), (-d, d), (feet, h)),
        *(cuboid((-w, w), (-d, d), z) for z in ((feet, 0.22 * h), (0.82 * h, h))),
    ]


def pod_brewer(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A rounded head over a drip tray, and a tank at one side."""
    roundness, tank = rng.uniform(0.3, 0.7), h * rng.uniform(0.6, 0.9)
    return [
        cushion((-0.6 * w, w), (-d, 0.2 * d), (0, 0.95 * h), roundness),
        cushion((-0.5 * w, 0.9 * w), (-d, d), (rng.uniform(0.5, 0.65) * h, h), roundness),
        cushion((-0.5 * w, 0.9 * w), (0, d), (0, 0.15 * h), 0.4, TRIM),
        cushion((-w, -0.4 * w), (-d, 0.3 * d), (0, tank), roundness, TRIM),
    ]


def filter_brewer(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A round filter over a jug, on a stand with a slim back."""
    jug = lathe([(0.6 * w, 0.1 * h), (0.85 * w, 0.3 * h), (0.5 * w, 0.55 * h)], TRIM)
    return [
        cushion((-w, w), (-d, d), (0, 0.12 * h), 0.4),
        cuboid((-0.8 * w, 0.8 * w), (-d, -d * rng.uniform(0.2, 0.6)), (0, h)),
        drum((0.7 * w, w), (0.62 * h, h)).moved((0, d - w, 0)),
        *[jug.moved((0, d - w, 0))] * (rng.random() < 0.7),
    ]


def dispenser(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A case whose front slopes in below. A sheet may hang out of it."""
    case = cuboid((-w, w), (-d, d), (0.1 * h, h))
    is_low_front = (case.vertices[:, 1] > 0) & (case.vertices[:, 2] < h)
    case.vertices[is_low_front, 1] -= d * rng.choice((0, rng.uniform(0.3, 1.2)))
    paper = cuboid((-0.7 * w, 0.7 * w), (-0.1 * d, 0), (0, 0.2 * h), TRIM)
    return [case, *[paper] * rng.integers(2)]


def desk_phone(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """It leans on a stand, with its handset at one side and a coil of cord beyond."""
    body = cushion((-0.75 * w, w), (-d, d), (0, 0.05), 0.3)
    handset = cushion((-0.75 * w, -0.2 * w), (-d, d), (0.03, 0.09), 0.6)
    angle = -rng.uniform(0.2, 0.8)
    stand = cuboid((-0.5 * w, 0.8 * w), (-0.7 * d, 0), (-0.6 * d, 0), TRIM)
    cord = lump((-w, -0.6 * w), (0, d), (-0.6 * d, 0.03 - 0.6 * d), rng, TRIM)
    return [body.tilted(angle), handset.tilted(angle), stand, cord]


def top_loader(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A washing machine or a dryer, with its controls raised at the back."""
    top = h - rng.uniform(0.1, 0.17)
    controls = cushion((-w, w), (-d, 0.14 - d), (top - 0.05, h), 0.25, TRIM)
    return [cushion((-w, w), (-d, d), (0, top), 0.08), controls]


def upright_tool(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A vacuum cleaner, a broom or a stand: a foot, a pole and something on it."""
    lean, (low, high) = rng.uniform(0, d), sorted(h * rng.uniform(0.1, 1, 2))
    body = cushion((-0.6 * w, 0.6 * w), (-0.6 * d, 0.4 * d), (low, high + 0.05), 0.5, MAIN)
    foot = cushion((-w, w), (-d, d), (0, rng.uniform(0.04, 0.2)), 0.4, TRIM)
    return [foot, rod((0, 0, 0), (0, -lean, h), 0.02, TRIM), body.leaned(lean / h, 0)]
