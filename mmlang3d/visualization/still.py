"""The PNG: a room from above one corner, with its captions in two columns. Lengths are inches."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from mmlang3d.structures import box_corners
from mmlang3d.utils.files import atomic_path

from .picture import EDGES, DrawnBox, Picture, color_of

MAX_CAPTIONS = 30
_DPI = 100
_COLUMN, _ROOM, _HEADING, _LINE = 3.9, 9.0, 0.6, 0.215
_WRAP: dict[str, Any] = {"width": 40, "max_lines": 5, "placeholder": " ..."}
_TEXT: dict[str, Any] = {"fontsize": 11, "parse_math": False, "linespacing": 1.25}
_AZIMUTH, _ELEVATION = np.deg2rad(25), np.deg2rad(55)


class _Caption(NamedTuple):
    number: int
    text: str
    pin: np.ndarray  # (2,), on the box

    @property
    def height(self) -> float:
        return _LINE * (self.text.count("\n") + 1.6)


def save_png(picture: Picture, path: Path) -> None:
    with atomic_path(path) as scratch:
        draw(picture).savefig(scratch, format="png")


def to_pixels(figure: Figure) -> np.ndarray:
    """(height, width, 3) uint8."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]


def draw(picture: Picture) -> Figure:
    """Panels stand one above the other. Each grows until its captions fit."""
    picture = picture.thinned(120_000)
    view = _View(picture)
    columns = {name: _columns(boxes, view) for name, boxes in picture.panels.items()}
    heights = {
        name: _HEADING + max(view.height, *(sum(c.height for c in side) for side in sides)) + 0.2
        for name, sides in columns.items()
    }
    width, top = _ROOM + 2 * _COLUMN, sum(heights.values())
    figure = Figure((width, top), _DPI, facecolor="white")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, top))
    axes.set_axis_off()
    for name, boxes in picture.panels.items():
        heading = f"{name}: {picture.title}"[:150]
        if (count := sum(box.listed for box in boxes)) > MAX_CAPTIONS:
            heading += f" (the first {MAX_CAPTIONS} of {count} captions)"
        axes.text(
            width / 2, top - 0.15, heading, ha="center", va="top", fontsize=14, parse_math=False
        )
        room = heights[name] - _HEADING
        middle = np.array([width / 2, top - _HEADING - room / 2])
        _draw_room(axes, view, boxes, middle)
        for sign, side in zip((-1, 1), columns[name], strict=True):
            _draw_column(axes, side, sign, middle, room)
        top -= heights[name]
    return figure


class _View:
    """An orthographic camera, and the points that it sees, farthest first."""

    def __init__(self, picture: Picture) -> None:
        right = np.array([np.cos(_AZIMUTH), np.sin(_AZIMUTH), 0])
        towards = np.array([right[1], -right[0], np.tan(_ELEVATION)]) * np.cos(_ELEVATION)
        self._axes = np.stack([right, np.cross(towards, right)], axis=1)
        points, colors = picture.points, picture.colors / 255
        if picture.normals is not None:
            facing = picture.normals @ towards
            # Near walls and the ceiling show their backs, and would hide the room.
            seen = facing > (-0.1 if (facing > -0.1).mean() > 0.3 else -2)
            points, colors = points[seen], (colors * (0.62 + 0.33 * np.abs(facing))[:, None])[seen]
        low, high = np.percentile(points @ self._axes, [0.05, 99.95], axis=0)
        span = np.maximum(high - low, 0.1)
        self._center, self._scale = (low + high) / 2, (_ROOM - 0.6) / span.max()
        self.height = span[1] * self._scale + 0.4
        order = np.argsort(points @ towards)
        self.points, self.colors = self.project(points[order]), colors[order].clip(0, 1)
        # Dots just wide enough to close the surface around them, in square points.
        spacing = KDTree(points).query(points[order], [min(5, len(points))])[0][:, 0]
        spacing = spacing.clip(max=np.percentile(spacing, 90))  # or strays become blots
        self.dot_area = np.clip(1.3 * 72 * self._scale * spacing, 1.5, 14) ** 2

    def project(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) metres to (..., 2) inches from the panel's middle."""
        flat = (points @ self._axes - self._center) * self._scale
        half = np.array([_ROOM, self.height]) / 2
        return flat.clip(-half, half)


def _columns(boxes: Sequence[DrawnBox], view: _View) -> list[list[_Caption]]:
    """The left and the right column, each from the top."""
    captions = []
    for number, item in enumerate([box for box in boxes if box.listed][:MAX_CAPTIONS]):
        pin = view.project(box_corners(item.box)[:4].mean(0))
        captions.append(
            _Caption(number, textwrap.fill(f"{number + 1}. {item.label}", **_WRAP), pin)
        )
    captions.sort(key=lambda caption: caption.pin[0])
    half = len(captions) // 2
    return [sorted(side, key=lambda c: -c.pin[1]) for side in (captions[:half], captions[half:])]


def _draw_room(axes: Any, view: _View, boxes: Sequence[DrawnBox], middle: np.ndarray) -> None:
    axes.scatter(*(view.points + middle).T, view.dot_area, view.colors, linewidths=0)
    number = 0
    for item in boxes:
        is_listed = item.listed and number < MAX_CAPTIONS
        color, width = (color_of(number), 1.6) if is_listed else ("#555555", 0.4)
        edges = view.project(box_corners(item.box))[np.array(EDGES)] + middle
        axes.add_collection(LineCollection(edges, colors=color, linewidths=width, zorder=2))
        number += is_listed


def _draw_column(
    axes: Any, captions: list[_Caption], sign: int, middle: np.ndarray, height: float
) -> None:
    gap = (height - sum(caption.height for caption in captions)) / (len(captions) + 1)
    x, y = middle[0] + sign * _ROOM / 2, middle[1] + height / 2
    for caption in captions:
        y -= gap + caption.height / 2
        color, pin = color_of(caption.number), caption.pin + middle
        place = {"ha": "left" if sign > 0 else "right", "va": "center", "multialignment": "left"}
        axes.text(x + 0.05 * sign, y, caption.text, color=color, gid="caption", **place, **_TEXT)
        axes.plot([x, pin[0]], [y, pin[1]], color=color, linewidth=0.6, alpha=0.6, zorder=3)
        badge = {"boxstyle": "round,pad=0.2", "facecolor": color, "edgecolor": "white"}
        style = {"ha": "center", "va": "center", "color": "white", "fontsize": 9, "zorder": 4}
        axes.text(*pin, str(caption.number + 1), bbox=badge, **style)
        y -= caption.height / 2
