"""What the PNG and the HTML both show. Shapes: N points."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

# Pairs of corners, in the order of ``box_corners``.
EDGES = [(i + a, i + b) for i in (0, 4) for a, b in ((0, 1), (1, 2), (2, 3), (3, 0))]
EDGES += [(i, i + 4) for i in range(4)]
# Each is dark enough to be read as text on white.
_PALETTE = ("#c1121f", "#1d4ed8", "#15803d", "#9333ea", "#c2570c", "#0e7490", "#be185d", "#65610d")


@dataclass(frozen=True, eq=False)
class DrawnBox:
    """``box`` (6,) is centre and size. A box that is not ``listed`` gets only a faint outline."""

    box: np.ndarray
    text: str
    score: float | None = None
    listed: bool = True

    @property
    def label(self) -> str:
        text = "".join(c if c.isprintable() else " " for c in self.text)
        return text if self.score is None else f"{text} ({self.score:.2f})"


@dataclass(frozen=True, eq=False)
class Picture:
    """A room in metres with z up, and one panel of boxes for each name, such as "Truth".

    ``points`` and ``normals`` are (N, 3) float, and ``colors`` (N, 3) uint8.
    """

    title: str
    points: np.ndarray
    colors: np.ndarray
    panels: dict[str, Sequence[DrawnBox]]
    normals: np.ndarray | None = None

    def thinned(self, count: int) -> Picture:
        kept = np.random.default_rng(0).permutation(len(self.points))[:count]
        normals = None if self.normals is None else self.normals[kept]
        return replace(self, points=self.points[kept], colors=self.colors[kept], normals=normals)


def color_of(number: int) -> str:
    return _PALETTE[number % len(_PALETTE)]
