"""What the PNG and the HTML both show. Shapes: N points."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmlang3d.geometry.boxes import iou_matrix
from mmlang3d.structures.cloud import Cloud

from .cutaway import is_shown

# Pairs of corners, in the order of ``box_corners``.
EDGES = [(i + a, i + b) for i in (0, 4) for a, b in ((0, 1), (1, 2), (2, 3), (3, 0))]
EDGES += [(i, i + 4) for i in range(4)]
# Each is dark enough to be read as text on white.
_PALETTE = ("#c1121f", "#1d4ed8", "#15803d", "#9333ea", "#c2570c", "#0e7490", "#be185d", "#65610d")
_ROLE_COLORS = {"target": "#e00016", "anchor": "#1d4ed8"}
_LONGEST_EDGE = 0.25  # metres; a larger face could not be cut away in part
_SAME_OBJECT = 0.25  # IoU


@dataclass(frozen=True, eq=False)
class DrawnBox:
    """A box in a picture.

    Attributes:
        box: (6,), centre and size.
        listed: False gives it only a faint outline, and no number.
        number: from 0; by default its place among the panel's listed boxes. It sets the colour.
        role: "target" stands out, "anchor" is muted, and "object" is neither.
    """

    box: np.ndarray
    text: str
    score: float | None = None
    listed: bool = True
    number: int | None = None
    role: str = "object"

    @property
    def badge(self) -> str:
        return str((self.number or 0) + 1)

    @property
    def color(self) -> str:
        if not self.listed:
            return "#8a8a8a"
        return _ROLE_COLORS.get(self.role) or color_of(self.number or 0)

    @property
    def weight(self) -> float:
        """The width of its lines, as a multiple of an ordinary box's."""
        return {"target": 2.2, "anchor": 0.8}.get(self.role, 1.0) if self.listed else 0.25

    @property
    def label(self) -> str:
        text = "".join(c if c.isprintable() else " " for c in self.text)
        return text if self.score is None else f"{text} ({self.score:.2f})"


@dataclass(frozen=True, eq=False)
class Picture:
    """A room in metres with z up, and one panel of boxes for each name, such as "Truth".

    ``points`` and ``normals`` are (N, 3) float, and ``colors`` (N, 3) uint8. A ``mesh`` is drawn
    in their place.
    """

    title: str
    points: np.ndarray
    colors: np.ndarray
    panels: dict[str, Sequence[DrawnBox]]
    normals: np.ndarray | None = None
    mesh: Cloud | None = None

    def thinned(self, count: int) -> Picture:
        """With at most ``count`` of its points."""
        kept = np.random.default_rng(0).permutation(len(self.points))[:count]
        normals = None if self.normals is None else self.normals[kept]
        return replace(self, points=self.points[kept], colors=self.colors[kept], normals=normals)

    def cut_away(self, most_points: int, most_faces: float = np.inf) -> Cloud:
        """The mesh, or else some of the points, without the ceiling and the near walls."""
        if self.mesh is not None and len(self.mesh.triangles) <= most_faces:
            mesh = self.mesh.subdivided(_LONGEST_EDGE, 400_000)
            middles = mesh.points[mesh.triangles].mean(1)
            shown = is_shown(middles, np.concatenate([self.points, middles]))
            return mesh.with_faces(shown) if shown.any() else mesh
        shown = np.flatnonzero(is_shown(self.points, self.points))
        kept = np.random.default_rng(0).permutation(shown if len(shown) else len(self.points))[
            :most_points
        ]
        return Cloud(
            self.points[kept],
            self.colors[kept],
            None if self.normals is None else self.normals[kept],
        )


def numbered(boxes: Sequence[DrawnBox]) -> list[DrawnBox]:
    """Each listed box that has no number gets the lowest that is free."""
    taken = {item.number for item in boxes}
    free = (number for number in itertools.count() if number not in taken)
    return [
        replace(item, number=next(free)) if item.listed and item.number is None else item
        for item in boxes
    ]


def beside_truth(
    predicted: Sequence[DrawnBox], true: Sequence[DrawnBox]
) -> dict[str, Sequence[DrawnBox]]:
    """Panels in which a prediction and the true object that it found share a number and a
    colour."""
    predicted, true = numbered(predicted), list(true)
    listed = [item for item in predicted if item.listed]
    overlaps = iou_matrix([item.box for item in listed], [item.box for item in true])
    overlaps[:, [not item.listed for item in true]] = 0
    for item, overlap in zip(listed, overlaps, strict=True):
        if overlap.max(initial=0) >= _SAME_OBJECT:
            found = overlap.argmax()
            true[found] = replace(true[found], number=item.number, role=item.role)
            overlaps[:, found] = 0
    later = itertools.count(len(listed))
    true = [
        replace(item, number=next(later)) if item.listed and item.number is None else item
        for item in true
    ]
    return {"Prediction": predicted, **({"Truth": true} if true else {})}


def color_of(number: int) -> str:
    return _PALETTE[number % len(_PALETTE)]
