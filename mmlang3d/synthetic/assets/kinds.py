"""What the catalogue says of a kind of object, and the colours that things come in."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from numpy.random import Generator

from .solids import Solid, Span

Builder = Callable[[float, float, float, Generator], list[Solid]]

COLORS = {
    "black": (32, 31, 33),
    "gray": (122, 122, 124),
    "white": (222, 220, 214),
    "beige": (200, 180, 145),
    "tan": (180, 140, 92),
    "brown": (108, 70, 42),
    "dark brown": (60, 42, 32),
    "red": (150, 42, 40),
    "orange": (205, 115, 45),
    "yellow": (205, 180, 70),
    "green": (68, 112, 66),
    "blue": (52, 76, 135),
    "purple": (100, 62, 115),
    "pink": (210, 145, 155),
    "silver": (160, 162, 166),
}
# A colour is listed as often as it should be drawn.
WOOD = ("brown", "brown", "tan", "tan", "dark brown", "beige", "white", "white", "black", "gray")
FABRIC = (*COLORS, *("black", "gray", "brown", "blue", "beige") * 2, "black", "red", "dark brown")
ENAMEL = ("white", "white", "white", "silver", "black", "beige")
METAL = ("black", "gray", "gray", "beige", "white")
WHITE, BLACK = ("white",), ("black", "black", "black", "gray")

_SOFT = ("backpack", "bag", "blanket", "clothes", "jacket", "pillow", "plant", "purse", "towel")

_LIBRARIES = {
    "0": "Blend Swap CC-0",
    "BY": "Blend Swap CC-BY",
    "K": "Kator Legaz",
    "R": "Reallusion",
    "S": "Scopia",
}


@dataclass(frozen=True)
class Kind:
    """One kind of object.

    Attributes:
        label: its class, a key of ``LABELS``; "" for walls and litter, which get no box.
        width, depth, height: the ranges of its size, in metres.
        build: draws a shape of our own; None if only the library has any.
        palette: the colours that it comes in.
        models: the library's models of it, each as "library#name".
        shape: a word for its outline, where all its shapes share one.
        variants: further builders, whose shapes are stretched to the size. Simple rooms use none.
        joint: the share of its height at which the top of one shape fits the base of another.
    """

    label: str
    width: Span
    depth: Span
    height: Span
    build: Builder | None
    palette: tuple[str, ...] = FABRIC
    models: str = ""
    shape: str = ""
    variants: tuple[Builder, ...] = ()
    joint: float | None = None

    @property
    def is_soft(self) -> bool:
        return self.label in _SOFT

    @cached_property
    def model_ids(self) -> list[str]:
        pairs = (model.split("#") for model in self.models.split())
        return [f"{_LIBRARIES[library]}#{name}" for library, name in pairs]
