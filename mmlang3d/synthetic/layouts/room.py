"""Draw a room's outline, and furnish it. The floor is at z = 0, and most walls follow the axes."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import shapely
from shapely.geometry.polygon import orient

from mmlang3d.synthetic.assets.library import Model
from mmlang3d.synthetic.assets.solids import Span, rotation_about_z

from . import clutter, structure
from .items import Item, Workshop
from .purposes import FREE_STANDING, PURPOSES, SIMPLE_CLUTTER, SIMPLE_FURNITURE, Group, Purpose

_TRIES = 14
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
# How high above the floor the middle of a thing hangs, in metres, where that is not at eye level.
_HUNG_AT = {
    "clock": (1.8, 2.2),
    "light": (1.7, 2.1),
    "light switch": (1.1, 1.3),
    "bar": (0.8, 1.2),
    "towel": (0.8, 1.5),
    "toilet paper": (0.5, 0.8),
    "soap dispenser": (1.05, 1.3),
    "paper towel dispenser": (1.15, 1.5),
    "whiteboard": (1.3, 1.55),
    "fire extinguisher": (0.7, 1.3),
}


@dataclass(frozen=True, eq=False)
class Wall:
    """It runs from ``start`` (2,) with the room on its left. Each opening is a span along and
    up."""

    start: np.ndarray
    heading: float
    length: float
    openings: list[tuple[Span, Span]] = field(default_factory=list)

    def holding(self, item: Item, along: float) -> Item:
        """``item``, from a frame whose origin is ``along`` metres down this wall to the room's."""
        return item.at(along).at(self.start[0], self.start[1], 0, self.heading)


