"""A room and its objects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmlang3d.geometry.boxes import box_of_points

from .classes import NO_CLASS, class_of_nyu40

NO_OBJECT = -1


@dataclass(frozen=True, eq=False)
class ScanObject:
    """One annotated object.

    Attributes:
        id: ScanNet's ``objectId``, from 0; what sentences refer to.
        label: the raw label, such as "office chair"; None if the source has none.
        nyu40id: None if there was no label table to look it up in.
        center, size: (3,) each, of the box around its full-resolution vertices.
        has_box: False, with zero centre and size, for an object that owns no vertex.
        heading: the way that its front faces, in radians from +x towards +y; None if it has no
            front, or if the source does not say.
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
            raise ValueError(f"object {self.id} has no class: it was read without a label table")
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
        vote2cap_normals: (N, 3) float32 in the raw frame, by Vote2Cap-DETR's own recipe; None
            unless the source was a ScanNet mesh or that project's arrays.
    """

    id: str
    points: np.ndarray
    colors: np.ndarray
    normals: np.ndarray
    object_ids: np.ndarray
    objects: tuple[ScanObject, ...]
    alignment: np.ndarray
    lacks: tuple[str, ...] = ()
    vote2cap_normals: np.ndarray | None = None


def boxes_of(objects: Sequence[ScanObject]) -> np.ndarray:
    """(K, 6) float64."""
    return np.array([[*item.center, *item.size] for item in objects]).reshape(-1, 6)


def boxed_object(
    object_id: int, label: str | None, nyu40id: int | None, points: np.ndarray
) -> ScanObject:
    """An object with the box of its ``points``, of which there may be none."""
    box = box_of_points(points) if len(points) else np.zeros(6)
    return ScanObject(object_id, label, nyu40id, box[:3], box[3:], has_box=bool(len(points)))
