"""The furniture of offices, halls and dormitories. ``seating`` says what a builder takes."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from . import casework, seating
from .solids import MAIN, MOTLEY, TRIM, Solid, cuboid, cushion, drum, lathe, lump, rod, sheet


def shell_chair(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """One moulded shell, on splayed legs or on a sled."""
    seat, curl, taper = rng.uniform((0.43, 0.01, 0), (0.5, 0.1, 0.3))
    side_view = [
        (d, seat - 0.03),
        (0.7 * d, seat),
        (-0.4 * d, seat - 0.02),
        (-0.7 * d, seat + 0.08),
    ]
    side_view += [(-0.85 * d, (seat + h) / 2 + 0.05), (-d, h)]
    y, z = np.array(side_view).T[..., None]
    u, up = np.linspace(-1, 1, 7), np.array([0, 0, 0, 0.5, 1, 1])[:, None]
    grid = [0.9 * w * u * (1 - taper * up), y + curl * up * u**2, z + curl * (0.6 - up) * u**2]
    parts, has_sled = [sheet(np.stack(grid, -1))], rng.random() < 0.35
    for x in (-w, w):
        for end in (-0.9 * d, 0.9 * d):
            parts.append(rod((0.7 * x, 0.6 * end, seat - 0.03), (x, end, 0), 0.015, TRIM))
        parts += [rod((x, -d, 0.02), (x, d, 0.02), 0.015, TRIM)] * has_sled
    return parts


def tub_chair(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Its back curves round into its arms."""
    seat, gap, thickness = rng.uniform(0.4, 0.48), rng.choice((0.02, 0.2, 0.33)), 0.25 * w
    angles, squareness = np.linspace(-1.95, 1.95, 15), rng.uniform(0.4, 1)
    x, y = (np.sign(v) * np.abs(v) ** squareness for v in (np.sin(angles), -np.cos(angles)))
    y[[0, -1]] = 0.95
    top = h - rng.uniform(0, h - seat - 0.12) * (angles / 1.95) ** 2
    rings = [(0.02, gap), (0, top - 0.03), (thickness / 2, top), (thickness, top - 0.03)]
    rings.append((thickness + 0.02, seat - 0.05))
    grid = [np.stack([(w - inset) * x, (d - inset) * y, z + 0 * x], -1) for inset, z in rings]
    return [
        sheet(np.array(grid)),
        cushion((-0.85 * w, 0.85 * w), (-0.8 * d, d), (gap, seat), 0.3),
        *seating.legs(0.75 * w, 0.75 * d, gap + 0.05, 0.05),
    ]


