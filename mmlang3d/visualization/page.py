"""One page in which a room can be orbited: scene.html, and with ``Controls`` the explorer.

It needs no network. Its parts are in ``web``. Lengths are metres. Shapes: V vertices.
"""

from __future__ import annotations

import base64
import html
import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from mmlang3d.geometry.floor import storey_of
from mmlang3d.geometry.normals import vertex_normals
from mmlang3d.geometry.point_grid import PointGrid
from mmlang3d.structures.cloud import GRAY, Cloud
from mmlang3d.utils.files import atomic_path

from .cutaway import CEILING, cuts_of
from .picture import ROLE_COLORS, DrawnBox, Picture, ShownAnswer, numbered
from .render import lit_colors

_SCRIPTS = ("camera.js", "surface.js", "overlay.js", "picker.js", "viewer.js")
_MOST_POINTS, _MOST_FACES = 300_000, 700_000
_FINEST_EDGE = 0.06  # the page colours, tints and cuts by the vertex
_ABOVE_FLOOR = 0.04

Json = dict[str, Any]


class Controls(NamedTuple):
    """What a live page adds: HTML above and below its lists, CSS, scripts, and their data."""

    above: str = ""
    below: str = ""
    style: str = ""
    scripts: Sequence[str] = ()
    state: Json | None = None


def save_html(picture: Picture, path: Path) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(Page(picture).html(picture, Controls()))


class Page:
    """Holds a picture's surface, which is slow to make and stays the same as its boxes change."""

    def __init__(self, picture: Picture) -> None:
        storeys = picture.storeys()
        surfaces = [_surface(storey, len(storeys)) for storey in storeys]
        self._grid = PointGrid(np.concatenate([part.points for part in surfaces]))
        self._known_rows: dict[tuple[int | None, bytes], str] = {}
        self._floors, self._content = picture.floors, _surface_content(storeys, surfaces)

    def html(self, picture: Picture, controls: Controls) -> bytes:
        content = self._content | {
            "panels": self.panels(picture),
            "answers": [answer_content(answer) for answer in picture.answers],
            "state": controls.state,
        }
        page = Template(_web_file("page.html")).substitute(
            title=html.escape(picture.title),
            style=_web_file("page.css") + controls.style,
            above=controls.above,
            below=controls.below,
            content=json.dumps(content).replace("<", "\\u003c"),  # so no text ends its element
            script="\n".join([*map(_web_file, _SCRIPTS), *controls.scripts]),
        )
        return page.encode(errors="replace")

    def panels(self, picture: Picture) -> list[Json]:
        return [
            {"name": name, "objects": [self._object(item) for item in numbered(boxes)]}
            for name, boxes in picture.panels.items()
        ]

    def _object(self, item: DrawnBox) -> Json:
        return {
            "id": int(item.number or 0),
            "name": item.name or item.text,
            "text": item.text,
            "note": item.note,
            "score": item.score,
            "color": item.color,
            "role": item.role,
            "isHidden": item.is_hidden,
            "isConfident": item.is_confident,
            "isFaint": not item.listed,
            "storey": int(storey_of(item.box[2], self._floors)),
            "corners": item.corners.round(4).tolist(),
            "rows": self._packed_rows(item),
            "details": item.details,
        }

    def _packed_rows(self, item: DrawnBox) -> str:
        """Kept where they depend on no other box, so that one correction searches for one."""
        key = (item.number, item.box.tobytes())
        if item.has_mask and key in self._known_rows:
            return self._known_rows[key]
        rows = _packed(self._rows(item), "<u4")
        if item.has_mask:
            self._known_rows[key] = rows
        return rows

    def _rows(self, item: DrawnBox) -> np.ndarray:
        if item.rows_among:
            return item.rows_among(self._grid)
        rows = item.outline.rows_inside(self._grid.points)
        is_raised = self._grid.points[rows, 2] > item.corners[:, 2].min() + _ABOVE_FLOOR
        return rows[is_raised] if is_raised.any() else rows


def answer_content(answer: ShownAnswer) -> Json:
    rows = [row._asdict() | {"color": ROLE_COLORS[row.role]} for row in answer.rows]
    return {"sentence": answer.sentence, "verdict": answer.verdict, "rows": rows}


def _surface(storey: Picture, share: int) -> Cloud:
    """Its mesh with only the vertices in use, or else its points. ``share`` divides the budget."""
    mesh = storey.mesh
    if mesh is None or len(mesh.triangles) > _MOST_FACES:
        few = storey.thinned(_MOST_POINTS // share)
        return Cloud(few.points, few.colors, few.normals)
    mesh = mesh.subdivided(_FINEST_EDGE, _MOST_FACES // (2 * share))
    used, triangles = np.unique(mesh.triangles, return_inverse=True)
    points, triangles = mesh.points[used], triangles.reshape(-1, 3)
    colors = np.full(points.shape, GRAY) if mesh.colors is None else mesh.colors[used]
    return Cloud(points, colors, vertex_normals(points, triangles), triangles)


def _surface_content(storeys: list[Picture], surfaces: list[Cloud]) -> Json:
    """The storeys' vertices follow one another, and so do their faces."""
    is_mesh = all(len(part.triangles) for part in surfaces)
    ranges, cuts, triangles, vertex_count, drawn_count = [], [], [], 0, 0
    for storey, part in zip(storeys, surfaces, strict=True):
        cut = cuts_of(part.points, np.concatenate([storey.points, part.points]))
        cuts.append(cut * bool((cut == 0).any()))
        below = part.points[(cuts[-1] & CEILING) == 0]
        low, high = np.percentile(below, [0.05, 99.95], axis=0).tolist()
        count = part.triangles.size if is_mesh else len(part.points)
        ranges.append({"first": drawn_count, "count": count, "low": low, "high": high})
        triangles.append(part.triangles + vertex_count)
        vertex_count, drawn_count = vertex_count + len(part.points), drawn_count + count
    colors = [lit_colors(np.asarray(part.colors), part.normals) for part in surfaces]
    return {
        "storeys": ranges,
        "positions": _packed(np.concatenate([part.points for part in surfaces]), "<f4"),
        "colors": _packed(np.concatenate(colors), "u1"),
        "cuts": _packed(np.concatenate(cuts), "u1"),
        "triangles": _packed(np.concatenate(triangles), "<u4") if is_mesh else "",
        "pointSize": 0 if is_mesh else _point_size(surfaces[0].points),
    }


def _point_size(points: np.ndarray) -> float:
    """Just wide enough to close most of the surface."""
    sample = points[:: 1 + len(points) // 2000]
    spacing = KDTree(points, balanced_tree=False).query(sample, [min(5, len(points))])[0]
    return float(1.5 * np.percentile(spacing, 75))


def _packed(values: np.ndarray, dtype: str) -> str:
    return base64.b64encode(np.ascontiguousarray(values, dtype).tobytes()).decode()


def _web_file(name: str) -> str:
    return (files("mmlang3d.visualization") / "web" / name).read_text(encoding="utf-8")
