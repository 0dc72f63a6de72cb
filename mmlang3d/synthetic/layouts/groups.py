"""Furniture that stands together, and often touches.

Each function gives items in the group's own frame: a wall, if there is one, runs along the x axis,
and the room lies towards +y. The first item must fit; any other is left out if it does not.
``mess`` is the number of small things on a square metre of surface.
"""

from __future__ import annotations

import numpy as np

from . import clutter
from .items import Item, Workshop

_QUARTER = np.pi / 2


def desks(shop: Workshop, mess: float) -> list[Item]:
    rng = shop.rng
    desk = shop.make(shop.pick(*["desk"] * 7, "carrel", "corner desk", "table"))
    chair = _any_chair(shop, 0.6)
    items = []
    for x in desk.width * np.arange(rng.choice((1, 1, 1, 2, 3))):
        riders = []
        for slot in range(rng.choice((0, 0, 1, 1, 1, 2, 2))):
            place = (0.58 * slot - rng.uniform(0, 0.35), 0.18 - desk.depth / 2, desk.height)
            riders.append(shop.make("monitor").at(*place, rng.normal(0, 0.25)))
        if riders and shop.chance(0.75):
            place = (rng.normal(0, 0.12), desk.depth / 2 - rng.uniform(0.14, 0.25), desk.height)
            riders.append(shop.make("keyboard").at(*place, rng.normal(0, 0.15)))
            riders += [shop.make("mouse").at(*place).at(-0.36)] * shop.chance(0.25)
        if shop.chance(0.45):
            below = shop.make(shop.pick(*clutter.UNDER_DESKS))
            if below.height < 0.62:
                riders.append(below.at(rng.uniform(-0.3, 0.3) * desk.width, rng.uniform(0, 0.2)))
        elif shop.chance(0.3):
            drawers = shop.make("file cabinet", 0.42, height=rng.uniform(0.52, 0.66))
            riders.append(drawers.at(rng.choice((-1, 1)) * (desk.width / 2 - 0.3), 0.1))
        laden = shop.cluttered(desk.carrying(*riders), 1 + mess, *clutter.ON_DESKS)
        items.append(laden.backed(x))
        if shop.chance(0.85):
            place = (x + rng.normal(0, 0.15), desk.depth + rng.uniform(-0.1, 0.55), 0)
            items.append(_with_belongings(shop, chair).at(*place, np.pi + rng.normal(0, 0.7)))
        if shop.chance(0.2):
            above = shop.make(shop.pick("overhead cabinet", "wall shelf"), desk.width)
            items.append(above.backed(x, rng.uniform(1.25, 1.5)))
    if shop.chance(0.5):
        beside = shop.make(shop.pick("file cabinet", "wastebasket", "bookshelf", "backpack", "box"))
        items.append(beside.backed(-(desk.width + beside.width) / 2 - 0.03))
    return items


def dining(shop: Workshop, mess: float) -> list[Item]:
    table = shop.make(shop.pick("table", "table", "round table"))
    seat = shop.make("stool") if shop.chance(0.03) else _any_chair(shop, 0.15)
    return _table_with_chairs(shop, table, seat, mess)


def meeting(shop: Workshop, mess: float) -> list[Item]:
    return _table_with_chairs(shop, shop.make("conference table"), _any_chair(shop, 0.4), mess / 4)


def wall_table(shop: Workshop, mess: float) -> list[Item]:
    table = shop.make("table", depth=shop.rng.uniform(0.5, 0.9))
    items = _table_with_chairs(shop, table, _any_chair(shop, 0.3), 2 * mess)
    return [item.at(y=table.depth / 2 + 0.04) for item in items[: shop.rng.choice((1, 3, 9))]]


def table_row(shop: Workshop, mess: float) -> list[Item]:
    """Narrow tables end to end, with chairs on one side."""
    rng = shop.rng
    table, chair = shop.make("table", depth=rng.uniform(0.45, 0.75)), _any_chair(shop, 0.3)
    tables = [table.at(x) for x in (table.width + 0.02) * np.arange(rng.integers(1, 4))]
    places = np.arange(0.35, len(tables) * table.width - 0.2, chair.width + rng.uniform(0.1, 0.3))
    return tables + [
        chair.at(x - table.width / 2, -table.depth / 2 - rng.uniform(0, 0.3), 0, rng.normal(0, 0.2))
        for x in places
    ]


