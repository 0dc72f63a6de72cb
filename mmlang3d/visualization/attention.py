"""Attention weights, on a room as seen from above. Shapes: S tokens. Lengths are metres."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from mmlang3d.utils.files import atomic_path

# One scale for every picture, so that nearly uniform weights look uniform.
_RATIOS = (1 / 8, 1 / 2, 1, 2, 8)
_COLUMNS, _ROOM_POINTS = 3, 20_000


class AttentionMap(NamedTuple):
    """One token's attention in one layer."""

    layer: str
    xyz: np.ndarray  # (S, 3)
    query: int  # the token that attends
    ratios: np.ndarray  # (S,), the heads' mean weight over the uniform weight; NaN where masked
    numbers: dict[str, float]  # such as its entropy

    @property
    def summary(self) -> str:
        return ", ".join(f"{name} {value:.3g}" for name, value in self.numbers.items())


def save_attention_maps(
    maps: Sequence[AttentionMap], points: np.ndarray, box: np.ndarray, title: str, path: Path
) -> None:
    """A panel for each map, over the room's ``points`` (N, 3), with the object's ``box`` (6,)."""
    columns, rows = min(_COLUMNS, len(maps)), math.ceil(len(maps) / _COLUMNS)
    figure = Figure((4.5 * columns + 1.5, 4.5 * rows + 0.5), layout="constrained")
    figure.suptitle(textwrap.fill(title, 50 * columns), parse_math=False)
    colors = ScalarMappable(LogNorm(_RATIOS[0], _RATIOS[-1]), "coolwarm")
    room = points[:: math.ceil(len(points) / _ROOM_POINTS)]
    for number, item in enumerate(maps, 1):
        axes = figure.add_subplot(rows, columns, number, aspect="equal", xticks=[], yticks=[])
        axes.set_title(f"{item.layer}\n{item.summary}", fontsize=10)
        axes.scatter(room[:, 0], room[:, 1], 1, "0.88", linewidths=0)
        order = np.argsort(item.ratios)[: np.isfinite(item.ratios).sum()]  # the heaviest on top
        shades = colors.to_rgba(item.ratios[order].clip(_RATIOS[0], _RATIOS[-1]))
        x, y = item.xyz[order, :2].T
        axes.scatter(x, y, 36, shades, edgecolors="0.3", linewidths=0.4)
        corner = (box[0] - box[3] / 2, box[1] - box[4] / 2)
        axes.add_patch(Rectangle(corner, box[3], box[4], fill=False, edgecolor="green"))
        axes.plot(*item.xyz[item.query, :2], marker="+", markersize=14, color="black")
    label = "Weight, over the uniform weight"
    figure.colorbar(
        colors, ax=figure.axes, ticks=_RATIOS, format="%g", label=label
    ).minorticks_off()
    with atomic_path(path) as scratch:
        figure.savefig(scratch, format="png")
