"""A room that answers questions, and the objects that it may be given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mmlang3d.geometry.boxes import iou_matrix
from mmlang3d.io.annotations.boxes import box_rows, read_boxes_of_scan
from mmlang3d.preparation.labelled_scans import place_boxes
from mmlang3d.structures import boxes_of
from mmlang3d.structures.classes import plain_label
from mmlang3d.structures.room import FROM_LABELS, Answer, Instance, Room
from mmlang3d.utils.files import PathLike
from mmlang3d.utils.log import logger

from .answering import EncodedRoom, Grounder

Boxes = PathLike | Sequence[Any] | np.ndarray


class AnswerWithPoints(Answer):
    """``points`` has each match's :meth:`Room.points_of`, by its id."""

    points: dict[int, np.ndarray]


@dataclass(frozen=True, eq=False, kw_only=True)
class GroundedRoom(Room):
    """Made by ``GroundingInferencer.room``. It is encoded once, for its first question."""

    grounder: Grounder

    @classmethod
    def of(cls, room: Room, grounder: Grounder) -> GroundedRoom:
        return cls(**{part.name: vars(room)[part.name] for part in fields(Room)}, grounder=grounder)

    def ask(self, text: str) -> AnswerWithPoints:
        (answer,) = self.answers([text])
        return {**answer, "points": {i: self.points_of(i) for i in answer["matches"]}}

    def answers(self, texts: Sequence[str], batch_size: int = 1) -> list[Answer]:
        """``result.json``'s ``queries``. The model reads ``batch_size`` sentences at once."""
        return self.grounder.answer(self, self._encoded, texts, batch_size)

    @cached_property
    def _encoded(self) -> EncodedRoom:
        return self.grounder.encode(self)


def with_labelled_objects(room: Room) -> Room:
    """With every object of its scan that has a box, walls and floors included."""
    objects = [item for item in room.scan.objects if item.has_box]
    labels = [plain_label(item.label or "") for item in objects]
    instances = tuple(
        Instance(box, label, label, id=item.id)
        for item, box, label in zip(objects, boxes_of(objects), labels, strict=True)
    )
    return replace(room, instances=instances, origin=FROM_LABELS)


def with_given_boxes(room: Room, boxes: Boxes) -> Room:
    """``boxes`` are in the scan's own frame: a JSON file, or a list like its content."""
    if isinstance(boxes, str | OsPath):
        place, rows = str(boxes), read_boxes_of_scan(Path(boxes), room.name)
    else:
        items = boxes.tolist() if isinstance(boxes, np.ndarray | torch.Tensor) else list(boxes)
        place, rows = "the call", box_rows(items, "boxes")
    rows, warnings = place_boxes(rows, room, place)
    labels = [plain_label(row.label or "") for row in rows]
    instances = tuple(
        Instance(np.array(row.box), label, label, min(max(row.score, 0.0), 1.0), row.id, row.rgb)
        for row, label in zip(rows, labels, strict=True)
    )
    return _warned(replace(room, instances=instances, origin=f"boxes from {place}"), *warnings)


def with_missing_labels(room: Room, detected: Sequence[Instance]) -> Room:
    """Each object without a label takes that of the ``detected`` one that it overlaps most."""

    def labelled(item: Instance) -> Instance:
        (overlaps,) = iou_matrix(item.box, [other.box for other in detected])
        label = detected[overlaps.argmax()].label if overlaps.any() else "others"
        return replace(item, label=label, caption=label)

    instances = tuple(item if item.label else labelled(item) for item in room.instances)
    warning = "Boxes without a label take that of the starter detector's nearest box."
    return _warned(replace(room, instances=instances), warning)


def _warned(room: Room, *warnings: str) -> Room:
    for warning in warnings:
        logger.warning("%s", warning)
    return replace(room, warnings=(*room.warnings, *warnings))