def _any_chair(shop: Workshop, office_share: float) -> Item:
    if shop.chance(office_share):
        return shop.make("office chair")
    return shop.make("lounge chair" if shop.chance(0.05) else "chair")


def _with_belongings(shop: Workshop, chair: Item) -> Item:
    """Now and then, a jacket hangs over a chair's back or a bag stands on its seat."""
    if shop.chance(0.04):
        jacket = shop.make("jacket", chair.width)
        return chair.carrying(jacket.at(0, 0.08 - chair.depth / 2, chair.height - jacket.height))
    if shop.chance(0.09):
        thing = shop.make(shop.pick("backpack", "backpack", "bag", "laundry", "lying jacket"), 0.4)
        return chair.carrying(thing.at(z=0.47))
    return chair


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
    items = [shop.cluttered(table, mess / 2, *clutter.ON_TABLES)]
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
        for x in rng.uniform(-0.38, 0.38, rng.choice((0, 0, 0, 1, 2, 2, 4)))
    ]
    cushions += [
        shop.make(shop.pick(*clutter.ON_BEDS), depth=0.4).at(rng.normal(0, 0.3), 0, 0.45)
    ] * shop.chance(mess / 10)
    items = [sofa.carrying(*cushions).backed(gap=rng.uniform(0.02, 0.2))]
    table = shop.make(
        shop.pick(*["coffee table"] * 4, "round coffee table", "round coffee table", "ottoman")
    )
    front = min(sofa.depth, 1.05) + rng.uniform(0.3, 0.6) + table.depth / 2
    if shop.chance(0.6):
        items.append(shop.cluttered(table, mess, *clutter.ON_TABLES).at(rng.normal(0, 0.12), front))
    armchair = shop.make(
        shop.pick("armchair", "armchair", "lounge chair"),
        color=sofa.color if shop.chance(0.5) else None,
    )
    for side in (-1, 1):
        if shop.chance(0.25):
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
    table = shop.make(kind)
    lamp = [shop.make("table lamp").at(z=table.height)] * shop.chance(0.5)
    return shop.cluttered(table.carrying(*lamp), 2 * mess, *clutter.ON_SIDE_TABLES)


def seats_in_a_row(shop: Workshop, mess: float) -> list[Item]:
    rng = shop.rng
    seat = shop.make(shop.pick("chair", "chair", "chair", "lounge chair", "armchair"))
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
        item = (
            shop.cluttered(table, mess, *clutter.ON_SIDE_TABLES) if table and number % 2 else seat
        )
        rotated = item.at(heading=rng.normal(0, disorder))
        items.append(rotated.backed(x + item.width / 2, gap=rng.uniform(0.08, 0.2)))
        x += item.width + gap
    return items


def sleeping(shop: Workshop, mess: float) -> list[Item]:
    rng = shop.rng
    bed = shop.make(shop.pick(*["bed"] * 9, *["framed bed"] * 4, "bunk bed"))
    top = bed.height if bed.kind == "bed" else 0.52
    across = (-0.24 * bed.width, 0.24 * bed.width) if bed.width > 1.3 else (0,)
    riders = [
        shop.make(kind).at(x, y - bed.depth / 2, top, rng.normal(0, 0.2))
        for kind, y, chance in (("pillow", 0.32, 0.9), ("cushion", 0.55, 0.3))
        for x in across
        if shop.chance(chance)
    ]
    for _ in range(rng.poisson(mess / 3)):
        x, y = rng.uniform(-0.2, 0.25, 2) * bed.size[:2]
        riders.append(shop.make(shop.pick(*clutter.ON_BEDS)).at(x, y, top))
    bed = bed.carrying(*riders)
    if bed.width < 1.3 and shop.chance(0.6):
        return [bed.at(0, bed.width / 2 + 0.06, 0, rng.choice((-1, 1)) * _QUARTER)]
    stand = _side_table(shop, "nightstand", mess)
    if not stand.riders and shop.chance(0.6):
        lamp = shop.make("wall lamp")
        stand = stand.carrying(lamp.at(0, (lamp.depth - stand.depth) / 2, rng.uniform(0.95, 1.35)))
    sides = [side for side in (-1, 1) if shop.chance(0.65)]
    reach = (bed.width + stand.width) / 2 + rng.uniform(0.03, 0.2)
    twin = [bed.backed(2 * reach, gap=0.08)] * shop.chance(0.25)
    return [bed.backed(gap=0.08), *twin, *(stand.backed(side * reach) for side in sides)]


