"""Furniture that stands together, and often touches.

Each function gives items in the group's own frame: a wall, if there is one, runs along the x axis,
and the room lies towards +y. The first item must fit; any other is left out if it does not.
``mess`` is the number of small things on a square metre of surface.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mmlang3d.synthetic.simple.shapes import Span

from .items import Item, Workshop
from .solids import Solid, cuboid

_QUARTER = np.pi / 2


def desks(shop: Workshop, mess: float) -> list[Item]:
    rng = shop.rng
    desk, chair = shop.make(shop.pick(*["desk"] * 7, "corner desk")), _any_chair(shop, 0.7)
    items = []
    for x in desk.width * np.arange(rng.choice((1, 1, 1, 2, 3))):
        riders = []
        for slot in range(rng.choice((0, 1, 1, 2))):
            place = (0.58 * slot - rng.uniform(0, 0.35), 0.18 - desk.depth / 2, desk.height)
            riders.append(shop.make("monitor").at(*place, rng.normal(0, 0.25)))
        if shop.chance(0.35):
            drawers = shop.make("file cabinet", height=rng.uniform(0.5, 0.66))
            riders.append(drawers.at(rng.choice((-1, 1)) * (desk.width / 2 - 0.3), 0.1))
        laden = shop.cluttered(desk.carrying(*riders), 1 + mess, "table lamp", "printer", "box")
        items.append(laden.backed(x))
        if shop.chance(0.85):
            place = (x + rng.normal(0, 0.15), desk.depth + rng.uniform(-0.1, 0.55), 0)
            items.append(chair.at(*place, np.pi + rng.normal(0, 0.7)))
        if shop.chance(0.2):
            above = shop.make(shop.pick("wall cabinet", "wall shelf"), desk.width)
            items.append(above.backed(x, rng.uniform(1.25, 1.5)))
    if shop.chance(0.5):
        beside = shop.make(shop.pick("file cabinet", "trash can", "bookshelf", "cabinet", "box"))
        items.append(beside.backed(-(desk.width + beside.width) / 2 - 0.03))
    return items


def dining(shop: Workshop, mess: float) -> list[Item]:
    table = shop.make(shop.pick("table", "table", "round table"))
    return _table_with_chairs(shop, table, _any_chair(shop, 0.15), mess)


def meeting(shop: Workshop, mess: float) -> list[Item]:
    return _table_with_chairs(shop, shop.make("conference table"), _any_chair(shop, 0.65), mess / 4)


def wall_table(shop: Workshop, mess: float) -> list[Item]:
    table = shop.make("table", depth=shop.rng.uniform(0.5, 0.9))
    items = _table_with_chairs(shop, table, _any_chair(shop, 0.3), 2 * mess)
    return [item.at(y=table.depth / 2 + 0.04) for item in items[: shop.rng.choice((1, 3, 9))]]


def _any_chair(shop: Workshop, office_share: float) -> Item:
    return shop.make("office chair" if shop.chance(office_share) else "chair")


def _table_with_chairs(shop: Workshop, table: Item, chair: Item, mess: float) -> list[Item]:
    rng, seats = shop.rng, []
    if table.kind == "round table":
        count = rng.integers(2, 3 + int(3 * table.width))
        angles = rng.uniform(0, 6) + 2 * np.pi * np.arange(count) / count
        seats = [(0.0, table.width / 2, angle) for angle in angles]
    else:
        pitch = chair.width + rng.uniform(0.04, 0.35)
        for side in range(4):
            length, across = np.roll(table.size[:2], side)
            count = max(1, int(length / pitch)) if side % 2 == 0 else int(shop.chance(0.5))
            along = (np.arange(count) - (count - 1) / 2) * length / max(count, 1)
            seats += [(x, across / 2, side * _QUARTER) for x in along]
    disorder, taken = rng.uniform(0.1, 1), rng.uniform(0.65, 1.1)
    items = [shop.cluttered(table, mess / 2, "potted plant", "box", "bag", "monitor")]
    for x, edge, angle in seats:
        if shop.chance(taken):
            out = edge + rng.uniform(-0.12, 0.1 + 0.45 * disorder)
            spin = rng.normal(0, disorder * (0.7 if chair.kind == "office chair" else 0.3))
            items.append(chair.at(x + rng.normal(0, 0.03), -out, 0, spin).at(heading=angle))
    return items


def lounge(shop: Workshop, mess: float) -> list[Item]:
    rng = shop.rng
    sofa = shop.make(shop.pick(*["sofa"] * 5, "corner sofa"))
    cushions = [
        shop.make("cushion").at(x * sofa.width, 0.45 - sofa.depth / 2, 0.45, rng.normal(0, 0.4))
        for x in rng.uniform(-0.38, 0.38, rng.choice((0, 0, 0, 1, 2, 3)))
    ]
    cushions += [shop.make("litter").at(rng.normal(0, 0.3), 0, 0.45)] * shop.chance(mess / 10)
    items = [sofa.carrying(*cushions).backed(gap=rng.uniform(0.02, 0.2))]
    table = shop.make(
        shop.pick(*["coffee table"] * 4, "round coffee table", "round coffee table", "ottoman")
    )
    front = min(sofa.depth, 1.05) + rng.uniform(0.3, 0.6) + table.depth / 2
    if shop.chance(0.75):
        items.append(shop.cluttered(table, mess, "potted plant").at(rng.normal(0, 0.12), front))
    armchair = shop.make("armchair", color=sofa.color if shop.chance(0.5) else None)
    for side in (-1, 1):
        if shop.chance(0.4):
            end = _side_table(shop, shop.pick("end table", "end table", "round coffee table"), mess)
            items.append(
                end.backed(side * ((sofa.width + end.width) / 2 + rng.uniform(0.02, 0.15)), gap=0.1)
            )
        if sofa.kind == "sofa" and shop.chance(0.4):
            seat = armchair if shop.chance(0.75) else sofa
            x = side * (sofa.width / 2 + seat.depth * rng.uniform(0.2, 0.6))
            items.append(
                seat.at(
                    x, sofa.depth + 0.25 + seat.width / 2, 0, side * _QUARTER + rng.normal(0, 0.2)
                )
            )
    if sofa.kind == "sofa" and shop.chance(0.25):
        pair = [(armchair, side * (armchair.width / 2 + 0.05)) for side in (-1, 1)]
        for seat, x in pair if shop.chance(0.5) else [(sofa, 0)]:
            items.append(seat.at(x, 2 * front - seat.depth / 2, 0, np.pi))
    return items


def _side_table(shop: Workshop, kind: str, mess: float) -> Item:
    table = shop.cluttered(shop.make(kind), mess)
    return (
        table.carrying(shop.make("table lamp").at(z=table.height)) if shop.chance(0.45) else table
    )


def seats_in_a_row(shop: Workshop, mess: float) -> list[Item]:
    rng = shop.rng
    seat = shop.make(shop.pick("chair", "chair", "office chair", "armchair", "armchair"))
    table = shop.make(shop.pick("end table", "round coffee table")) if shop.chance(0.35) else None
    if seat.kind == "armchair" and shop.chance(0.3):
        table = shop.make("end table")
    gap, disorder, x, items = (
        rng.choice((0.03, rng.uniform(0.03, 0.4))),
        rng.uniform(0, 0.35),
        0.0,
        [],
    )
    for number in range(rng.integers(1, 6)):
        item = shop.cluttered(table, mess) if table and number % 2 else seat
        turned = item.at(heading=rng.normal(0, disorder))
        items.append(turned.backed(x + item.width / 2, gap=rng.uniform(0.08, 0.2)))
        x += item.width + gap
    return items


def sleeping(shop: Workshop, mess: float) -> list[Item]:
    rng = shop.rng
    bed = shop.make(shop.pick(*["bed"] * 9, *["framed bed"] * 4, "bunk bed"))
    top = bed.height if bed.kind == "bed" else 0.52
    across = (-0.24 * bed.width, 0.24 * bed.width) if bed.width > 1.3 else (0,)
    riders = [
        shop.make(kind).at(x, y - bed.depth / 2, top, rng.normal(0, 0.2))
        for kind, y, chance in (("pillow", 0.32, 0.8), ("cushion", 0.55, 0.2))
        for x in across
        if shop.chance(chance)
    ]
    for _ in range(rng.poisson(mess / 3)):
        x, y = rng.uniform(-0.3, 0.3, 2) * bed.size[:2]
        riders.append(shop.make(shop.pick("litter", "litter", "bag")).at(x, y, top))
    bed = bed.carrying(*riders)
    if bed.width < 1.3 and shop.chance(0.6):
        return [bed.at(0, bed.width / 2 + 0.06, 0, rng.choice((-1, 1)) * _QUARTER)]
    stand = _side_table(shop, "nightstand", mess)
    sides = [side for side in (-1, 1) if shop.chance(0.65)]
    reach = (bed.width + stand.width) / 2 + rng.uniform(0.03, 0.2)
    twin = [bed.backed(2 * reach, gap=0.08)] * shop.chance(0.25)
    return [bed.backed(gap=0.08), *twin, *(stand.backed(side * reach) for side in sides)]


def storage(shop: Workshop, mess: float) -> list[Item]:
    kinds = (
        "cabinet",
        "cabinet",
        "tall cabinet",
        "tall cabinet",
        "file cabinet",
        "bookshelf",
        "bookshelf",
        "shelf",
    )
    items, x, item = [], 0.0, shop.make(shop.pick(*kinds))
    for _ in range(shop.rng.choice((1, 1, 1, 2, 3))):
        laden = shop.cluttered(item, 1.5 * mess, "box", "printer", "potted plant", "microwave")
        items.append(laden.backed(x + item.width / 2))
        x += item.width + shop.rng.uniform(0.02, 0.15)
        if item.width > 1 or shop.chance(0.6):
            item = shop.make(shop.pick(*kinds))
    return items


def built_in(shop: Workshop, mess: float) -> list[Item]:
    """A unit between two stubs of wall, so that only its front shows."""
    unit = shop.make(
        shop.pick("tall cabinet", "tall cabinet", "refrigerator", "cabinet", "bookshelf")
    )
    stub = shop.make("wall", shop.rng.uniform(0.1, 0.6), unit.depth - shop.rng.uniform(0, 0.15))
    reach = (unit.width + stub.width) / 2 + 0.02
    items = [
        shop.cluttered(unit, 1 + mess, "microwave", "box").backed(),
        stub.backed(-reach),
        stub.backed(reach),
    ]
    if unit.height < 2.1 and shop.chance(0.6):
        bottom = max(unit.height + 0.05, 1.4)
        items.append(shop.make("wall cabinet", unit.width, height=2.35 - bottom).backed(z=bottom))
    return items


def library_aisle(shop: Workshop, mess: float) -> list[Item]:
    shelves = shop.make("library shelves")
    return [shelves.backed(), shelves.at(0, shop.rng.uniform(1.4, 1.8), 0, np.pi)]


def television(shop: Workshop, mess: float) -> list[Item]:
    stand = shop.make(shop.pick("tv stand", "tv stand", "dresser", "cabinet"))
    screen = shop.make("tv").at(z=stand.height, heading=shop.rng.normal(0, 0.1))
    return [shop.cluttered(stand.carrying(screen), mess).backed()]


def kitchen(shop: Workshop, mess: float) -> list[Item]:
    """A run of units with a counter, appliances between them, and cabinets above."""
    rng, color = shop.rng, shop.make("kitchen cabinet").color
    units = ["kitchen cabinet"]
    units += ["stove", "kitchen cabinet"] * shop.chance(0.45)
    units += [shop.pick("refrigerator", "refrigerator", "tall cabinet")] * shop.chance(0.55)
    has_upper, underside = shop.chance(0.8), rng.uniform(1.3, 1.5)
    top = underside + rng.uniform(0.6, 0.95)
    items, x = [], 0.0
    for kind in units[:: rng.choice((-1, 1))]:
        if kind == "kitchen cabinet":
            unit = _worktop(
                shop,
                shop.make(kind, rng.uniform(0.45, 5 / (1 + len(units))), color=color),
                mess,
                0.55,
            )
        elif kind == "tall cabinet":
            unit = shop.make(kind, rng.uniform(0.5, 0.9), 0.62, top, color)
        else:
            unit = shop.cluttered(shop.make(kind), mess, "box")
        bottom = max(underside + 0.3 * (kind == "stove"), unit.height + 0.08)
        above = []
        if has_upper and top - bottom > 0.25:
            above.append(
                shop.make("wall cabinet", unit.width, 0.34, top - bottom, color).at(z=bottom)
            )
        if above and kind == "stove":
            above.append(shop.make("microwave", unit.width, 0.4, 0.35).at(z=bottom - 0.35))
        if above and top > 2.1:  # a bulkhead closes the gap to the ceiling
            above.append(shop.make("wall", unit.width, 0.36, 0.4).at(z=top))
        riders = (item.at(y=(item.depth - unit.depth) / 2) for item in above)
        items.append(unit.carrying(*riders).backed(x + unit.width / 2))
        x += unit.width
    return items


def island(shop: Workshop, mess: float) -> list[Item]:
    unit = _worktop(shop, shop.make("kitchen cabinet", shop.rng.uniform(1, 2.4)), mess, 0.3)
    stool = shop.make("stool")
    places = np.arange(0.3 - unit.width / 2, unit.width / 2, 0.6) if shop.chance(0.5) else ()
    return [unit, *(stool.at(x, -0.6) for x in places)]


def _worktop(shop: Workshop, unit: Item, mess: float, sink_chance: float) -> Item:
    counter = shop.make("counter", unit.width + 0.02, unit.depth + 0.05)
    counter = shop.cluttered(counter, 1.5 + mess, "microwave")
    if unit.width > 0.55 and shop.chance(sink_chance):
        sink = shop.make("sink", min(unit.width - 0.1, shop.rng.uniform(0.45, 0.8)))
        x = shop.rng.uniform(-1, 1) * (unit.width - sink.width) / 2
        hole = (x - sink.width / 2, x + sink.width / 2), (-sink.depth / 2, sink.depth / 2)
        counter = replace(counter, solids=_slab_around(hole, counter.size))
        counter = counter.carrying(sink.at(x, 0, counter.height + 0.01 - sink.height))
        unit = replace(unit, solids=[solid.without_top(unit.height) for solid in unit.solids])
    return unit.carrying(counter.at(y=0.02, z=unit.height))


def _slab_around(hole: tuple[Span, Span], size: np.ndarray) -> list[Solid]:
    (left, right), (back, front) = hole
    w, d, z = size[0] / 2, size[1] / 2, (0, size[2])
    spans = [
        ((-w, left), (-d, d)),
        ((right, w), (-d, d)),
        ((-w, w), (-d, back)),
        ((-w, w), (front, d)),
    ]
    return [cuboid(x, y, z) for x, y in spans]


def washing(shop: Workshop, mess: float) -> list[Item]:
    kind = shop.pick("vanity", "vanity", "vanity", "sink", "pedestal sink")
    stand = shop.make(kind)
    if kind == "vanity":
        stand = _worktop(shop, stand, mess, 1)
    items = [stand.backed(z=0.66 if kind == "sink" else 0)]
    return items + [shop.make("mirror", stand.width).backed(z=1.1, gap=0)] * shop.chance(0.7)


def toilets(shop: Workshop, mess: float) -> list[Item]:
    items = [shop.make("toilet").backed()]
    if shop.chance(0.25):
        panel = shop.make("wall", 0.04, 1.4, 1.6)
        items += [panel.backed(side * 0.5, 0.25) for side in (-1, 1)]
    return items + [shop.make("trash can").backed(-0.5, gap=0.1)] * shop.chance(0.4)


def bathing(shop: Workshop, mess: float) -> list[Item]:
    tub, curtain = shop.make("bathtub"), shop.make("shower curtain")
    x = shop.rng.choice((-1, 1)) * max(0, tub.width - curtain.width) / 2
    hung = [curtain.at(x, tub.depth / 2, 0.25)] * shop.chance(0.75)
    end_wall = shop.make("wall", 0.12, tub.depth).backed(tub.width / 2 + 0.07)
    return [tub.carrying(*hung).backed(), *[end_wall] * shop.chance(0.6)]
