"""The one result of reading a scan: its points, frame, objects and warnings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypedDict

import numpy as np
from scipy.spatial import KDTree

from mmlang3d.geometry.boxes import box_corners, box_of_points
from mmlang3d.geometry.floor import floor_height, storey_of
from mmlang3d.geometry.oriented_boxes import OrientedBox
from mmlang3d.geometry.point_grid import PointGrid
from mmlang3d.utils.errors import UserError

from .cloud import Cloud
from .frame import UPRIGHT, Frame, InputBox
from .scan import NO_OBJECT, Scan

FROM_LABELS = "labels"  # the origin of a labelled scan's own objects
CORRECTED = ", corrected"  # ends the origin of a room that the user has changed
_FLOOR_THICKNESS = 0.04  # metres
CONFIDENT_SCORE = 0.5  # an object with a lower score is a low-confidence one
_CLAIMS_POINTS = 0.35  # a box with a lower score takes no points from a larger one
_NEXT_LABELS, _LEAST_NEXT_SCORE = 3, 0.01
_NEAR = 0.06  # metres, within which a given point speaks for another


class LabelGuess(TypedDict):
    """A label that an object may have, with its probability."""

    label: str
    score: float


@dataclass(frozen=True, eq=False)
class Instance:
    """An object in the models' frame, whether it was detected, given or labelled.

    Attributes:
        box: (6,), centre and size.
        caption: the label again, where no model has described it.
        score: its detector's confidence that it is an object.
        rgb: from 0 to 255, if it was given or measured; otherwise the points in its box say.
        label_probs: its likeliest labels, each with its probability, if its detector gave them
            and the user has not corrected the label.
        heading: the way that it faces, in radians from +x towards +y, if it has one.
        own_points: sorted indices into the points that were given, if its detector knows them.
        oriented: the box as the user gave it, if that is not along the axes. ``box`` encloses it.
    """

    box: np.ndarray
    label: str
    caption: str
    score: float = 1.0
    id: int = 0
    rgb: tuple[float, ...] | None = None
    label_probs: dict[str, float] | None = None
    heading: float | None = None
    own_points: np.ndarray | None = None
    oriented: OrientedBox | None = None

    @property
    def is_confident(self) -> bool:
        return self.score >= CONFIDENT_SCORE

    @property
    def label_score(self) -> float:
        """The probability that its label is right. Some detectors give one score for both."""
        return (self.label_probs or {}).get(self.label, self.score)

    @property
    def next_labels(self) -> list[LabelGuess]:
        """The likeliest few of its other labels, best first."""
        ranked = sorted((self.label_probs or {}).items(), key=lambda pair: -pair[1])
        guesses: list[LabelGuess] = [
            {"label": label, "score": score}
            for label, score in ranked
            if label != self.label and score >= _LEAST_NEXT_SCORE
        ]
        return guesses[:_NEXT_LABELS]

    @property
    def outline(self) -> OrientedBox:
        """The box that users see."""
        return self.oriented or OrientedBox.along_axes(self.box)


class _InAnswer(TypedDict, total=False):
    detection_score: float


class RoomObject(InputBox, _InAnswer):
    """An object as users get it: plain data, in the scan's own frame.

    In an answer, ``score`` is how well it fits the sentence, and its own is ``detection_score``.
    """

    id: int
    label: str
    caption: str
    score: float
    label_score: float
    next_labels: list[LabelGuess]
    storey: int
    heading: float | None


class Anchor(RoomObject):
    """The object that a sentence's ``mention`` of another one means."""

    mention: str


class Answer(TypedDict):
    """``objects`` ranks all of the room's, each with its probability as ``score``. ``matches``
    has the ids of those that are meant, which may be none or several. With none, ``missing`` says
    what was not found, and ``nearest`` is the id of the object that comes closest to it.
    ``missing_anchors`` are the other things that the sentence names and the room lacks.
    ``unmet_relations`` has what the sentence says of its target that does not hold for a match."""

    sentence: str
    target_class: str
    decoupled: list[str]
    matches: list[int]
    missing: str | None
    nearest: int | None
    missing_anchors: list[str]
    unmet_relations: list[str]
    anchors: list[Anchor]
    objects: list[RoomObject]