def storage(shop: Workshop, mess: float) -> list[Item]:
    kinds = (
        "cabinet",
        "cabinet",
        "tall cabinet",
        "wardrobe",
        "shelf",
        "file cabinet",
        "bookshelf",
        "bookshelf",
        "bookshelf",
        "shelf",
    )
    items, x, item = [], 0.0, shop.make(shop.pick(*kinds))
    for _ in range(shop.rng.choice((1, 1, 1, 2, 3))):
        laden = shop.stocked(item) if "shelf" in item.kind and shop.chance(0.45) else item
        laden = shop.cluttered(laden, 1.5 * mess, *clutter.ON_FURNITURE)
        items.append(laden.backed(x + item.width / 2))
        x += item.width + shop.rng.uniform(0.02, 0.15)
        if item.width > 1 or shop.chance(0.6):
            item = shop.make(shop.pick(*kinds))
    return items


def store_shelves(shop: Workshop, mess: float) -> list[Item]:
    shelves = shop.stocked(shop.make("shelf"), *clutter.IN_STORES)
    return [shop.cluttered(shelves, 2 * mess, *clutter.IN_STORES).backed()]


def laundry(shop: Workshop, mess: float) -> list[Item]:
    machine = shop.make("washing machine")
    laden = (shop.cluttered(machine, mess / 2, *clutter.IN_STORES) for _ in range(2))
    return [item.backed(n * (machine.width + 0.03), gap=0.08) for n, item in enumerate(laden)]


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
        items.append(
            shop.make("overhead cabinet", unit.width, height=2.35 - bottom).backed(z=bottom)
        )
    return items


def library_aisle(shop: Workshop, mess: float) -> list[Item]:
    shelves = shop.make("library shelves")
    if shop.chance(0.7):
        shelves = shop.stocked(shelves, "books")
    return [shelves.backed(), shelves.at(0, shop.rng.uniform(1.4, 1.8), 0, np.pi)]


def closet(shop: Workshop, mess: float) -> list[Item]:
    unit = shop.make("closet")
    clothes = shop.make("hanging clothes", unit.width * shop.rng.uniform(0.4, 0.9))
    riders = [clothes.at(z=0.78 * unit.height - clothes.height)]
    for x in np.arange(0.3 - unit.width / 2, unit.width / 2 - 0.2, 0.5):
        riders += [shop.make(shop.pick("shoes", "box", "bag"), 0.35).at(x)] * shop.chance(0.4)
        above = shop.make(shop.pick("box", "storage bin", "folded towel"), 0.4, 0.3, 0.22)
        riders += [above.at(x, 0, 0.82 * unit.height + 0.03)] * shop.chance(0.4)
    return [unit.carrying(*riders).backed()]


def bins(shop: Workshop, mess: float) -> list[Item]:
    first = shop.make(shop.pick("wastebasket", "wastebasket", "trash can", "large bin"))
    second = shop.make(shop.pick("recycling bin", "recycling bin", first.kind), *first.size)
    return [first.backed(gap=0.06), second.backed(first.width + shop.rng.uniform(0.02, 0.2))]


def television(shop: Workshop, mess: float) -> list[Item]:
    stand = shop.make(shop.pick("tv stand", "tv stand", "dresser", "cabinet", "coffee table"))
    screen = shop.make(shop.pick(*["tv"] * 9, "tube tv")).at(
        z=stand.height, heading=shop.rng.normal(0, 0.1)
    )
    return [
        shop.cluttered(stand.carrying(screen), mess, "speaker", "box", "book", "litter").backed()
    ]
