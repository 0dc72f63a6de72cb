"""The one result of reading a scan: its points, frame, objects and warnings."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypedDict

import numpy as np

from mmlang3d.geometry.boxes import points_in_box
from mmlang3d.geometry.floor import floor_height, storey_of
from mmlang3d.utils.errors import UserError

from .cloud import Cloud
from .frame import Frame, InputBox
from .scan import Scan

FROM_LABELS = "labels"  # the origin of a labelled scan's own objects
_FLOOR_THICKNESS = 0.04  # metres
_SURE = 0.35  # a less sure box takes no points from a larger one


@dataclass(frozen=True, eq=False)
class Instance:
    """An object in the models' frame, whether it was detected, given or labelled.

    Attributes:
        box: (6,), centre and size.
        caption: the label again, where no model has described it.
        score: how sure its detector is.
        rgb: from 0 to 255, if it was given or measured; otherwise the points in its box say.
        label_chances: its likeliest labels, each with its probability, if its detector gave them.
        heading: the way that its front faces, in radians from +x towards +y, if it has one.
        own_points: sorted indices into the points that were given, if its detector knows them.
    """

    box: np.ndarray
    label: str
    caption: str
    score: float = 1.0
    id: int = 0
    rgb: tuple[float, ...] | None = None
    label_chances: dict[str, float] | None = None
    heading: float | None = None
    own_points: np.ndarray | None = None


class RoomObject(InputBox):
    """An object as users get it: plain data, in the scan's own frame."""

    id: int
    label: str
    caption: str
    score: float
    detection_score: float  # ``score`` again, but an answer leaves this one as it is
    storey: int


class Anchor(RoomObject):
    """The object that a sentence's ``mention`` of another one means."""

    mention: str


class Answer(TypedDict):
    """``objects`` ranks all of the room's, each with its probability as ``score``. ``matches``
    has the ids of those that are meant, which may be none or several."""

    sentence: str
    target_class: str
    decoupled: list[str]
    matches: list[int]
    anchors: list[Anchor]
    objects: list[RoomObject]


@dataclass(frozen=True, eq=False)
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

    @property
    def objects(self) -> list[RoomObject]:
        return [self.describe(item) for item in self.instances]

    def describe(self, item: Instance) -> RoomObject:
        return {
            "id": item.id,
            "label": item.label,
            "caption": item.caption,
            "score": item.score,
            "detection_score": item.score,
            "storey": int(storey_of(item.box[2], self.floors)),
            **self.frame.describe_box(item.box),
        }

    def instance(self, object_id: int) -> Instance:
        for item in self.instances:
            if item.id == object_id:
                return item
        raise UserError(f"The room has no object {object_id}.")

    def points_of(self, object_id: int) -> np.ndarray:
        """The object's points, as indices into the points that were given.

        A labelled scan knows them, and so does the starter's detector. Otherwise they are those
        in its box, without the floor and without what lies in the box of a much smaller object,
        such as a chair under a table.
        """
        item = self.instance(object_id)
        if item.own_points is not None:
            return item.own_points.copy()
        box = item.box
        if self.origin == FROM_LABELS:
            return np.flatnonzero(self.scan.object_ids == object_id)
        rows = points_in_box(self.given_points, box)
        inside = self.given_points[rows]
        floor = self.floors[storey_of(box[2], self.floors)] if self.floors else self._floor
        is_own = inside[:, 2] > floor + _FLOOR_THICKNESS
        for other in self.instances:
            if other.score >= _SURE and other.box[3:].prod() < 0.5 * box[3:].prod():
                is_own[points_in_box(inside, other.box)] = False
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
