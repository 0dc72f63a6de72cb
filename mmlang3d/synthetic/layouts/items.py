"""Single objects, drawn from the catalogue and set down. Angles are radians about z."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np

from mmlang3d.synthetic.assets.casework import bare_shelves, plain_box, shelf_levels
from mmlang3d.synthetic.assets.catalog import KINDS
from mmlang3d.synthetic.assets.kinds import FABRIC, WOOD, Builder, Kind
from mmlang3d.synthetic.assets.library import Model, solids_of
from mmlang3d.synthetic.assets.solids import Solid, stretched
from mmlang3d.synthetic.assets.variation import flipped, joined, scaled, slumped, warped

from .clutter import ANYWHERE, ON_SHELVES

_TRIM_COLORS = ("black", "black", "gray", "silver", "brown", "dark brown")
_ODD_COLOR, _ODD_SIZE = 0.2, 0.3  # how often a thing leaves its kind's palette, and its sizes
_SLUMPING = ("backpack", "bag", "pillow", "purse")


@dataclass(frozen=True, eq=False)
class Item:
    """An object whose ``solids`` stand about the origin, and the place where it stands.

    Attributes:
        kind: a key of ``KINDS``.
        size: (3,) width, depth and height in metres.
        place: (3,) the middle of its underside.
        heading: rotates its front away from +y.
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
        """Rotated about the origin by ``heading``, and then shifted."""
        (u, v, up), cos, sin = self.place.tolist(), math.cos(heading), math.sin(heading)
        place = np.array([cos * u - sin * v + x, sin * u + cos * v + y, up + z])
        looks = (self.kind, self.solids, self.size, self.color, self.trim_color)
        return Item(*looks, place, self.heading + heading, self.riders)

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
    """Draws items, from the library's ``models`` and from our own builders.

    A ``simple`` one gives each kind the shapes of its first builder alone.
    """

    def __init__(
        self, models: dict[str, Model], rng: np.random.Generator, simple: bool = False
    ) -> None:
        self.models, self.rng, self._is_simple = models, rng, simple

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
        kind, size = KINDS[name], self.size_of(name, width, depth, height)
        is_varied = bool(kind.label) and not self._is_simple
        is_odd = is_varied and self.chance(_ODD_COLOR)
        color = color or self.pick(*(FABRIC + WOOD if is_odd else kind.palette))
        trim_color = color if self.chance(0.45) else self.pick(*_TRIM_COLORS)
        solids = self._solids(kind, size)
        if is_varied and kind.shape != "round" and self.chance(_ODD_SIZE):
            spreads = np.array([0.15 * (not width), 0.12 * (not depth), 0.1 * (not height)])
            factors = np.exp(spreads * self.rng.normal(size=3).clip(-2, 2))
            solids, size = scaled(solids, factors), size * factors
        return Item(name, solids, size, color, trim_color)

    def size_of(
        self,
        name: str,
        width: float | None = None,
        depth: float | None = None,
        height: float | None = None,
    ) -> np.ndarray:
        """(3,) a size for the kind ``name``. What is not given is drawn."""
        kind = KINDS[name]
        given = zip((width, depth, height), (kind.width, kind.depth, kind.height), strict=True)
        size = np.array([side or self.rng.uniform(*span) for side, span in given])
        if not self._is_simple:  # the catalogue's sizes are of scans, which widen things
            is_drawn = np.array([not width, not depth])
            size[:2] -= is_drawn * np.minimum(0.15 * size[:2], 0.06) * self.rng.random()
        if kind.shape == "round":
            size[1] = size[0]
        return size

    def _solids(self, kind: Kind, size: np.ndarray) -> list[Solid]:
        if self._is_simple:
            return self._built(kind.build, size)
        solids = self._any_shape(kind, size)
        if kind.joint and self.chance(0.3):
            solids = joined(self._any_shape(kind, size), solids, kind.joint * size[2])
        if kind.label in _SLUMPING and self.chance(0.5):
            solids = slumped(solids, size, self.rng)
        return flipped(solids) if self.chance(0.5) else solids

    def _any_shape(self, kind: Kind, size: np.ndarray) -> list[Solid]:
        known = [self.models[key] for key in kind.model_ids if key in self.models]
        builders = [kind.build, *kind.variants] if kind.build else kind.variants
        # The more models the library has of a kind, the less our own shapes are needed.
        if known and (not builders or self.chance(min(0.45, 0.09 * len(known)))):
            model = known[self.rng.integers(len(known))]
            return warped(stretched(solids_of(model), size), size, self.rng)
        build = builders[self.rng.integers(len(builders))] if builders else None
        solids = self._built(build, size)
        return solids if build is kind.build else stretched(solids, size)

    def _built(self, build: Builder | None, size: np.ndarray) -> list[Solid]:
        return (build or plain_box)(size[0] / 2, size[1] / 2, size[2], self.rng)

    def cluttered(self, item: Item, per_square_metre: float, *things: str) -> Item:
        """``item`` with the kinds ``things`` on its top, and some litter."""
        riders: list[Item] = []
        for _ in range(self.rng.poisson(per_square_metre * item.width * item.depth)):
            kinds = ANYWHERE if self.chance(0.15) else things
            thing = self.make("litter" if self.chance(0.12) else self.pick(*kinds))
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
                name = self.pick(*things or (*ON_SHELVES, "litter"))
                size = self.size_of(name)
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
