"""The PNG: a room from above one corner, with its captions in two columns. Lengths are inches."""

from __future__ import annotations

import itertools
import math
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox, TransformedBbox

from mmlang3d.utils.files import atomic_path

from .cutaway import RIGHT, UP
from .picture import EDGES, DrawnBox, Picture, numbered
from .render import render

MAX_CAPTIONS = 30
_DPI = 100
_OVERSAMPLING = 1.4
_LEEWAY = 2.0  # metres by which a box may widen the view of the room; the rest is cut off
_BADGE = np.array([0.27, 0.23])
_COLUMN, _ROOM, _HEADING, _LINE = 3.9, 9.0, 0.6, 0.215
_WRAP: dict[str, Any] = {"width": 40, "max_lines": 5, "placeholder": " ..."}
_TEXT: dict[str, Any] = {"fontsize": 11, "parse_math": False, "linespacing": 1.25}


class _Caption(NamedTuple):
    item: DrawnBox
    text: str
    pin: np.ndarray  # (2,), on the box

    @property
    def height(self) -> float:
        return _LINE * (self.text.count("\n") + 1.6)


class _Panel(NamedTuple):
    heading: str
    view: _View
    boxes: list[DrawnBox]
    columns: list[list[_Caption]]
    height: float


def save_png(picture: Picture, path: Path) -> None:
    with atomic_path(path) as scratch:
        draw(picture).savefig(scratch, format="png")


def to_pixels(figure: Figure) -> np.ndarray:
    """(height, width, 3) uint8."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]


def draw(picture: Picture) -> Figure:
    """Panels and storeys stand one above the other. Each grows until its captions fit."""
    picture, panels = _with_answers(picture), []
    for storey in picture.storeys():
        view = _View(storey)
        panels += [_panel(f"{name}: {storey.title}", view, b) for name, b in storey.panels.items()]
    width, top = _ROOM + 2 * _COLUMN, sum(panel.height for panel in panels)
    figure = Figure((width, top), _DPI, facecolor="white")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, top))
    axes.set_axis_off()
    for heading, view, boxes, columns, height in panels:
        axes.text(
            width / 2, top - 0.15, heading, ha="center", va="top", fontsize=14, parse_math=False
        )
        room = height - _HEADING
        middle = np.array([width / 2, top - _HEADING - room / 2])
        _draw_room(axes, view, boxes, middle)
        for sign, side in zip((-1, 1), columns, strict=True):
            _draw_column(axes, side, sign, middle, room)
        top -= height
    return figure


def _with_answers(picture: Picture) -> Picture:
    """The answers' objects carry their sentences, and every other is only outlined."""
    panels = {name: numbered(boxes) for name, boxes in picture.panels.items()}
    if picture.answers:
        name = next(iter(panels))
        by_id, listed = {item.number: item for item in panels[name]}, []
        for answer in picture.answers:
            for row in answer.rows:
                item = replace(by_id[row.id], role=row.role, score=row.score, is_hidden=False)
                said = {"anchor": row.note, "nearest": f"{answer.verdict} This is {row.note}"}
                text = f"{item.name}: {said.get(row.role, answer.sentence)}"
                listed.append(replace(item, text=text))
        used = {item.number for item in listed}
        rest = [replace(item, listed=False) for item in panels[name] if item.number not in used]
        panels[name] = listed + rest
    return replace(picture, panels=dict(panels))


def _panel(title: str, view: _View, boxes: Sequence[DrawnBox]) -> _Panel:
    drawn = [item for item in boxes if not item.is_hidden]
    heading, columns = title[:130], _columns(drawn, view)
    if (count := sum(item.listed for item in boxes)) > len(_shown(drawn)):
        heading += f" (captions of {len(_shown(drawn))} of {count})"
    height = max(view.height, *(sum(caption.height for caption in side) for side in columns))
    return _Panel(heading, view, drawn, columns, _HEADING + height + 0.2)


