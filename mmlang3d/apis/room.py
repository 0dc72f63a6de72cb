"""The objects that a room may be given in place of detections: labels and boxes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mmlang3d.geometry.boxes import iou_matrix
from mmlang3d.geometry.oriented_boxes import OrientedBox, box_with_corners, level_axes
from mmlang3d.io.annotations.boxes import BoxRow, box_rows, read_boxes_of_scan
from mmlang3d.preparation.labelled_scans import place_boxes
from mmlang3d.structures import boxes_of
from mmlang3d.structures.classes import plain_label
from mmlang3d.structures.frame import UPRIGHT, Frame
from mmlang3d.structures.room import FROM_LABELS, Instance, Room
from mmlang3d.utils.files import PathLike
from mmlang3d.utils.log import logger

Boxes = PathLike | Sequence[Any] | np.ndarray


def with_labelled_objects(room: Room) -> Room:
    """With every object of its scan that has a box, walls and floors included."""

    def points(object_id: int) -> np.ndarray:
        return np.flatnonzero(room.scan.object_ids == object_id)

    objects = [item for item in room.scan.objects if item.has_box]
    labels = [plain_label(item.label or "") for item in objects]
    instances = tuple(
        Instance(box, label, label, id=item.id, heading=item.heading, own_points=points(item.id))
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
    placed, warnings = place_boxes(rows, room, place)
    labels = [plain_label(row.label or "") for row in rows]
    instances = tuple(
        Instance(
            np.array(enclosing.box),
            label,
            label,
            min(max(row.score, 0.0), 1.0),
            row.id,
            row.rgb,
            oriented=_as_given(row, room.frame),
        )
        for row, enclosing, label in zip(rows, placed, labels, strict=True)
    )
    # A saved room's own objects go unseen, so saving this one must not take them for outdated.
    room = replace(room, instances=instances, origin=f"boxes from {place}", ancestors=())
    return _warned(room, *warnings)


def _as_given(row: BoxRow, frame: Frame) -> OrientedBox | None:
    """The row's own box in the models' frame, unless that lies along the axes."""
    *size, yaw = row.oriented or (*row.box[3:], 0.0)
    axes = level_axes(yaw) @ frame.alignment[:3, :3].T
    box: OrientedBox | None
    if row.corners:
        box = box_with_corners(frame.to_model(np.array(row.corners)), axes[0])
    else:
        lengths = np.abs(UPRIGHT[frame.up]) @ size * frame.metres
        box = OrientedBox(frame.to_model(np.array(row.box[:3])), lengths, axes)
    return None if box is None or box.is_along_axes else box


def with_missing_labels(room: Room, detected: Sequence[Instance]) -> Room:
    """Each object without a label takes that of the ``detected`` one that it overlaps most."""

    boxes = np.reshape([other.box for other in detected], (-1, 6))

    def labelled(item: Instance) -> Instance:
        (overlaps,) = iou_matrix(item.box, boxes)
        if not overlaps.any():
            return replace(item, label="others", caption="others")
        best = detected[overlaps.argmax()]
        return replace(item, label=best.label, caption=best.label, label_probs=best.label_probs)

    instances = tuple(item if item.label else labelled(item) for item in room.instances)
    warning = "Boxes without a label take that of the starter detector's nearest box."
    return _warned(replace(room, instances=instances), warning)


def _warned(room: Room, *warnings: str) -> Room:
    for warning in warnings:
        logger.warning("%s", warning)
    return replace(room, warnings=(*room.warnings, *warnings))