class FurnishedRoom:
    """A room with its ``outline``, ``height``, ``walls`` and ``items``, drawn from ``rng``.

    A ``simple`` one is a rectangle with about ten pieces that never touch, for small models.
    """

    def __init__(
        self, models: dict[str, Model], rng: np.random.Generator, simple: bool = False
    ) -> None:
        self._rng, self._shop, self.is_simple = rng, Workshop(models, rng, simple), simple
        weights = np.array([purpose.weight for purpose in PURPOSES.values()])
        self.purpose = str(rng.choice(list(PURPOSES), p=weights / weights.sum()))
        purpose = PURPOSES[self.purpose]
        self.outline = _outline(rng.uniform(*purpose.side, 2), rng)
        if simple:
            self.outline = shapely.polygons(_SQUARE * rng.uniform(4, 6, 2))
        self.height = rng.uniform(2.4, 3.1)
        if not simple and self._shop.chance(0.12):
            self.height = rng.uniform(3.1, 4.6)
        self.walls = _walls(self.outline)
        self.items: list[Item] = []
        self._taken: list[tuple[shapely.Polygon, Span]] = []
        self._inside = self.outline.buffer(0.03, join_style="mitre")
        shapely.prepare(self._inside)
        self._furnish_simply() if simple else self._furnish(purpose)

    def free_floor(self) -> shapely.Geometry:
        """Where a person could stand."""
        standing = [footprint(item) for item in self.items if item.place[2] < 1.7]
        return self.outline.buffer(-0.25) - shapely.union_all(standing).buffer(0.08)

    def _furnish(self, purpose: Purpose) -> None:
        rng, shop = self._rng, self._shop
        mess = rng.choice((0.5, 2, 3.5, 6.5))
        for _ in range(rng.choice((0, 0, 1, 2))):
            self._place_at_wall([shop.make("wall", height=self.height).backed(gap=0)])
        self._add_door()
        for group in purpose.first:
            self._add_group(group, mess)
        if self.outline.area > 12 and shop.chance(0.22):
            self._add_partitions()
        for _ in range(rng.integers(5 if self.outline.area > 9 else 2)):
            self._add_window() if shop.chance(0.6) else self._add_door()
        for _ in range(1 + round(self.outline.area * rng.uniform(0.25, 0.65))):
            further = purpose.further[rng.integers(len(purpose.further))]
            self._add_item(further, mess) if isinstance(further, str) else self._add_group(
                further, mess
            )
        if self.outline.area > 9 and shop.chance(0.55):
            self._add_item(shop.pick(*clutter.RARITIES), mess)
        for _ in range(rng.poisson(0.8 + 0.7 * mess)):
            self._add_item(shop.pick(*purpose.on_floor), mess)
        for _ in range(rng.poisson(1.5 + self.outline.length / 14)):
            item = shop.make(shop.pick(*purpose.on_walls))
            middle = rng.uniform(*_HUNG_AT.get(item.kind, (1.25, 1.75)))
            bottom = 0.05 if item.kind in ("radiator", "convector") else middle - item.height / 2
            self._place_at_wall([item.backed(z=bottom, gap=0)])
        if shop.chance(0.12):
            light = shop.make("ceiling light")
            self._place_freely([light.at(z=self.height - light.height)], 0)
        if shop.chance(0.12):
            self._place_freely([shop.make("hanging lamp").at(z=rng.uniform(1.5, 2))], 0)
        for _ in range(rng.integers(1, 4) * shop.chance(0.15)):
            self._place_freely([shop.make("scrap").at(z=rng.uniform(0.8, 1.7))], 0)
        if shop.chance(0.5):
            self._add_skirting()
        if shop.chance(0.7 if self.height > 3.1 else 0.12):
            self.items += structure.overhead(shop, self.outline, self.height)

    def _add_partitions(self) -> None:
        for _ in range(self._rng.integers(1, 4)):
            slab = structure.partition(self._shop, self.height)
            if self._shop.chance(0.4):
                self._place_freely([slab], 0.2)
            else:
                self._place_at_wall([slab.at(0, slab.width / 2, 0, np.pi / 2)])

    def _furnish_simply(self) -> None:
        rng, shop = self._rng, self._shop
        picks = rng.choice(len(SIMPLE_FURNITURE), rng.integers(5, 8), replace=False)
        kinds = [SIMPLE_FURNITURE[index] for index in sorted(picks)]
        kinds += [shop.pick(*kinds), *["chair"] * rng.integers(3)]  # so that sentences must choose
        kinds += [shop.pick(*SIMPLE_CLUTTER) for _ in range(rng.integers(1, 4))]
        for kind in kinds:
            item = shop.make(kind)
            if kind in ("table", "chair", "box"):
                self._place_freely([item.at(heading=rng.uniform(0, 2 * np.pi))], 0)
            else:
                self._place_at_wall([item.backed(gap=rng.uniform(0.04, 0.12))])
        rng.shuffle(self.items)  # type: ignore[arg-type]

    def _add_skirting(self) -> None:
        sample = self._shop.make("skirting")
        for wall in self.walls:
            doors = sorted(along for along, (sill, _) in wall.openings if sill == 0)
            for left, right in np.reshape([0, *np.ravel(doors), wall.length], (-1, 2)):
                if right > left:
                    board = self._shop.make(
                        "skirting", right - left, sample.depth, sample.height, sample.color
                    )
                    self.items.append(wall.holding(board.backed(gap=0), (left + right) / 2))

    def _add_group(self, group: Group, mess: float) -> None:
        for _ in range(3):  # a smaller one may fit
            items = group(self._shop, mess)
            is_free = self._shop.chance(FREE_STANDING.get(group, 0))
            if self._place_freely(items, 0.25) if is_free else self._place_at_wall(items):
                return

    def _add_item(self, kind: str, mess: float) -> None:
        item, rng = self._shop.make(kind), self._rng
        if kind in (
            "cabinet",
            "dresser",
            "mini fridge",
            "end table",
            "refrigerator",
            "table",
            "cart",
        ):
            item = self._shop.cluttered(item, 2 * mess, *clutter.ON_FURNITURE)
        if kind == "box" and self._shop.chance(0.3):
            item = item.carrying(
                self._shop.make(kind).at(z=item.height, heading=rng.normal(0, 0.2))
            )
        if kind == "shoes":  # they stand in rows
            pairs = (self._shop.make(kind).at(0.36 * n) for n in range(1, rng.integers(1, 4)))
            self._place_at_wall([pair.backed() for pair in (item, *pairs)])
            return
        is_small = item.size.max() < 0.7
        if (
            "chair" in kind
            or kind in ("person", "column")
            or (is_small and self._shop.chance(0.35))
        ):
            self._place_freely([item.at(heading=rng.uniform(0, 2 * np.pi))], 0)
        elif kind == "bicycle":
            self._place_at_wall([item.at(0, item.width / 2 + 0.05, 0, np.pi / 2)])
        else:
            askew = item.at(heading=rng.normal(0, 0.25) * is_small)
            self._place_at_wall([askew.backed(gap=rng.uniform(0.02, 0.12) + 0.04 * is_small)])

    def _add_door(self) -> None:
        shop = self._shop
        door = shop.make(shop.pick(*["door", "doorway"] * 6, "double door", "closet door"))
        beside = []
        if door.kind == "doorway" and shop.chance(0.6):
            leaf = shop.make("open door", door.width - 0.1, color=door.color)
            swung = leaf.at(leaf.width / 2).at(heading=self._rng.uniform(0.7, 1.9))
            beside.append(swung.at(-leaf.width / 2, 0.1))
        elif door.kind == "doorway" and shop.chance(0.6):  # people may label a shut leaf apart
            leaf = shop.make("open door", door.width - 0.12, height=door.height - 0.06)
            door = door.carrying(leaf.at(y=self._rng.uniform(-0.4, 0.4) * door.depth))
        if door.kind == "door" and shop.chance(0.1):
            hung = shop.make(shop.pick("towel", "jacket", "clothes"))
            beside.append(hung.backed(z=1.75 - hung.height, gap=0))
        self._add_opening(door, 0.0, beside)

    def _add_window(self) -> None:
        shop, rng = self._shop, self._rng
        window = shop.make("window")
        sill = min(rng.uniform(0.5, 1.15), self.height - 0.1 - window.height)
        beside, top = [], sill + window.height + 0.08
        if shop.chance(0.35):
            is_drawn = shop.chance(0.7)
            width = window.width + 0.3 if is_drawn else rng.uniform(0.35, 0.7)
            curtain = shop.make("curtain", width, height=top - rng.choice((0.05, sill - 0.1)))
            places = (0,) if is_drawn else (-window.width / 2, window.width / 2)
            beside += [curtain.backed(x, top - curtain.height, 0.03) for x in places]
        elif shop.chance(0.08):
            blinds = shop.make("blinds", window.width, height=window.height)
            beside.append(blinds.backed(z=sill, gap=0.03))
        elif shop.chance(0.12):
            ledge = shop.make("windowsill", window.width + 0.1)
            ledge = shop.cluttered(ledge, 3, "potted plant", "bottle", "book")
            beside.append(ledge.backed(z=sill - ledge.height, gap=0))
        elif shop.chance(0.5):
            beside.append(
                shop.make(shop.pick("radiator", "convector"), height=min(sill, 0.8) - 0.1).backed()
            )
        self._add_opening(window, sill, beside)

    def _add_opening(self, item: Item, sill: float, beside: list[Item]) -> None:
        """Set a door or a window into a wall, where nothing stands before it."""
        clearance = self._shop.make("wall", item.width, 0.4, item.height).backed(z=sill, gap=0)
        for _ in range(_TRIES):
            wall, along = self._spot(-item.width / 2 - 0.05, item.width / 2 + 0.05)
            if self._fits(wall.holding(clearance, along)):
                half = item.width / 2
                wall.openings.append(((along - half, along + half), (sill, sill + item.height)))
                proud = self._rng.uniform(0, 0.04)  # of the wall
                set_in = wall.holding(item.at(0, proud - item.depth / 2, sill), along)
                self.items += set_in.with_riders()
                extras = [wall.holding(extra, along) for extra in beside]
                self._keep([extra for extra in extras if self._fits(extra)])
                self._reserve(wall.holding(clearance, along))
                return

    def _spot(self, left: float, right: float) -> tuple[Wall, float]:
        """A place along a wall for what reaches from ``left`` to ``right``. Corners are
        favoured."""
        lengths = np.array([wall.length for wall in self.walls])
        wall = self.walls[self._rng.choice(len(lengths), p=lengths / lengths.sum())]
        share = np.clip(self._rng.uniform(-0.25, 1.25), 0, 1)
        return wall, -left + share * max(0, wall.length - (right - left))

    def _place_at_wall(self, items: list[Item]) -> bool:
        backed = [item for item in items if item.place[1] < item.depth] or items
        left = min(item.place[0] - item.width / 2 for item in backed)
        right = max(item.place[0] + item.width / 2 for item in backed)
        for _ in range(_TRIES):
            wall, along = self._spot(left - 0.02, right + 0.02)
            if self._try([wall.holding(item, along) for item in items]):
                return True
        return False

    def _place_freely(self, items: list[Item], margin: float) -> bool:
        rng, (low, high) = self._rng, np.reshape(self.outline.bounds, (2, 2))
        for _ in range(_TRIES):
            x, y = low + (high - low) * rng.beta(2, 2, 2)
            heading = rng.integers(4) * np.pi / 2 + rng.normal(
                0, rng.choice((0.03, 0.03, 0.03, 0.6))
            )
            placed = [item.at(x, y, 0, heading) for item in items]
            if self._fits(placed[0], margin) and self._try(placed):
                return True
        return False

    def _try(self, items: list[Item]) -> bool:
        if not self._fits(items[0]):
            return False
        self._keep([item for item in items if self._fits(item)])
        return True

    def _fits(self, item: Item, margin: float = -0.02) -> bool:
        area = footprint(item, margin)
        if not self._inside.contains(area):
            return False
        bottom = float(item.place[2])
        top = bottom + item.height
        rivals = [other for other, (low, high) in self._taken if low < top and high > bottom]
        return not shapely.intersects(area, rivals).any()

    def _keep(self, items: list[Item]) -> None:
        for item in [part for carrier in items for part in carrier.with_riders()]:
            self.items.append(item)
            self._reserve(item)

    def _reserve(self, item: Item) -> None:
        # What hangs on a wall is thin, yet nothing should hang over it.
        area = footprint(item, 0.15 if self.is_simple else 0.03 if item.depth < 0.1 else 0)
        self._taken.append((area, (float(item.place[2]), float(item.place[2]) + item.height)))


