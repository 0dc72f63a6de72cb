"""What the PNG and the HTML both show. Shapes: N points."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mmlang3d.geometry.boxes import iou_matrix
from mmlang3d.geometry.floor import storey_of
from mmlang3d.geometry.oriented_boxes import OrientedBox
from mmlang3d.geometry.point_grid import PointGrid
from mmlang3d.structures.cloud import Cloud

from .cutaway import is_shown

# Pairs of corners, in the order of ``box_corners``.
EDGES = [(i + a, i + b) for i in (0, 4) for a, b in ((0, 1), (1, 2), (2, 3), (3, 0))]
EDGES += [(i, i + 4) for i in range(4)]
# Each is dark enough to be read as text on white.
_PALETTE = ("#c1121f", "#1d4ed8", "#15803d", "#9333ea", "#c2570c", "#0e7490", "#be185d", "#65610d")
ROLE_COLORS = {"target": "#e00016", "anchor": "#1d4ed8", "nearest": "#9333ea"}
_LONGEST_EDGE = 0.25  # metres; a larger face could not be cut away in part
_SAME_OBJECT = 0.25  # IoU


@dataclass(frozen=True, eq=False)
class DrawnBox:
    """A box in a picture.

    Attributes:
        box: (6,), centre and size.
        listed: False gives it only a faint outline, and no caption in the PNG.
        number: its object's id; by default the lowest that is free.
        role: "target" stands out, "anchor" and "nearest" are muted, and "object" is neither.
        hue: the number whose colour it takes; by default its own.
        name: its label, where ``text`` is a caption.
        note: a further line in the page's list.
        is_hidden: it is not drawn, until the page's user asks for it.
        is_confident: if not, the page's list leaves it out while it is hidden.
        oriented: what is drawn, where ``box`` only encloses that.
        rows_among: which of some points are its own; by default those in its box.
        has_mask: ``rows_among`` follows its own points, whatever other boxes there are.
        details: what a live page's scripts need to know of it.
    """

    box: np.ndarray
    text: str
    score: float | None = None
    listed: bool = True
    number: int | None = None
    role: str = "object"
    hue: int | None = None
    name: str = ""
    note: str = ""
    is_hidden: bool = False
    is_confident: bool = True
    oriented: OrientedBox | None = None
    rows_among: Callable[[PointGrid], np.ndarray] | None = None
    has_mask: bool = False
    details: dict[str, Any] | None = None

    @property
    def outline(self) -> OrientedBox:
        return self.oriented or OrientedBox.along_axes(self.box)

    @property
    def corners(self) -> np.ndarray:
        return self.outline.corners

    @property
    def color(self) -> str:
        if not self.listed:
            return "#8a8a8a"
        hue = self.number if self.hue is None else self.hue
        return ROLE_COLORS.get(self.role) or color_of(hue or 0)

    @property
    def weight(self) -> float:
        """The width of its lines, as a multiple of an ordinary box's."""
        return {"target": 2.2, "anchor": 0.8}.get(self.role, 1.0) if self.listed else 0.25

    @property
    def label(self) -> str:
        text = "".join(c if c.isprintable() else " " for c in self.text)
        return text if self.score is None else f"{text} ({self.score:.2f})"


class AnswerRow(NamedTuple):
    """The part that the box numbered ``id`` has in an answer. ``score`` is its probability."""

    id: int
    role: str
    score: float
    note: str


class ShownAnswer(NamedTuple):
    """``verdict`` says in words how many objects match, or what was not found."""

    sentence: str
    verdict: str
    rows: Sequence[AnswerRow]


@dataclass(frozen=True, eq=False)
class Picture:
    """A room in metres with z up, and one panel of boxes for each name, such as "Input".

    ``points`` and ``normals`` are (N, 3) float, and ``colors`` (N, 3) uint8. A ``mesh`` is drawn
    in their place. The ``answers`` are about the first panel. ``floors`` are those of a ``Room``.
    """

    title: str
    points: np.ndarray
    colors: np.ndarray
    panels: dict[str, Sequence[DrawnBox]]
    normals: np.ndarray | None = None
    mesh: Cloud | None = None
    answers: Sequence[ShownAnswer] = ()
    floors: tuple[float, ...] = ()

    def storeys(self) -> list[Picture]:
        """A picture of each, lowest first, since an upper one would hide the one below."""
        if len(self.floors) < 2:
            return [self]
        return [self._storey(number) for number in range(len(self.floors))]

    def _storey(self, number: int) -> Picture:
        def is_on(heights: np.ndarray) -> np.ndarray:
            return storey_of(heights, self.floors) == number

        kept, mesh = is_on(self.points[:, 2]), self.mesh
        if mesh is not None:
            mesh = mesh.with_faces(is_on(mesh.points[mesh.triangles, 2].mean(1)))
        return Picture(
            f"{self.title}, storey {number}",
            self.points[kept],
            self.colors[kept],
            {name: [b for b in boxes if is_on(b.box[2])] for name, boxes in self.panels.items()},
            None if self.normals is None else self.normals[kept],
            mesh if mesh is not None and len(mesh.triangles) else None,
        )

    def thinned(self, count: int) -> Picture:
        """With at most ``count`` of its points."""
        kept = np.random.default_rng(0).permutation(len(self.points))[:count]
        normals = None if self.normals is None else self.normals[kept]
        return replace(self, points=self.points[kept], colors=self.colors[kept], normals=normals)

    def cut_away(self, most_points: int) -> Cloud:
        """The mesh, or else some of the points, without the ceiling and the near walls."""
        if self.mesh is not None:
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
    """Each box that has no number gets the lowest that is free."""
    taken = {item.number for item in boxes}
    free = (number for number in itertools.count() if number not in taken)
    return [replace(item, number=next(free)) if item.number is None else item for item in boxes]


def beside_ground_truth(
    predicted: Sequence[DrawnBox], gt: Sequence[DrawnBox]
) -> dict[str, Sequence[DrawnBox]]:
    """Panels in which a prediction and the ground-truth object that it found share a colour."""
    predicted, gt = numbered(predicted), numbered(gt)
    if not gt:
        return {"Objects": predicted}
    listed = [item for item in predicted if item.listed and not item.is_hidden]
    overlaps = iou_matrix([item.box for item in listed], [item.box for item in gt])
    overlaps[:, [not item.listed for item in gt]] = 0
    for item, overlap in zip(listed, overlaps, strict=True):
        if overlap.max(initial=0) >= _SAME_OBJECT:
            found = overlap.argmax()
            gt[found] = replace(gt[found], hue=item.number, role=item.role)
            overlaps[:, found] = 0
    return {"Prediction": predicted, "Ground truth": gt}


def color_of(number: int) -> str:
    return _PALETTE[number % len(_PALETTE)]
