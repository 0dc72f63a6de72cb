"""The room that users get. Places and sizes are in the scan's own frame and unit."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from mmlang3d.geometry.oriented_boxes import OrientedBox, level_axes
from mmlang3d.io.annotations.boxes import finite_array
from mmlang3d.io.saved_room import read_room, write_room
from mmlang3d.structures.frame import UPRIGHT
from mmlang3d.structures.room import CORRECTED, Answer, Instance, Room
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import PathLike
from mmlang3d.utils.limits import check_limit, check_sentence

from .captions import after_deleting, after_moving, after_renaming, completed
from .export import export

_LARGEST_BOX = 1000  # metres

Numbers = Sequence[float] | np.ndarray


class RoomGrounder(Protocol):
    """Encodes a room once, and then answers sentences about it."""

    def encode(self, room: Room) -> Any: ...

    def answer(
        self, room: Room, encoded: Any, texts: Sequence[str], batch_size: int = 1
    ) -> list[Answer]: ...


def open_room(path: PathLike) -> EditableRoom:
    """A saved room, without any model. To ask it questions, use ``GroundingInferencer.room``."""
    return EditableRoom.of(read_room(Path(path)))


@dataclass(eq=False)
class EditableRoom(Room):
    """A ``Room`` that can be corrected, saved and exported, and with a ``grounder`` asked.

    Corrections change it in place. A corrected object has the score 1, and keeps its id.
    """

    grounder: RoomGrounder | None = None
    _encoded: tuple[tuple[Instance, ...], Any] | None = field(default=None, init=False)

    @classmethod
    def of(cls, room: Room, grounder: RoomGrounder | None = None) -> EditableRoom:
        return cls(**{part.name: vars(room)[part.name] for part in fields(Room)}, grounder=grounder)

    def ask(self, text: str) -> dict[str, Any]:
        """An ``Answer``, and as ``points`` each match's :meth:`points_of` by its id.

        It is plain data, which ``json.dumps`` takes.
        """
        (answer,) = self.answers([text])
        return {**answer, "points": {i: self.points_of(i).tolist() for i in answer["matches"]}}

    def answers(self, texts: Sequence[str], batch_size: int = 1) -> list[Answer]:
        """One for each of the ``texts``, of which the model reads ``batch_size`` at once."""
        if self.grounder is None:
            raise UserError("This room takes no questions. Open it with GroundingInferencer.room.")
        if not self.instances:
            raise UserError(f"{self.path}: the room has no object to choose from.")
        if self._encoded is None or self._encoded[0] is not self.instances:
            self._encoded = (self.instances, self.grounder.encode(self))
        answers = self.grounder.answer(self, self._encoded[1], texts, batch_size)
        scores = {item.id: item.score for item in self.instances}
        for answer in answers:
            # An anchor would share its lists with its row of the ranking.
            answer["anchors"] = [copy.deepcopy(anchor) for anchor in answer["anchors"]]
            for item in (*answer["objects"], *answer["anchors"]):
                item["detection_score"] = scores[item["id"]]
        return answers

    def rename(self, object_id: int, label: str) -> None:
        """``label`` is any text, and is certain. Captions that name the object are mended."""
        old, label = self.instance(object_id), _checked_label(label)
        self._keep(
            [
                replace(item, label=label, score=1.0, label_probs=None)
                if item.id == old.id
                else item
                for item in after_renaming(self.instances, old, label)
            ]
        )

    def add(self, label: str, center: Numbers, size: Numbers, yaw: float | None = None) -> int:
        """Returns the new object's id. Without ``yaw``, in radians, it lies along the walls."""
        label = _checked_label(label)
        check_limit(len(self.instances) + 1, "objects", self.name)
        box = OrientedBox(self._center(center), self._size(size), self._axes(yaw, np.eye(3)))
        item = Instance(box.enclosing, label, label, id=self.free_id, oriented=self._oriented(box))
        self._keep([*self.instances, item])
        return item.id

    def resize(
        self,
        object_id: int,
        size: Numbers | None = None,
        center: Numbers | None = None,
        yaw: float | None = None,
    ) -> None:
        """What is not given stays. Its points are then those in the new box."""
        old = self.instance(object_id)
        box = OrientedBox(
            old.outline.center if center is None else self._center(center),
            old.outline.size if size is None else self._size(size),
            self._axes(yaw, old.outline.axes),
        )
        new = replace(
            old,
            box=box.enclosing,
            oriented=self._oriented(box),
            score=1.0,
            own_points=None,
            rgb=old.rgb if old.own_points is None else None,  # it was measured on those points
        )
        self._keep(after_moving(self.instances, old, new))

    def delete(self, *object_ids: int) -> None:
        """Captions no longer name them, and their ids are not used again."""
        if object_ids:
            self._keep(after_deleting(self.instances, *map(self.instance, object_ids)))

    def save(self, path: PathLike) -> None:
        """One file, usually ``NAME.room``, which stands in for the scan from then on."""
        self.ancestors += (write_room(self, Path(path)),)

    def export(self, path: PathLike) -> None:
        """By its suffix: an inventory (.csv), each point's object (.ply) or named boxes (.glb)."""
        export(self, Path(path))

    def _keep(self, instances: Sequence[Instance]) -> None:
        self.next_id, self.instances = self.free_id, tuple(completed(instances, self))
        self.origin = self.origin.removesuffix(CORRECTED) + CORRECTED

    def _center(self, given: Numbers) -> np.ndarray:
        center = finite_array(given, (3,))
        if center is None:
            raise UserError(f"The center must be 3 finite numbers, not {given!r:.60}.")
        return self.frame.to_model(center)

    def _size(self, given: Numbers) -> np.ndarray:
        size = finite_array(given, (3,))
        if size is None or size.min() <= 0:
            raise UserError(f"The size must be 3 positive numbers, not {given!r:.60}.")
        return np.abs(UPRIGHT[self.frame.up]) @ size * self.frame.metres

    def _axes(self, yaw: float | None, otherwise: np.ndarray) -> np.ndarray:
        if yaw is None:
            return otherwise
        angle = finite_array(yaw, ())
        if angle is None or abs(angle) > 2 * np.pi + 0.01:
            raise UserError(f"The yaw must be radians, from -2 pi to 2 pi, not {yaw!r:.60}.")
        return level_axes(float(angle) - float(self.angle_of(np.eye(3)[0])))

    def _oriented(self, box: OrientedBox) -> OrientedBox | None:
        """Its ``Instance.oriented``, once it is known to be in the room."""
        rule = "Give it in the scan's own frame and unit."
        if not box.size.max() <= _LARGEST_BOX:
            raise UserError(f"The box is {box.size.max():.3g} m across. {rule}")
        low, high = self.scan.points.min(0), self.scan.points.max(0)
        if (box.corners.max(0) < low).any() or (box.corners.min(0) > high).any():
            raise UserError(f"The box lies outside the room. {rule}")
        return None if box.is_along_axes else box


def _checked_label(label: str) -> str:
    if not isinstance(label, str) or not label.strip():
        raise UserError(f"A label must be some text, not {label!r:.60}.")
    check_sentence(label, "The label")
    return label.strip()
