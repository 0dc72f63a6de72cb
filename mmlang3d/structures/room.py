"""The one result of reading a scan: its points, frame, objects and warnings."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypedDict

import numpy as np
from scipy.spatial import KDTree

from mmlang3d.geometry.boxes import box_of_points, points_in_box
from mmlang3d.geometry.floor import floor_height, storey_of
from mmlang3d.geometry.oriented_boxes import OrientedBox
from mmlang3d.utils.errors import UserError

from .cloud import Cloud
from .frame import Frame, InputBox
from .scan import NO_OBJECT, Scan

FROM_LABELS = "labels"  # the origin of a labelled scan's own objects
_FLOOR_THICKNESS = 0.04  # metres
CONFIDENT_SCORE = 0.5  # an object with a lower score is doubtful
_CLAIMS_POINTS = 0.35  # a less sure box takes no points from a larger one
_NEAR = 0.06  # metres, within which a given point speaks for another


@dataclass(frozen=True, eq=False)
class Instance:
    """An object in the models' frame, whether it was detected, given or labelled.

    Attributes:
        box: (6,), centre and size.
        caption: the label again, where no model has described it.
        score: how sure its detector is.
        rgb: from 0 to 255, if it was given or measured; otherwise the points in its box say.
        label_probs: its likeliest labels, each with its probability, if its detector gave them.
        heading: the way that its front faces, in radians from +x towards +y, if it has one.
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
    def outline(self) -> OrientedBox:
        """The box that users see."""
        return self.oriented or OrientedBox.along_axes(self.box)


class RoomObject(InputBox):
    """An object as users get it: plain data, in the scan's own frame."""

    id: int
    label: str
    caption: str
    score: float
    storey: int
    heading: float | None


class Anchor(RoomObject):
    """The object that a sentence's ``mention`` of another one means."""

    mention: str


class Answer(TypedDict):
    """``objects`` ranks all of the room's, each with its probability as ``score``. ``matches``
    has the ids of those that are meant, which may be none or several. With none, ``missing`` says
    what was not found, and ``nearest`` is the id of the object that comes closest to it.
    ``missing_anchors`` are the other things that the sentence names and the room lacks."""

    sentence: str
    target_class: str
    decoupled: list[str]
    matches: list[int]
    missing: str | None
    nearest: int | None
    missing_anchors: list[str]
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

    @property
    def objects(self) -> list[RoomObject]:
        return [self.describe(item) for item in self.instances]

    @property
    def doubtful_ids(self) -> list[int]:
        return [item.id for item in self.instances if not item.is_confident]

    @property
    def free_id(self) -> int:
        return max([self.next_id, *(item.id + 1 for item in self.instances)])

    def describe(self, item: Instance) -> RoomObject:
        outline, heading = item.outline, item.heading
        return {
            "id": item.id,
            "label": item.label,
            "caption": item.caption,
            "score": item.score,
            "storey": int(storey_of(item.box[2], self.floors)),
            **self.frame.describe_box(np.concatenate([outline.center, outline.size])),
            "yaw": self.angle_of(outline.axes[0]),
            "corners": self.frame.to_input(outline.corners).tolist(),
            "heading": None
            if heading is None
            else self.angle_of(np.array([np.cos(heading), np.sin(heading), 0])),
        }

    def angle_of(self, direction: np.ndarray) -> float:
        """Radians about the input's up axis, of a ``direction`` (3,) in the models' frame."""
        x, y, _ = direction @ self.frame.alignment[:3, :3]
        return float(np.arctan2(y, x)) + 0.0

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
        for item in self.instances:
            if item.id == object_id:
                return item
        raise UserError(f"The room has no object {object_id!r}.")

    def points_of(self, object_id: int) -> np.ndarray:
        """The object's points, as indices into the points that were given.

        A labelled scan knows them, and so does the starter's detector. Otherwise they are those
        in its box, without the floor and without what lies in the box of a much smaller object,
        such as a chair under a table.
        """
        item = self.instance(object_id)
        if item.own_points is not None:
            return item.own_points.copy()
        return self._rows_by_box(item, self.given_points)

    def rows_among(self, item: Instance, points: np.ndarray) -> np.ndarray:
        """Which of any ``points`` (N, 3) in the models' frame are the object's, as indices."""
        if item.own_points is None or not len(item.own_points):
            return self._rows_by_box(item, points)
        own = self.given_points[item.own_points]
        region = box_of_points(np.concatenate([own[np.isfinite(own).all(1)], item.outline.corners]))
        region[3:] += 2 * _NEAR
        rows, given = points_in_box(points, region), points_in_box(self.given_points, region)
        tree = KDTree(self.given_points[given], balanced_tree=False)
        distances, nearest = tree.query(points[rows], distance_upper_bound=_NEAR)
        is_own = np.append(np.isin(given, item.own_points), False)[nearest]
        far = np.flatnonzero(np.isinf(distances))  # as in the middle of a large face
        is_own[far[self._rows_by_box(item, points[rows[far]])]] = True
        return rows[is_own]

    def object_ids(self, points: np.ndarray | None = None) -> np.ndarray:
        """(N,) int32: the object of each given point, or of other ``points`` in the models' frame.

        Of two objects that claim a point, the surer has it, and then the smaller.
        """
        ids = np.full(len(self.given_points if points is None else points), NO_OBJECT, np.int32)
        for item in sorted(self.instances, key=lambda item: (item.score, -item.box[3:].prod())):
            rows = self.points_of(item.id) if points is None else self.rows_among(item, points)
            ids[rows] = item.id
        return ids

    def _rows_by_box(self, item: Instance, points: np.ndarray) -> np.ndarray:
        rows = item.outline.rows_inside(points)
        inside, volume = points[rows], item.box[3:].prod()
        floor = self.floors[storey_of(item.box[2], self.floors)] if self.floors else self._floor
        is_own = inside[:, 2] > floor + _FLOOR_THICKNESS
        for other in self.instances:
            if other.score >= _CLAIMS_POINTS and other.box[3:].prod() < 0.5 * volume:
                is_own[other.outline.rows_inside(inside)] = False
        return rows[is_own] if is_own.any() else rows

    @cached_property
    def given_points(self) -> np.ndarray:
        """In the models' frame, and column by column, since a box is sought along x first."""
        if self.source is None:
            return np.asfortranarray(self.scan.points)
        return np.asfortranarray(self.frame.to_model(self.source.points))

    @cached_property
    def _floor(self) -> float:
        return floor_height(self.scan.points[:, 2])