def footprint(item: Item, margin: float = 0.0) -> shapely.Polygon:
    corners = _SQUARE * np.maximum(item.size[:2] + 2 * margin, 0.01)
    return shapely.polygons(corners @ rotation_about_z(item.heading)[:2, :2].T + item.place[:2])


def _outline(size: np.ndarray, rng: np.random.Generator) -> shapely.Polygon:
    """A rectangle that may lose corners, squarely or at a slant, and gain an alcove."""
    outline = shapely.polygons(_SQUARE * size)
    for corner in _SQUARE * size:
        cut, style = size * rng.uniform(0.1, 0.42, 2), rng.random()
        if style < 0.16:
            outline -= shapely.box(*(corner - cut), *(corner + cut))
        elif style < 0.2:
            outline -= shapely.polygons(corner + cut * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)]))
    if rng.random() < 0.3:
        middle = np.roll([size.max() * rng.uniform(-0.1, 0.1), 0], size.argmax())
        middle[size.argmin()] = rng.choice((-1, 1)) * size.min() / 2
        reach = rng.uniform(0.45, 1.1, 2)
        outline |= shapely.box(*(middle - reach), *(middle + reach))
    return orient(shapely.Polygon(outline.exterior).simplify(0.01))


def _walls(outline: shapely.Polygon) -> list[Wall]:
    corners = np.array(outline.exterior.coords)
    return [
        Wall(start, float(np.arctan2(run[1], run[0])), float(np.hypot(*run)))
        for start, run in zip(corners, np.diff(corners, axis=0), strict=False)
    ]
