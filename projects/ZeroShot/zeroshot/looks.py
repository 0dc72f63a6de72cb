"""How true an adjective is of each object, from 0 to 1. Shapes: M objects."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from itertools import product

import numpy as np
from scipy.special import expit

from mmlang3d.language.colors import color_name, has_hue

# Shade and the scanner's exposure change an object's brightness, and the lamps its tint.
_EXPOSURES = (1.0, 0.7, 0.85, 1.2, 1.45)
_TINTS = ((1.0, 1.0, 1.0), (1.06, 1.0, 0.93), (0.94, 1.0, 1.07))
# What else a speaker may say of a thing that a caption gives each colour.
_ALSO_CALLED = {
    "gray": ("white", "black"),
    "beige": ("white", "brown", "yellow"),
    "brown": ("beige", "orange", "red"),
    "white": ("gray", "beige"),
    "black": ("gray", "blue"),
    "red": ("brown", "pink", "orange", "purple"),
    "orange": ("brown", "yellow"),
    "yellow": ("beige", "brown", "orange", "green"),
    "pink": ("red", "purple"),
    "purple": ("pink", "blue"),
    "blue": ("gray", "green", "purple"),
    "green": ("blue", "gray"),
}
_LOOSELY = 0.25
_SHADES = {"black", "gray", "white", "dark", "pale"}  # which a black and white scan shows too


class Colors:
    """The colours (M, 3) of a room's objects, as RGB from 0 to 255."""

    def __init__(self, colors: np.ndarray) -> None:
        self._colors = colors

    @cached_property
    def _names(self) -> np.ndarray:
        """(M, lights): what a caption would call each, in each light. The first is as seen."""
        lights = [exposure * np.array(tint) for exposure, tint in product(_EXPOSURES, _TINTS)]
        return np.array([[color_name(rgb * light) for light in lights] for rgb in self._colors])

    def truth(self, names: Collection[str]) -> np.ndarray | None:
        """(M,) that each has one of the colours; None where the scan cannot show them."""
        if np.ptp(self._colors) <= 2 or not (has_hue(self._colors) or set(names) <= _SHADES):
            return None
        return np.max([self._truth(name) for name in names], axis=0)

    def _truth(self, name: str) -> np.ndarray:
        if name in ("dark", "pale"):
            is_dark = expit((105 - self._colors.mean(1)) / 20)
            return is_dark if name == "dark" else 1 - is_dark
        loose = [seen for seen, others in _ALSO_CALLED.items() if name in others]
        shares = (self._names == name) + _LOOSELY * np.isin(self._names, loose)
        as_seen = self._names[:, 0] == name
        return np.maximum(shares.mean(1), 0.6 * as_seen)


def measure_of(name: str, boxes: np.ndarray) -> np.ndarray | None:
    """(M,) what a word of size or height ranks by, largest first; None for any other word.

    A difference of about 0.1 is just noticeable.
    """
    sizes = boxes[:, 3:].clip(0.05)
    bulk = np.log(np.sort(sizes, axis=1)[:, 1:].prod(1) * sizes.prod(1)) / 3
    length, height = np.log(sizes[:, :2].max(1)), np.log(sizes[:, 2])
    measures = {
        ("large", "largest"): bulk,
        ("small", "smallest"): -bulk,
        ("tall", "tallest"): 1.5 * height,
        ("short", "shortest"): -1.5 * height - 0.5 * length,
        ("long", "longest"): length,
        ("narrow", "narrowest"): -length,
        ("highest",): boxes[:, 2],
        ("lowest",): -boxes[:, 2],
    }
    return next((values for names, values in measures.items() if name in names), None)


def shape_truth(name: str, boxes: np.ndarray) -> np.ndarray:
    """(M,) for "square", which a round thing's box is too, and "oblong"."""
    stretch = np.abs(np.log(boxes[:, 3].clip(0.01) / boxes[:, 4].clip(0.01)))
    is_square = expit((0.3 - stretch) / 0.08)
    return 0.3 + 0.7 * is_square if name == "square" else 1 - 0.4 * is_square
