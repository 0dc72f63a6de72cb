"""The HTML: one offline file in which a room can be orbited."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.io import to_html
from plotly.subplots import make_subplots

from mmlang3d.structures import box_corners
from mmlang3d.utils.files import atomic_path

from .picture import EDGES, DrawnBox, Picture, color_of

_QUADS = [(0, 1, 2, 3), (4, 5, 6, 7), *((i, (i + 1) % 4, (i + 1) % 4 + 4, i + 4) for i in range(4))]
_TRIANGLES = np.array([(q[0], q[i], q[i + 1]) for q in _QUADS for i in (1, 2)])
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>{title}</title>
<link rel="icon" href="data:,">
<style>
body {{ font: 15px/1.5 sans-serif; margin: 1em; }}
h1 {{ font-size: 1.2em; margin: 0; }}
section {{ display: flex; gap: 2em; }}
section > div {{ flex: 1; overflow-wrap: anywhere; }}
</style></head><body>
<h1>{title}</h1>
<p>Drag to orbit, and point at a box for its caption. Metres, with z up.</p>
{plot}
<section>{lists}</section>
</body></html>
"""


def save_html(picture: Picture, path: Path) -> None:
    picture, names = picture.thinned(60_000), list(picture.panels)
    figure = make_subplots(
        cols=len(names),
        specs=[[{"type": "scene"}] * len(names)],
        subplot_titles=[_as_text(name) for name in names],
        horizontal_spacing=0.01,
    )
    colors = [f"#{row.tobytes().hex()}" for row in picture.colors]
    cloud = {"type": "scatter3d", "mode": "markers", "hoverinfo": "skip", **_xyz(picture.points)}
    for column, boxes in enumerate(picture.panels.values(), 1):
        figure.add_traces([cloud, *_box_traces(boxes)], rows=1, cols=column)
    hidden = {f"{axis}axis": {"visible": False, "showspikes": False} for axis in "xyz"}
    figure.update_scenes(aspectmode="data", camera_eye={"x": 0.7, "y": -1.5, "z": 2.0}, **hidden)
    figure.update_layout(showlegend=False, margin={"l": 0, "r": 0, "t": 30, "b": 0})
    content = figure.to_dict()
    for trace in content["data"]:
        if trace.get("mode") == "markers":  # afterwards: plotly checks colours one by one
            trace["marker"] = {"size": 2, "color": colors}
    plot = _embedded(content)
    lists = "".join(_listing(name, boxes) for name, boxes in picture.panels.items())
    page = _PAGE.format(title=html.escape(picture.title), plot=plot, lists=lists)
    with atomic_path(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _embedded(content: dict[str, Any]) -> str:
    config = {"displaylogo": False, "showSendToCloud": False}
    options = {"div_id": "scene", "default_height": "75vh", "config": config}
    return to_html(content, full_html=False, include_plotlyjs=True, validate=False, **options)


def _box_traces(boxes: Sequence[DrawnBox]) -> Iterator[Any]:
    number = 0
    for item in boxes:
        corners, color = box_corners(item.box), color_of(number) if item.listed else "#888888"
        number += item.listed
        hover = {
            "hoverinfo": "text",
            "hovertext": _as_text(item.label),
            "hoverlabel_bgcolor": color,
        }
        # A row of NaN lifts the pen between edges.
        strokes = np.insert(corners[np.array(EDGES)], 2, np.nan, axis=1).reshape(-1, 3)
        line = {"color": color, "width": 5 if item.listed else 1}
        yield go.Scatter3d(**_xyz(strokes), mode="lines", line=line, **hover)
        if item.listed:  # faces, so that the whole box can be pointed at
            faces = dict(zip("ijk", _TRIANGLES.T, strict=True))
            yield go.Mesh3d(**_xyz(corners), **faces, color=color, opacity=0.12, **hover)


def _xyz(points: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip("xyz", points.astype(np.float32).T, strict=True))


def _as_text(label: str) -> str:
    """plotly reads tags and entities in its labels."""
    return "<br>".join(html.escape(line, quote=False) for line in textwrap.wrap(label, 50))


def _listing(name: str, boxes: Sequence[DrawnBox]) -> str:
    items = "".join(
        f'<li style="color: {color_of(number)}">{html.escape(item.label)}</li>'
        for number, item in enumerate(box for box in boxes if box.listed)
    )
    return f"<div><b>{html.escape(name)}</b><ol>{items}</ol></div>"
