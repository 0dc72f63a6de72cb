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

from mmlang3d.geometry.boxes import box_corners
from mmlang3d.structures.cloud import GRAY, Cloud
from mmlang3d.utils.files import atomic_path

from .cutaway import TOWARDS_VIEWER
from .picture import EDGES, DrawnBox, Picture, numbered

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
<p>Drag to orbit, and point at a box or its number for its caption. Metres, with z up.</p>
{plot}
<section>{lists}</section>
<script>{script}</script>
</body></html>
"""
# plotly puts each number on its box. This moves aside those that would hide another.
_SPREAD_NUMBERS = """
setInterval(() => {
  const placed = [];
  for (const badge of document.querySelectorAll("#scene .annotation")) {
    badge.style.translate = "";
    const own = badge.getBoundingClientRect();
    let down = 0;
    const hides = (other) => own.left < other.right && other.left < own.right &&
        own.top + down < other.bottom && other.top < own.bottom + down;
    for (let step = 1; placed.some(hides); step++) down = (step % 2 ? 2 : -2) * step;
    badge.style.translate = `0 ${down}px`;
    placed.push(badge.getBoundingClientRect());
  }
}, 200);
"""
_FINEST_TEXTURE = 0.04  # metres; plotly colours only vertices


def save_html(picture: Picture, path: Path) -> None:
    panels = {name: numbered(boxes) for name, boxes in picture.panels.items()}
    figure = make_subplots(
        cols=len(panels),
        specs=[[{"type": "scene"}] * len(panels)],
        subplot_titles=[_as_text(name) for name in panels],
        horizontal_spacing=0.01,
    )
    for column, boxes in enumerate(panels.values(), 1):
        figure.add_traces(list(_box_traces(boxes)) or [go.Scatter3d()], rows=1, cols=column)
        figure.update_scenes(
            annotations=[_badge(item) for item in boxes if item.listed], row=1, col=column
        )
    hidden = {f"{axis}axis": {"visible": False, "showspikes": False} for axis in "xyz"}
    eye = dict(zip("xyz", (2.3 * TOWARDS_VIEWER).tolist(), strict=True))
    figure.update_scenes(aspectmode="data", camera_eye=eye, **hidden)
    figure.update_layout(showlegend=False, margin={"l": 0, "r": 0, "t": 30, "b": 0})
    content = figure.to_dict()
    room = _room_trace(picture.cut_away(100_000, 600_000))  # afterwards: plotly checks each colour
    content["data"] += [
        room | {"scene": name} for name in content["layout"] if name.startswith("scene")
    ]
    lists = "".join(_listing(name, boxes) for name, boxes in panels.items())
    page = _PAGE.format(
        title=html.escape(picture.title),
        plot=_embedded(content),
        lists=lists,
        script=_SPREAD_NUMBERS,
    )
    with atomic_path(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _embedded(content: dict[str, Any]) -> str:
    config = {"displaylogo": False, "showSendToCloud": False}
    options = {"div_id": "scene", "default_height": "75vh", "config": config}
    return to_html(content, full_html=False, include_plotlyjs=True, validate=False, **options)


def _room_trace(room: Cloud) -> dict[str, Any]:
    if room.textures is not None:
        room = room.subdivided(_FINEST_TEXTURE, 250_000)
    is_mesh = bool(len(room.triangles))
    used, corners = (
        np.unique(room.triangles, return_inverse=True)
        if is_mesh
        else (np.arange(len(room.points)), None)
    )
    rgb = np.full((len(used), 3), GRAY) if room.colors is None else room.colors[used]
    if not is_mesh and room.normals is not None:
        rgb = rgb * (0.7 + 0.3 * np.abs(room.normals[:, 2:]))
    colors = [f"#{row.tobytes().hex()}" for row in (245 * (rgb / 255) ** 0.75).astype(np.uint8)]
    trace = {
        "hoverinfo": "skip",
        **{
            axis: values.astype(float).round(3).tolist()
            for axis, values in _xyz(room.points[used]).items()
        },
    }
    if corners is None:
        return trace | {
            "type": "scatter3d",
            "mode": "markers",
            "marker": {"size": 2, "color": colors},
        }
    faces = dict(zip("ijk", corners.reshape(-1, 3).T.tolist(), strict=True))
    lighting = {"ambient": 0.75, "diffuse": 0.35, "specular": 0, "fresnel": 0}
    return trace | faces | {"type": "mesh3d", "vertexcolor": colors, "lighting": lighting}


def _badge(item: DrawnBox) -> dict[str, Any]:
    place = dict(zip("xyz", box_corners(item.box)[:4].mean(0).tolist(), strict=True))
    look = {"showarrow": False, "bgcolor": item.color, "font": {"color": "white", "size": 12}}
    return place | look | {"text": item.badge, "hovertext": _as_text(item.label)}


def _box_traces(boxes: Sequence[DrawnBox]) -> Iterator[Any]:
    for item in boxes:
        corners, color = box_corners(item.box), item.color
        hover = {
            "hoverinfo": "text",
            "hovertext": _as_text(item.label),
            "hoverlabel_bgcolor": color,
        }
        # A row of NaN lifts the pen between edges.
        strokes = np.insert(corners[np.array(EDGES)], 2, np.nan, axis=1).reshape(-1, 3)
        line = {"color": color, "width": 4 * item.weight}
        yield go.Scatter3d(**_xyz(strokes), mode="lines", line=line, **hover)
        if item.listed:  # faces, so that the whole box can be pointed at
            faces = dict(zip("ijk", _TRIANGLES.T, strict=True))
            yield go.Mesh3d(
                **_xyz(corners),
                **faces,
                color=color,
                opacity=0.3 if item.role == "target" else 0.06,
                **hover,
            )


def _xyz(points: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip("xyz", points.astype(np.float32).T, strict=True))


def _as_text(label: str) -> str:
    """plotly reads tags and entities in its labels."""
    return "<br>".join(html.escape(line, quote=False) for line in textwrap.wrap(label, 50))


def _listing(name: str, boxes: Sequence[DrawnBox]) -> str:
    items = "".join(
        f'<li value="{item.badge}" style="color: {item.color}">{html.escape(item.label)}</li>'
        for item in sorted((box for box in boxes if box.listed), key=lambda box: box.number or 0)
    )
    return f"<div><b>{html.escape(name)}</b><ol>{items}</ol></div>"
