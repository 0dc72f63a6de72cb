"""Scans in SceneVerse's layout, which ViL3DRel and 3D-VisTA share. Shapes: N points."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mmlang3d.geometry.normals import estimated_normals
from mmlang3d.io.formats.arrays import byte_colors, check_points
from mmlang3d.io.pickles import read_pickle
from mmlang3d.io.text import read_json, whole_number
from mmlang3d.structures import NO_OBJECT, Scan
from mmlang3d.structures.cloud import Cloud
from mmlang3d.structures.scan import boxed_object
from mmlang3d.utils.errors import DataError, MissingDataError
from mmlang3d.utils.limits import check_limit

from .exports import NO_NORMALS, commonest_nyu40id
from .metadata import LABEL_TABLE_NAME, nyu40id_of

POINTS_FOLDER = "pcd_with_global_alignment"
_NO_ALIGNMENT = "the alignment (the points come aligned, so the raw frame is unknown)"
_NO_CLASSES = f"classes (give {LABEL_TABLE_NAME} as --labels; training needs them)"


def sceneverse_files(points_file: Path) -> list[Path]:
    """The points, SceneVerse's dictionary of labels, and ViL3DRel's list of them."""
    scan_data = points_file.absolute().parent.parent
    return [
        points_file,
        scan_data / "instance_id_to_label" / points_file.name,
        scan_data / "instance_id_to_name" / f"{points_file.stem}.json",
    ]


def read_pth_cloud(path: Path) -> Cloud:
    """The points and colours alone, of a file that stands apart from its labels."""
    points, colors, *_ = _read_columns(path)
    return Cloud(points, byte_colors(colors, path))


def read_sceneverse_scan(points_file: Path, label_table: Mapping[str, int] | None) -> Scan:
    """An object's id is its value in the instance mask. Values without a label are no object."""
    points, colors, *masks = _read_columns(points_file)
    check_points(np.hstack([points, colors]), points_file)
    points = points.astype(np.float32)
    object_ids, objects = np.full(len(points), NO_OBJECT, dtype=np.int32), []
    lacks = [NO_NORMALS, _NO_ALIGNMENT]
    if not masks or masks[-1] is None:  # as in ScanNet's test scans
        lacks.insert(0, "objects")
    else:
        instances = _checked_mask(masks[-1], len(points), points_file)
        labels_file, labels = _read_labels(points_file)
        semantics = None if label_table else _nyu40_mask(masks, len(points), points_file)
        for object_id, label in sorted(labels.items()):
            is_own = instances == object_id
            object_ids[is_own] = object_id
            nyu40id = nyu40id_of(label, label_table, labels_file)
            if semantics is not None:
                nyu40id = commonest_nyu40id(semantics[is_own])
            objects.append(boxed_object(object_id, label, nyu40id, points[is_own]))
        if not any(item.has_box for item in objects):
            raise DataError(f"{labels_file}: none of its ids is in the mask of {points_file}")
        if label_table is None and semantics is None:
            lacks.insert(0, _NO_CLASSES)
    return Scan(
        points_file.stem,
        points,
        byte_colors(colors, points_file),
        estimated_normals(points),
        object_ids,
        tuple(objects),
        np.eye(4),
        tuple(lacks),
    )


def _read_columns(path: Path) -> list[Any]:
    """xyz (N, 3), colours (N, 3), and then any masks as they stand."""
    columns = read_pickle(path)
    if not (
        isinstance(columns, tuple | list)
        and len(columns) >= 2
        and all(_is_numbers(item, 2) for item in columns[:2])
        and columns[0].shape == columns[1].shape == (len(columns[0]), 3)
    ):
        raise DataError(
            f"{path}: expected a tuple of xyz (N, 3), colours (N, 3) and masks, as SceneVerse's is"
        )
    check_limit(len(columns[0]), "points", path)
    return list(columns)


def _is_numbers(value: Any, axes: int) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "fiu" and value.ndim == axes


def _checked_mask(mask: Any, count: int, path: Path) -> np.ndarray:
    """Some of the data sets store their whole numbers as floats, or as one column."""
    mask = mask[:, 0] if _is_numbers(mask, 2) and mask.shape[1] == 1 else mask
    if not (_is_numbers(mask, 1) and len(mask) == count and (mask == np.rint(mask)).all()):
        raise DataError(f"{path}: a mask must have one whole number for each of {count} points")
    return mask


def _nyu40_mask(masks: list[Any], count: int, path: Path) -> np.ndarray | None:
    """ScanNet's files have one before the instance mask."""
    if len(masks) != 2 or masks[0] is None:
        return None
    mask = _checked_mask(masks[0], count, path)
    return mask.clip(0) if 0 < mask.max() <= 40 else None


def _read_labels(points_file: Path) -> tuple[Path, dict[int, str]]:
    """The file that has them, and the labels by object id."""
    _, dictionary_file, list_file = sceneverse_files(points_file)
    if dictionary_file.exists():
        path, content = dictionary_file, read_pickle(dictionary_file)
    elif list_file.exists():
        path, content = list_file, read_json(list_file)
    else:
        raise MissingDataError(f"{points_file} needs its labels: {dictionary_file} or {list_file}.")
    content = dict(enumerate(content)) if isinstance(content, list) else content
    if not isinstance(content, dict) or not all(isinstance(v, str) for v in content.values()):
        raise DataError(f"{path}: expected a label, as text, for each object id")
    check_limit(len(content), "objects", path)
    return path, {whole_number(k, "an object id", str(path)): str(v) for k, v in content.items()}
