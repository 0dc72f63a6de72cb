"""Single objects, drawn from the catalogue and set down. Angles are radians about z."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from mmlang3d.synthetic.assets.casework import bare_shelves, plain_box, shelf_levels
from mmlang3d.synthetic.assets.catalog import KINDS
from mmlang3d.synthetic.assets.library import Model, solids_of
from mmlang3d.synthetic.assets.solids import Solid, stretched, turn

from .clutter import ON_SHELVES

_TRIM_COLORS = ("black", "black", "gray", "silver", "brown", "dark brown")


@dataclass(frozen=True, eq=False)
class Item:
    """An object whose ``solids`` stand about the origin, and the place where it stands.

    Attributes:
        kind: a key of ``KINDS``.
        size: (3,) width, depth and height in metres.
        place: (3,) the middle of its underside.
        heading: turns its front away from +y.
        riders: what stands on it or belongs to it, placed in the item's own frame.
    """

    kind: str
    solids: list[Solid]
    size: np.ndarray
    color: str
    trim_color: str
    place: np.ndarray = field(default_factory=lambda: np.zeros(3))
    heading: float = 0.0
    riders: tuple[Item, ...] = ()

    @property
    def width(self) -> float:
        return float(self.size[0])

    @property
    def depth(self) -> float:
        return float(self.size[1])

    @property
    def height(self) -> float:
        return float(self.size[2])

    def at(self, x: float = 0, y: float = 0, z: float = 0, heading: float = 0) -> Item:
        """Turned about the origin by ``heading``, and then shifted."""
        place = turn(heading) @ self.place + (x, y, z)
        return replace(self, place=place, heading=self.heading + heading)

    def backed(self, x: float = 0, z: float = 0, gap: float = 0.02) -> Item:
        """With its back ``gap`` metres from a wall that runs along the x axis."""
        return self.at(x, self.depth / 2 + gap, z)

    def carrying(self, *riders: Item) -> Item:
        return replace(self, riders=self.riders + riders)

    def with_riders(self) -> list[Item]:
        """Itself and all that it carries, in the frame in which it stands."""
        x, y, z = self.place
        placed = (rider.at(x, y, z, self.heading) for rider in self.riders)
        return [self, *(item for rider in placed for item in rider.with_riders())]


class Workshop:
    """Draws items, from the library's ``models`` and from our own builders."""

    def __init__(self, models: dict[str, Model], rng: np.random.Generator) -> None:
        self.models, self.rng = models, rng

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def pick(self, *options: str) -> str:
        return options[self.rng.integers(len(options))]

    def make(
        self,
        name: str,
        width: float | None = None,
        depth: float | None = None,
        height: float | None = None,
        color: str | None = None,
    ) -> Item:
        """An item of the kind ``name``. What is not given is drawn."""
        kind = KINDS[name]
        spans = (kind.width, kind.depth, kind.height)
        given = zip((width, depth, height), spans, strict=True)
        size = np.array([side or self.rng.uniform(*span) for side, span in given])
        if kind.shape == "round":
            size[1] = size[0]
        color = color or self.pick(*kind.palette)
        trim_color = color if self.chance(0.45) else self.pick(*_TRIM_COLORS)
        return Item(name, self._solids(name, size), size, color, trim_color)

    def _solids(self, name: str, size: ArrayLike) -> list[Solid]:
        kind = KINDS[name]
        known = [self.models[key] for key in kind.model_ids if key in self.models]
        # The more models the library has of a kind, the less our own shapes are needed.
        if known and (kind.build is None or self.chance(min(0.55, 0.12 * len(known)))):
            return stretched(solids_of(known[self.rng.integers(len(known))]), size)
        width, depth, height = np.asarray(size)
        return (kind.build or plain_box)(width / 2, depth / 2, height, self.rng)

    def cluttered(self, item: Item, per_square_metre: float, *things: str) -> Item:
        """``item`` with litter on its top, and the kinds ``things``."""
        riders: list[Item] = []
        for _ in range(self.rng.poisson(per_square_metre * item.width * item.depth)):
            thing = self.make(self.pick(*things) if things and self.chance(0.65) else "litter")
            reach = np.maximum(0.4 * item.size[:2] - thing.size[:2] / 3, 0)
            x, y = self.rng.uniform(-reach, reach)
            thing = thing.at(x, y, item.height, self.rng.normal(0, 0.3))
            fits = thing.width < item.width and thing.depth < item.depth + 0.1
            if fits and not any(_collide(thing, other) for other in (*item.riders, *riders)):
                riders.append(thing)
        return item.carrying(*riders)

    def stocked(self, shelves: Item, *things: str) -> Item:
        """``shelves`` of our own shape, on whose boards stand things that are labelled apart."""
        riders, levels, fullness = [], shelf_levels(shelves.height), self.rng.uniform(0.4, 1)
        for z in levels[:-1]:
            x = 0.04 - shelves.width / 2
            while True:
                name = self.pick(*things or (*ON_SHELVES, "litter", "litter"))
                size = self.make(name).size
                size = np.minimum(size, (np.inf, shelves.depth, levels[1] - levels[0] - 0.05))
                if x + size[0] > shelves.width / 2:
                    break
                if self.chance(fullness):
                    y = (shelves.depth - size[1]) / 2 - self.rng.uniform(0, 0.04)
                    riders.append(self.make(name, *size).at(x + size[0] / 2, y, z))
                x += size[0] + self.rng.uniform(0.03, 0.15)
        boards = bare_shelves(shelves.width / 2, shelves.depth / 2, shelves.height, self.rng)
        return replace(shelves, solids=boards).carrying(*riders)


def _collide(a: Item, b: Item) -> bool:
    """Whether two riders of one item overlap much."""
    apart = np.abs(a.place - b.place + (0, 0, (a.height - b.height) / 2))
    return bool((apart < 0.45 * (a.size + b.size)).all())
