"""A room and its objects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mmlang3d.geometry.boxes import box_of_points
from mmlang3d.utils.errors import DataError

from .classes import NO_CLASS, class_of_nyu40, nyu40_name

NO_OBJECT = -1
VOTE2CAP_NORMAL = "vote2cap_normal"  # a point feature: (N, 3) in the raw frame, by their recipe


@dataclass(frozen=True, eq=False)
class ScanObject:
    """One annotated object.

    Attributes:
        id: ScanNet's ``objectId``, from 0; what sentences refer to.
        label: the raw label, such as "office chair"; None if the source has none.
        nyu40id: None if there was no label table to look it up in.
        center, size: (3,) each, of the box around its full-resolution vertices.
        has_box: False, with zero centre and size, for an object that owns no vertex.
        heading: the way that it faces, in radians from +x towards +y; None if it faces no
            way, or if the source does not say.
    """

    id: int
    label: str | None
    nyu40id: int | None
    center: np.ndarray
    size: np.ndarray
    has_box: bool = True
    heading: float | None = None

    @property
    def class_index(self) -> int:
        """An index into ``CLASSES``, or ``NO_CLASS``."""
        if self.nyu40id is None:
            raise DataError(
                f"Object {self.id} has no class: its scan was read without a label table. Give "
                "`create_data` the table as --labels."
            )
        return class_of_nyu40(self.nyu40id)

    @property
    def is_detectable(self) -> bool:
        """Whether detection and captioning count it as a ground-truth box."""
        return self.has_box and self.class_index != NO_CLASS


@dataclass(frozen=True, eq=False)
class Scan:
    """N points in the aligned frame, and the objects they form.

    Attributes:
        points: (N, 3) float32.
        colors: (N, 3) uint8 RGB.
        normals: (N, 3) float32, of unit length, or zero at a vertex without a face.
        object_ids: (N,) int32; ``NO_OBJECT`` where unannotated.
        objects: in order of id; empty for an unlabelled scan.
        alignment: (4, 4) float64, from the raw frame to the aligned one.
        lacks: what the source could not supply, in words.
        features: further columns (N, C) for each point, by name, such as multiview features. No
            rotation changes them. A ScanNet mesh brings ``VOTE2CAP_NORMAL``.
    """

    id: str
    points: np.ndarray
    colors: np.ndarray
    normals: np.ndarray
    object_ids: np.ndarray
    objects: tuple[ScanObject, ...]
    alignment: np.ndarray
    lacks: tuple[str, ...] = ()
    features: Mapping[str, np.ndarray] = field(default_factory=dict)


def has_raw_labels(objects: Sequence[ScanObject]) -> bool:
    """False where the source kept only NYU40 ids. A scan without objects lacks none."""
    return not objects or any(item.label for item in objects)


def with_nyu40_labels(objects: Sequence[ScanObject]) -> tuple[ScanObject, ...]:
    """Each labelled with the name of its NYU40 class."""
    return tuple(replace(item, label=nyu40_name(item.nyu40id)) for item in objects)


def boxes_of(objects: Sequence[ScanObject]) -> np.ndarray:
    """(K, 6) float64."""
    return np.array([[*item.center, *item.size] for item in objects]).reshape(-1, 6)


def boxed_object(
    object_id: int, label: str | None, nyu40id: int | None, points: np.ndarray
) -> ScanObject:
    """An object with the box of its ``points``, of which there may be none."""
    box = box_of_points(points) if len(points) else np.zeros(6)
    return ScanObject(object_id, label, nyu40id, box[:3], box[3:], has_box=bool(len(points)))