def framed_seat(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A chair or a sofa of cushions in a wooden frame, as waiting rooms have."""
    seat, arm, bar, pad = rng.uniform((0.42, 0.58, 0.04, 0.08), (0.48, 0.68, 0.08, 0.2))
    back = cushion((bar - w, w - bar), (0.08 - d, 0.08 - d + pad), (seat, h), 0.25)
    parts = [back.leaned(0.2, seat), *seating.legs(w, d, arm, bar)]
    parts.append(cushion((bar - w, w - bar), (0.08 - d, d), (seat - pad - 0.04, seat), 0.25))
    lower = rng.choice((0, 0.25, arm - 0.04))
    panel = rng.choice((0.06, arm - lower))
    for side in (-1, 1):
        x = (side * w, side * (w - bar))
        parts.append(cuboid(x, (-d, d), (arm - 0.04, arm), TRIM))
        parts.append(cuboid(x, (-d, d), (lower, lower + panel), TRIM))
    return parts


def block_seat(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A lounge seat without arms."""
    seat, gap, back = rng.uniform(0.4, 0.47), rng.choice((0.02, 0.12)), rng.uniform(0.16, 0.3)
    return [
        cushion((-w, w), (-d, d), (gap, seat), 0.15),
        cushion((-w, w), (-d, back - d), (gap, h), 0.2).leaned(rng.uniform(0, 0.15), 0),
        *seating.legs(w - 0.04, d - 0.04, gap + 0.03, 0.05),
    ]


def trestle_desk(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A thin top on two posts with long feet."""
    x, y = w - rng.uniform(0.05, 0.25), rng.choice((0, -0.5 * d))
    parts = [cuboid((-w, w), (-d, d), (h - 0.035, h))]
    for side in (-x, x):
        parts.append(cuboid((side - 0.03, side + 0.03), (y - 0.04, y + 0.04), (0, h - 0.03), TRIM))
        parts.append(cuboid((side - 0.03, side + 0.03), (-0.9 * d, 0.9 * d), (0, 0.05), TRIM))
    panel = cuboid((-x, x), (y - 0.05, y - 0.03), (rng.uniform(0.3, 0.6), h - 0.04), TRIM)
    return parts + [panel] * rng.integers(2)


def pedestal_desk(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """With drawers on one side, and a shallow one over the knees."""
    half = rng.uniform(0.18, 0.24)
    drawers = casework.drawers(half, d - 0.02, h - 0.04, rng)
    return [
        cuboid((-w, w), (-d, d), (h - 0.04, h)),
        cuboid((-w, w), (-d, d - 0.03), (h - rng.uniform(0.05, 0.16), h - 0.03)),
        cuboid((-w, 0.04 - w), (-d, d), (0, h)),
        *(part.moved((w - half, 0, 0)) for part in drawers),
    ]


def corner_desk(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    half = rng.uniform(0.28, 0.38)
    main = (casework.desk, trestle_desk)[rng.integers(2)](w, half, h, rng)
    wing = (casework.table, pedestal_desk)[rng.integers(2)](d - half + 0.02, half, h, rng)
    return [part.moved((0, half - d, 0)) for part in main] + [
        part.moved((w - half, half, 0), np.pi / 2) for part in wing
    ]


def chest(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Drawers under a top that juts out, on feet or none. One may be left open."""
    feet, lip = rng.choice((0, rng.uniform(0.06, 0.2))), rng.uniform(0, 0.03)
    body = casework.drawers(w - lip, d - lip, h - feet, rng)
    parts = [part.moved((0, 0, feet)) for part in body]
    parts += [cuboid((-w, w), (-d, d), (h - 0.03, h)), *seating.legs(w, d - lip, feet, 0.05, MAIN)]
    if rng.random() < 0.25:
        z, front = rng.uniform(feet, max(feet, h - 0.25)), d + rng.uniform(0.04, 0.15)
        parts.append(cuboid((0.04 - w, w - 0.04), (0, front), (z, z + 0.17)))
    return parts


def rack(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Boards between four posts, with odds and ends on them."""
    levels = np.linspace(rng.uniform(0.05, 0.2), h, max(2, round(h / rng.uniform(0.3, 0.5)) + 1))
    parts, fullness = seating.legs(w, d, h, 0.035, MAIN), rng.uniform(0.1, 0.9)
    parts += [cuboid((-w, w), (-d, d), (z - 0.035, z)) for z in levels]
    for z in levels[:-1]:
        for x in np.arange(0.03 - w, w - 0.25, 0.28):
            spans = (x, x + rng.uniform(0.12, 0.27)), (-d, d * rng.uniform(0.2, 1))
            up = (z, z + (levels[1] - levels[0]) * rng.uniform(0.25, 0.8))
            if rng.random() < fullness:
                is_box = rng.random() < 0.6
                parts.append(
                    cuboid(*spans, up, MOTLEY) if is_box else lump(*spans, up, rng, MOTLEY)
                )
    return parts


def convector(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A radiator in a smooth case, whose top may slope."""
    case = cuboid((-w, w), (-d, d), (rng.uniform(0.05, 0.4) * h, h))
    is_front_top = (case.vertices[:, 1] > 0) & (case.vertices[:, 2] == h)
    case.vertices[is_front_top, 2] -= rng.choice((0, rng.uniform(0.03, 0.12)))
    return [case, cuboid((-w, w), (-d, -0.5 * d), (0, 0.5 * h))]


def printer(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """With a hollow for the printed sheets, and a tray or a scanner's lid."""
    deck = h * rng.uniform(0.55, 0.8)
    parts = [cushion((-w, w), (-d, 0.8 * d), (0, deck), rng.uniform(0.1, 0.3))]
    parts += [cushion((s * w, s * 0.65 * w), (-d, 0.6 * d), (0, 0.9 * h), 0.3) for s in (-1, 1)]
    parts.append(cuboid((-0.6 * w, 0.6 * w), (0, d), (0.15 * h, 0.25 * h), TRIM))
    reach = rng.choice((-0.4, 0.7)) * d
    return [*parts, cushion((-w, w), (-d, reach), (0.8 * h, h), 0.25, TRIM)]


def lined_bin(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Open and tapering, round or nearly square, with a bag folded over its rim."""
    foot, squareness = rng.uniform(0.65, 0.95), rng.choice((0.25, 0.4, 1))
    filled, fold = rng.uniform(0.05, 0.85), rng.uniform(0.65, 0.92)
    wall = lathe([(foot, 0), (1, 1), (0.9, 1), (0.8, filled), (0, filled)], MAIN, squareness)
    bag = lathe([(rng.uniform(1, 1.15), fold), (1.08, 1), (0.9, 1.02)], TRIM, squareness)
    return [wall, bag.crumpled(rng.uniform(0, 0.04), 0.9, rng)]


def lidded_bin(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    foot, dome, squareness = rng.uniform(0.8, 1), rng.uniform(0.01, 0.2), rng.choice((0.2, 0.4, 1))
    lid = [(1.06, 0.92), (1.06, 1), (0.6, 1 + dome), (0, 1 + dome * rng.choice((1, -1)))]
    return [lathe([(foot, 0), (1, 0.95)], MAIN, squareness), lathe(lid, TRIM, squareness)]


def plastic_tub(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    profile = [(rng.uniform(0.8, 0.95), 0), (0.96, 0.88), (1.03, 0.9), (1.03, 1), (0.9, 1)]
    return [lathe([*profile, (0.88, 0.95), (0, 0.95)], squareness=0.2)]


def turned_lamp(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A shade on a turned body. A tall one may light the ceiling from a bowl."""
    shade = min(0.5 * h, rng.uniform(0.17, 0.32))
    radii = rng.uniform(0.015, 0.09 if h < 1 else 0.025, 5)
    body = [(0.55 * w, 0), *zip(radii, np.linspace(0.04, h - shade / 2, 5), strict=True)]
    is_bowl = h > 1 and rng.random() < 0.4
    lower, upper = (0.2 * w, w) if is_bowl else (w, w * rng.uniform(0.5, 1))
    outline = [(lower, h - shade * (0.5 if is_bowl else 1)), (upper, h)]
    return [lathe(body, TRIM), lathe(outline, MAIN, rng.choice((1, 1, 1, 0.2)))]


def jointed_lamp(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    elbow, head = (0, -d * rng.uniform(0.3, 1), rng.uniform(0.5, 0.9) * h), (0, 0.5 * d, h - 0.03)
    shade = drum((rng.uniform(0.06, 0.1), 0.04), (-0.14, 0)).tilted(rng.uniform(0, 0.9))
    arms = [rod((0, -0.3 * d, 0), elbow, 0.018, TRIM), rod(elbow, head, 0.018, TRIM)]
    return [drum((0.09, 0.08), (0, 0.04), TRIM).moved((0, -0.3 * d, 0)), *arms, shade.moved(head)]


def wall_lamp(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A round or square shade on a bracket, as hotels have beside their beds."""
    low = h * rng.uniform(0, 0.45)
    shade = lathe([(w, low), (w * rng.uniform(0.6, 1), h)], MAIN, rng.choice((1, 0.2)))
    plate = cuboid((-0.06, 0.06), (-w - 0.05, -w - 0.02), (0, 0.15), TRIM)
    return [shade, plate, rod((0, -w - 0.03, 0.05), (0, 0, low + 0.03), 0.02, TRIM)]


def jug(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """With a handle and a spout, as a kettle has."""
    neck = rng.uniform(0.45, 0.8)
    body = lathe([(0.75, 0), (0.8, 0.4), (neck, 1.6), (0, 1.8)])
    handle = [rod((neck, 0, 1.6), (1.3, 0, 1.4), 0.12), rod((1.3, 0, 1.4), (0.8, 0, 0.3), 0.12)]
    return [body, *handle, rod((-0.5, 0, 1), (-1, 0, 1.6), 0.15)]


def stacked_paper(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Books or files that lie askew on each other."""
    count = max(1, round(h / 0.04))
    layer = cuboid((-w, w), (-d, d), (0, h / count), MOTLEY)
    return [
        layer.moved((*rng.normal(0, 0.012, 2), h * level / count), rng.normal(0, 0.12))
        for level in range(count)
    ]


def panel_table(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A thick top on solid ends, on a plinth, or under a cloth."""
    thickness, style = rng.uniform(0.04, 0.12), rng.random()
    top = cuboid((-w, w), (-d, d), (h - thickness, h))
    if style < 0.5:
        return [top, *(cuboid((s * w, s * (w - thickness)), (-d, d), (0, h)) for s in (-1, 1))]
    if style < 0.8:
        x, y = rng.uniform(0.3, 0.85, 2) * (w, d)
        return [top, cuboid((-x, x), (-y, y), (0, h - thickness), TRIM)]
    cloth = cushion((-w, w), (-d, d), (rng.uniform(0.2, 0.7) * h, h), 0.08)
    return [cloth, *seating.legs(w - 0.06, d - 0.06, h - 0.05, 0.05)]


def carrel(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """A desk with a screen along its back, which may go round its sides or carry a board."""
    parts = (casework.desk, trestle_desk, pedestal_desk)[rng.integers(3)](w, d, h, rng)
    top, reach = h + rng.uniform(0.2, 0.6), rng.choice((0.03, 0.3, 2 * d))
    parts.append(cuboid((-w, w), (-d, 0.04 - d), (rng.uniform(0.3, h), top), TRIM))
    parts += [cuboid((s * w, s * (w - 0.03)), (-d, reach - d), (h, top), TRIM) for s in (-1, 1)]
    return parts + [cuboid((-w, w), (-d, 0.28 - d), (top - 0.03, top))] * rng.integers(2)


def half_open_cabinet(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """Doors below, and open shelves or a niche above."""
    middle = h * rng.uniform(0.5, 0.75)
    above = casework.open_shelves(w, d, h - middle, rng)
    return [*casework.cabinet(w, d, middle, rng), *(part.moved((0, 0, middle)) for part in above)]


def planks(w: float, d: float, h: float, rng: Generator) -> list[Solid]:
    """One or two boards on a wall, with odds and ends on them."""
    parts, levels = [], rng.integers(1, 3)
    for z in h * np.arange(levels) / levels:
        parts.append(cuboid((-w, w), (-d, d), (z, z + 0.035)))
        for x in rng.uniform(-w, w - 0.2, rng.integers(0, 2 + int(6 * w))):
            up = (z, z + h / levels * rng.uniform(0.3, 0.9))
            parts.append(lump((x, x + 0.2), (-d, d * rng.uniform(0, 1)), up, rng, MOTLEY))
    return parts