class _View:
    """An orthographic camera, and its image of the room."""

    def __init__(self, picture: Picture) -> None:
        room, self._axes = picture.cut_away(200_000), np.stack([RIGHT, UP], axis=1)
        used = room.points[np.unique(room.triangles)] if len(room.triangles) else room.points
        low, high = np.percentile(used @ self._axes, [0.05, 99.95], axis=0)
        boxes = [box for boxes in picture.panels.values() for box in boxes if not box.is_hidden]
        corners = np.reshape([box.corners for box in boxes], (-1, 3)) @ self._axes
        bounds = np.vstack([low, high, corners]).clip(low - _LEEWAY, high + _LEEWAY)
        low, high = bounds.min(0), bounds.max(0)
        span = np.maximum(high - low, max(0.1, (high - low).max() / 10)) * 1.03
        self._center, self._scale = (low + high) / 2, (_ROOM - 0.5) / span.max()
        self.size, self.height = span * self._scale, span[1] * self._scale + 0.4
        pixels = round(self.size[0] * _DPI * _OVERSAMPLING)
        self.image = render(room, self._center - span / 2, self._center + span / 2, pixels)

    def project(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) metres to (..., 2) inches from the panel's middle."""
        return (points @ self._axes - self._center) * self._scale


def _shown(boxes: Sequence[DrawnBox]) -> list[DrawnBox]:
    listed = [item for item in boxes if item.listed]
    return sorted(listed, key=lambda item: (item.role != "target", -(item.score or 0)))[
        :MAX_CAPTIONS
    ]


def _columns(boxes: Sequence[DrawnBox], view: _View) -> list[list[_Caption]]:
    """The left and the right column, each from the top."""
    captions: list[_Caption] = []
    for item in _shown(boxes):
        top = view.project(item.corners[:4].mean(0)).clip(-view.size / 2, view.size / 2)
        pin = _free_spot(top, [caption.pin for caption in captions])
        captions.append(_Caption(item, textwrap.fill(f"{item.number}. {item.label}", **_WRAP), pin))
    captions.sort(key=lambda caption: caption.pin[0])
    half = len(captions) // 2
    return [sorted(side, key=lambda c: -c.pin[1]) for side in (captions[:half], captions[half:])]


def _free_spot(wanted: np.ndarray, taken: list[np.ndarray]) -> np.ndarray:
    """The nearest place for a badge at which it hides no other."""
    steps = sorted(itertools.product(range(-6, 7), repeat=2), key=lambda step: math.hypot(*step))
    spots = (wanted + 0.51 * _BADGE * step for step in steps)
    return next(
        (s for s in spots if all((np.abs(s - other) >= _BADGE).any() for other in taken)), wanted
    )


def _draw_room(axes: Any, view: _View, boxes: Sequence[DrawnBox], middle: np.ndarray) -> None:
    (left, bottom), (right, top) = middle - view.size / 2, middle + view.size / 2
    axes.imshow(view.image, extent=(left, right, bottom, top), aspect="auto", zorder=1)
    frame = TransformedBbox(Bbox.from_extents(left, bottom, right, top), axes.transData)
    shown = _shown(boxes)
    for item in boxes:
        item = item if item in shown else replace(item, listed=False)
        edges = view.project(item.corners)[np.array(EDGES)] + middle
        style: dict[str, Any] = {
            "colors": item.color,
            "linewidths": 1.5 * item.weight,
            "zorder": 2 + item.weight / 10,
        }
        style["linestyles"] = "--" if item.role in ("anchor", "nearest") else "-"
        axes.add_collection(LineCollection(edges, **style)).set_clip_box(frame)


def _draw_column(
    axes: Any, captions: list[_Caption], sign: int, middle: np.ndarray, height: float
) -> None:
    gap = (height - sum(caption.height for caption in captions)) / (len(captions) + 1)
    x, y = middle[0] + sign * _ROOM / 2, middle[1] + height / 2
    for caption in captions:
        y -= gap + caption.height / 2
        color, pin = caption.item.color, caption.pin + middle
        place = {"ha": "left" if sign > 0 else "right", "va": "center", "multialignment": "left"}
        axes.text(x + 0.05 * sign, y, caption.text, color=color, gid="caption", **place, **_TEXT)
        axes.plot([x, pin[0]], [y, pin[1]], color=color, linewidth=0.6, alpha=0.6, zorder=3)
        badge = {"boxstyle": "round,pad=0.2", "facecolor": color, "edgecolor": "white"}
        style = {"ha": "center", "va": "center", "color": "white", "fontsize": 9, "zorder": 4}
        axes.text(*pin, str(caption.item.number), gid="badge", bbox=badge, **style)
        y -= caption.height / 2