@dataclass(eq=False)
class Room:
    """Preparation makes it without objects. Pictures, files and the explorer are views of it.

    Attributes:
        path: the file that was read, or only a name for points that were in memory.
        scan: the points that the models read, in their frame.
        frame: between that frame and the input's.
        warnings: what the user should check.
        steps: what was done to bring the scan into the models' frame.
        source: all that was given, in its own frame; None if that is ``scan`` itself.
        mesh: its faces in the models' frame, if it has any.
        origin: where the ``instances`` came from, in words.
        floors: the height of each storey's floor, lowest first; empty for a single storey.
        next_id: no id below it is given to a new object, so a deleted one's is never used again.
        is_saved: it was read from a saved room, so its frame and objects are settled.
        ancestors: checksums of the saved rooms that it was read from or written to. Only those may
            lose a correction to it, since its user has seen theirs.
    """

    path: Path
    name: str
    scan: Scan
    frame: Frame
    warnings: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    source: Cloud | None = None
    mesh: Cloud | None = None
    instances: tuple[Instance, ...] = ()
    origin: str = ""
    floors: tuple[float, ...] = ()
    next_id: int = 0
    is_saved: bool = False
    ancestors: tuple[str, ...] = ()

    @property
    def objects(self) -> list[RoomObject]:
        return self.describe(self.instances)

    @property
    def doubtful_ids(self) -> list[int]:
        return [item.id for item in self.instances if not item.is_confident]

    @property
    def free_id(self) -> int:
        return max([self.next_id, *(item.id + 1 for item in self.instances)])

    @property
    def is_corrected(self) -> bool:
        return self.origin.endswith(CORRECTED)

    def describe(self, items: Sequence[Instance]) -> list[RoomObject]:
        """The ``items`` as users get them."""
        if not items:
            return []
        frame = self.frame
        outlines = [item.outline for item in items]
        centers, sizes, axes = (np.array(part) for part in zip(*outlines, strict=True))
        corners = centers[:, None] + box_corners(np.c_[np.zeros_like(sizes), sizes]) @ axes
        angles = np.array([item.heading or 0.0 for item in items])
        rows = zip(
            items,
            storey_of(centers[:, 2], self.floors).tolist(),
            frame.to_input(centers).tolist(),
            (sizes @ np.abs(UPRIGHT[frame.up]) / frame.metres).tolist(),
            self.angle_of(axes[:, 0]).tolist(),
            frame.to_input(corners.reshape(-1, 3)).reshape(-1, 8, 3).tolist(),
            self.angle_of(np.c_[np.cos(angles), np.sin(angles), 0 * angles]).tolist(),
            strict=True,
        )
        return [
            {
                "id": item.id,
                "label": item.label,
                "caption": item.caption,
                "score": item.score,
                "label_score": item.label_score,
                "next_labels": item.next_labels,
                "storey": storey,
                "center": center,
                "size": size,
                "yaw": yaw,
                "corners": own_corners,
                "heading": None if item.heading is None else heading,
            }
            for item, storey, center, size, yaw, own_corners, heading in rows
        ]

    def angle_of(self, directions: np.ndarray) -> np.ndarray:
        """Radians about the input's up axis, of ``directions`` (..., 3) in the models' frame."""
        upright = directions @ self.frame.alignment[:3, :3]
        return np.arctan2(upright[..., 1], upright[..., 0]) + 0.0

    def check_frame_is(self, up: str | None, units: str | None, scale: float | None) -> None:
        """A saved room cannot be read in another way than its scan was."""
        frame = self.frame
        for given, own in ((up, frame.up), (units, frame.units), (scale, frame.scale)):
            if given not in (None, own):
                raise UserError(
                    f"{self.path} is a saved room, so its frame is settled: it has {own}, not "
                    f"{given}. To change that, start from the scan again."
                )

    def instance(self, object_id: int) -> Instance:
        try:
            return self._index.by_id[object_id]
        except (KeyError, TypeError):
            raise UserError(f"The room has no object {object_id!r}.") from None

    def points_of(self, object_id: int) -> np.ndarray:
        """The object's points, as indices into the points that were given.

        A labelled scan knows them, and so does the starter's detector. Otherwise they are those
        in its box, without the floor and without what lies in the box of a much smaller object,
        such as a chair under a table.
        """
        item = self.instance(object_id)
        if item.own_points is not None:
            return item.own_points.copy()
        return self._rows_by_box(item, self._given_grid)

    def rows_among(self, item: Instance, grid: PointGrid) -> np.ndarray:
        """Which of any points in the models' frame are the object's, as indices."""
        if item.own_points is None or not len(item.own_points):
            return self._rows_by_box(item, grid)
        own = self.given_points[item.own_points]
        region = box_of_points(np.concatenate([own[np.isfinite(own).all(1)], item.outline.corners]))
        region[3:] += 2 * _NEAR
        rows, given = grid.rows_in(region), self._given_grid.rows_in(region)
        tree = KDTree(self.given_points[given], balanced_tree=False)
        distances, nearest = tree.query(grid.points[rows], distance_upper_bound=_NEAR)
        is_own = np.append(np.isin(given, item.own_points), False)[nearest]
        far = np.flatnonzero(np.isinf(distances))  # as in the middle of a large face
        if len(far):
            is_own[far[self._rows_by_box(item, PointGrid(grid.points[rows[far]]))]] = True
        return rows[is_own]

    def object_ids(self, points: np.ndarray | None = None) -> np.ndarray:
        """(N,) int32: the object of each given point, or of other ``points`` in the models' frame.

        Of two objects that claim a point, the more confident has it, and then the smaller.
        """
        grid = None if points is None else PointGrid(points)
        ids = np.full(len(self.given_points if points is None else points), NO_OBJECT, np.int32)
        for item in sorted(self.instances, key=lambda item: (item.score, -item.box[3:].prod())):
            ids[self.points_of(item.id) if grid is None else self.rows_among(item, grid)] = item.id
        return ids

    def _rows_by_box(self, item: Instance, grid: PointGrid) -> np.ndarray:
        rows = grid.rows_in(item.outline.enclosing)
        if item.oriented:
            rows = rows[item.oriented.rows_inside(grid.points[rows])]
        inside = grid.points[rows]
        floor = self.floors[storey_of(item.box[2], self.floors)] if self.floors else self._floor
        is_own = inside[:, 2] > floor + _FLOOR_THICKNESS
        for other in self._index.smaller_ones_at(item):
            is_own[other.outline.rows_inside(inside)] = False
        return rows[is_own] if is_own.any() else rows

    @cached_property
    def given_points(self) -> np.ndarray:
        """(N, 3), in the models' frame."""
        return self.scan.points if self.source is None else self.frame.to_model(self.source.points)

    @cached_property
    def _given_grid(self) -> PointGrid:
        return PointGrid(self.given_points)

    @cached_property
    def _floor(self) -> float:
        return floor_height(self.scan.points[:, 2])

    @property
    def _index(self) -> _Index:
        """Made again whenever ``instances`` has been replaced."""
        index = vars(self).get("_last_index")
        if index is None or index.instances is not self.instances:
            index = vars(self)["_last_index"] = _Index(self.instances)
        return index


class _Index:
    """Finds a room's objects by id and by place."""

    def __init__(self, instances: Sequence[Instance]) -> None:
        self.instances, self.by_id = instances, {item.id: item for item in instances}
        self._claimants = [item for item in instances if item.score >= _CLAIMS_POINTS]
        boxes = np.reshape([item.box for item in self._claimants], (-1, 6))
        self._centers, self._sizes = PointGrid(boxes[:, :3]), boxes[:, 3:]
        self._largest = self._sizes.max(0, initial=0)

    def smaller_ones_at(self, item: Instance) -> list[Instance]:
        """Those that touch its box, have under half of its volume, and may claim its points."""
        center, size = item.box[:3], item.box[3:] + _NEAR
        near = self._centers.rows_in(np.concatenate([center, size + self._largest]))
        sizes = self._sizes[near]
        touches = (np.abs(self._centers.points[near] - center) <= (sizes + size) / 2).all(1)
        is_smaller = sizes.prod(1) < 0.5 * item.box[3:].prod()
        return [self._claimants[row] for row in near[touches & is_smaller]]
