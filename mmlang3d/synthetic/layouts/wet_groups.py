"""What stands together in kitchens and bathrooms. ``groups`` says what each function gives."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mmlang3d.synthetic.assets.solids import Solid, Span, cuboid

from . import clutter
from .items import Item, Workshop


def kitchen(shop: Workshop, mess: float) -> list[Item]:
    """A run of units with a counter, appliances between them, and cabinets above."""
    rng, color = shop.rng, shop.make("kitchen cabinet").color
    units = ["kitchen cabinet"]
    units += ["stove", "kitchen cabinet"] * shop.chance(0.45)
    units += ["dishwasher"] * shop.chance(0.25)
    units += [shop.pick("refrigerator", "refrigerator", "tall cabinet")] * shop.chance(0.55)
    has_upper, underside = shop.chance(0.8), rng.uniform(1.3, 1.5)
    top = underside + rng.uniform(0.6, 0.95)
    items, x = [], 0.0
    for kind in units[:: rng.choice((-1, 1))]:
        if kind == "kitchen cabinet":
            unit = _worktop(
                shop,
                shop.make(kind, rng.uniform(0.5, 6.5 / (1 + len(units))), color=color),
                mess,
                0.55,
            )
        elif kind == "dishwasher":
            unit = _worktop(shop, shop.make(kind), mess, 0)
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
            hung = shop.make("range hood", unit.width)
            hung = hung if shop.chance(0.6) else shop.make("microwave", unit.width, 0.4, 0.35)
            above.append(hung.at(z=bottom - hung.height))
        if above and top > 2.1:  # a bulkhead closes the gap to the ceiling
            above.append(shop.make("wall", unit.width, 0.36, 0.4).at(z=top))
        riders = (item.at(y=(item.depth - unit.depth) / 2) for item in above)
        items.append(unit.carrying(*riders).backed(x + unit.width / 2))
        if kind == "kitchen cabinet" and shop.chance(0.15):
            hung = shop.make("paper towel dispenser")
            items.append(hung.backed(x + rng.uniform(0, unit.width), rng.uniform(1.05, 1.25), 0))
        x += unit.width
    return items


def island(shop: Workshop, mess: float) -> list[Item]:
    unit = _worktop(shop, shop.make("kitchen cabinet", shop.rng.uniform(1, 2.4)), mess, 0.3)
    stool = shop.make(shop.pick("stool", "bar stool"))
    places = np.arange(0.3 - unit.width / 2, unit.width / 2, 0.6) if shop.chance(0.5) else ()
    return [unit, *(stool.at(x, -0.6) for x in places)]


def _worktop(shop: Workshop, unit: Item, mess: float, sink_chance: float) -> Item:
    counter = shop.make("counter", unit.width + 0.02, unit.depth + 0.05)
    if unit.width > 0.55 and shop.chance(sink_chance):
        sink = shop.make("sink", min(unit.width - 0.1, shop.rng.uniform(0.38, 0.75)))
        x = shop.rng.uniform(-1, 1) * (unit.width - sink.width) / 2
        hole = (x - sink.width / 2, x + sink.width / 2), (-sink.depth / 2, sink.depth / 2)
        counter = replace(counter, solids=_slab_around(hole, counter.size))
        counter = counter.carrying(sink.at(x, 0, counter.height + 0.01 - sink.height))
        unit = replace(unit, solids=[solid.without_top(unit.height) for solid in unit.solids])
    if shop.chance(0.5):
        w, d = counter.size[:2] / 2
        splashback = cuboid((-w, w), (-d, 0.03 - d), (0, shop.rng.uniform(0.1, 0.17)))
        counter = replace(counter, solids=[*counter.solids, splashback])
    things = clutter.ON_VANITIES if unit.kind == "vanity" else clutter.ON_WORKTOPS
    counter = shop.cluttered(counter, 1.5 + mess, *things).at(y=0.02, z=unit.height)
    if unit.kind == "vanity" and shop.chance(0.7):  # people take its top for a part of it
        top = [solid.moved(counter.place) for solid in counter.solids]
        return replace(unit, solids=unit.solids + top).carrying(*counter.with_riders()[1:])
    return unit.carrying(counter)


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
    kind = shop.pick("vanity", "vanity", "vanity", "wall sink", "pedestal sink")
    stand = shop.make(kind)
    if kind == "vanity":
        stand = _worktop(shop, stand, mess, 1)
    items = [stand.backed(z=0.86 - stand.height if kind == "wall sink" else 0)]
    items += [
        shop.make("mirror", stand.width).backed(z=shop.rng.uniform(1, 1.15), gap=0)
    ] * shop.chance(0.7)
    for side, name in ((-1, "soap dispenser"), (1, shop.pick("paper towel dispenser", "towel"))):
        thing = shop.make(name)
        x = side * (stand.width + thing.width + shop.rng.uniform(0.05, 0.4)) / 2
        items += [thing.backed(x, shop.rng.uniform(0.95, 1.2), 0)] * shop.chance(0.4)
    return items


def toilets(shop: Workshop, mess: float) -> list[Item]:
    rng, toilet = shop.rng, shop.make("toilet")
    side = rng.choice((-1, 1))
    spare = shop.make(shop.pick("toilet paper", "tissue box", "bottle"))
    on_tank = [spare.at(0, 0.1 - toilet.depth / 2, toilet.height)] * shop.chance(0.25)
    items, paper = [toilet.carrying(*on_tank).backed()], shop.make("toilet paper")
    if shop.chance(0.3):
        panel = shop.make("bathroom stall")
        leaf = shop.make("bathroom stall door", color=panel.color)
        items += [panel.backed(x, gap=0) for x in (-0.55, 0.55)]
        swung = leaf.at(leaf.width / 2).at(heading=rng.choice((0, rng.uniform(0.3, 1.6))))
        items.append(swung.at(-0.36, panel.depth + 0.03, 0.28))
        items[0] = items[0].carrying(paper.at(side * 0.46, 0.4, 0.6, np.pi / 2))
    else:
        items.append(paper.backed(side * rng.uniform(0.35, 0.55), rng.uniform(0.45, 0.8), 0))
    beside = shop.make(shop.pick("wastebasket", "wastebasket", "wastebasket", "plunger"))
    return items + [beside.backed(-side * 0.48, gap=0.1)] * shop.chance(0.6)


def urinals(shop: Workshop, mess: float) -> list[Item]:
    urinal = shop.make("urinal")
    return [urinal.backed(0.75 * n, 0.5, 0) for n in range(shop.rng.integers(1, 3))]


def bathing(shop: Workshop, mess: float) -> list[Item]:
    rng = shop.rng
    if shop.chance(0.2):
        return [shop.make("shower").backed()]
    tub, curtain = shop.make("bathtub"), shop.make("shower curtain")
    x = rng.choice((-1, 1)) * max(0, tub.width - curtain.width) / 2
    riders = [curtain.at(x, tub.depth / 2, 0.15)] * shop.chance(0.8)
    rod = shop.make("shower curtain rod", tub.width)
    riders += [rod.at(0, tub.depth / 2, 0.17 + curtain.height)] * shop.chance(0.35)
    towel = shop.make("towel", depth=0.16, height=0.3)
    riders += [towel.at(-x / 2, tub.depth / 2 - 0.04, tub.height - 0.27)] * shop.chance(0.2)
    for name, z in (("soap dish", 0.75), ("bar", 0.95), ("bottle", tub.height)):
        thing = shop.make(name)
        place = (rng.uniform(-0.25, 0.25) * tub.width, (thing.depth - tub.depth) / 2 - 0.02, z)
        riders += [thing.at(*place)] * shop.chance(0.3)
    end_wall = shop.make("wall", 0.12, tub.depth).backed(tub.width / 2 + 0.07)
    return [tub.carrying(*riders).backed(), *[end_wall] * shop.chance(0.6)]
