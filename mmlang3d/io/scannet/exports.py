"""Scans that another code base has already turned into arrays."""

from __future__ import annotations

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from mmlang3d.geometry.normals import estimated_normals, unit
from mmlang3d.io.formats.arrays import byte_colors, check_points, read_bin, read_npy
from mmlang3d.io.text import whole_number
from mmlang3d.structures import NO_OBJECT, Scan, ScanObject
from mmlang3d.structures.scan import boxed_object
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.limits import check_limit

from .alignment import aligned, checked_alignment

ALIGNED_VERTICES = "_aligned_vert.npy"
ALIGNED_BOXES = "_aligned_bbox.npy"
_NO_LABELS = "raw labels (sentences cannot be checked against the objects)"
_NO_NORMALS = "mesh normals (estimated from the points)"
_BOX_SLACK = 0.01  # metres


def scanrefer_files(vertices_file: Path) -> list[Path]:
    """Aligned vertices, raw vertices, instance labels, semantic labels and aligned boxes."""
    scan_id = vertices_file.name.removesuffix(ALIGNED_VERTICES)
    suffixes = (ALIGNED_VERTICES, "_vert.npy", "_ins_label.npy", "_sem_label.npy", ALIGNED_BOXES)
    return [vertices_file.with_name(scan_id + suffix) for suffix in suffixes]


def read_scanrefer_scan(vertices_file: Path) -> Scan:
    """From ``<scan>_aligned_vert.npy`` and the files beside it, as ScanRefer and Vote2Cap write."""
    _, raw_file, instances_file, semantics_file, boxes_file = scanrefer_files(vertices_file)
    vertices = _read_vertices(vertices_file)
    points = vertices[:, :3].astype(np.float32)
    lacks = [_NO_LABELS, "the full resolution (at most 50,000 vertices were kept)"]

    # The stored normals are in the raw frame, and the matrix was not kept: recover it.
    if raw_file.exists():
        raw = _same_length(_read_vertices(raw_file), points, raw_file)[:, :3]
        alignment = _fit_alignment(raw, points, raw_file)
    else:
        alignment = np.eye(4)
        lacks.append("the alignment (no _vert.npy to recover it from)")
    if raw_file.exists() and vertices.shape[1] == 9:
        normals = unit(vertices[:, 6:] @ alignment[:3, :3].T).astype(np.float32)
    else:
        normals = estimated_normals(points)
        lacks.append(_NO_NORMALS)

    masks = [read_npy(path) for path in (instances_file, semantics_file)]
    object_ids, objects = _objects_of_masks(points, masks, instances_file, semantics_file)
    for boxed in read_boxes(boxes_file):  # these were taken before the points were thinned
        own = points[object_ids == boxed.id]
        if (np.abs(own - boxed.center) > boxed.size / 2 + _BOX_SLACK).any():
            raise DataError(
                f"{boxes_file}: the box of object {boxed.id} does not enclose its points. "
                "Vote2Cap-DETR's single-scan export writes raw boxes under this name; "
                "use its batch export."
            )
        objects[boxed.id] = boxed
    return Scan(
        vertices_file.name.removesuffix(ALIGNED_VERTICES),
        points,
        byte_colors(vertices[:, 3:6], vertices_file),
        normals,
        object_ids,
        tuple(objects[key] for key in sorted(objects)),
        alignment,
        tuple(lacks if objects else ["objects", *lacks[1:]]),
        vertices[:, 6:].astype(np.float32) if vertices.shape[1] == 9 else None,
    )


def read_boxes(path: Path) -> tuple[ScanObject, ...]:
    """ScanRefer's ``<scan>_aligned_bbox.npy``, which leaves out walls, floors and ceilings."""
    rows = read_npy(path)
    if rows.ndim != 2 or rows.shape[1] != 8:
        raise DataError(
            f"{path}: expected 8 columns (box, NYU40 id, object id), found shape {rows.shape}. "
            "MMDetection3D's 7-column file of this name has no object ids."
        )
    objects = []
    for number, row in enumerate(rows.astype(np.float64)):
        place = f"{path}, row {number}"
        if not np.isfinite(row).all() or (row[3:6] < 0).any():
            raise DataError(f"{place}: NaN, infinity or a negative size in {row.tolist()}")
        if row.any():  # a test scan has one row of zeros
            nyu40id = whole_number(row[6], "the NYU40 id", place)
            object_id = whole_number(row[7], "the object id", place)
            objects.append(ScanObject(object_id, None, nyu40id, row[:3], row[3:6]))
    return tuple(objects)


def mmdet3d_files(points_file: Path) -> list[Path]:
    """Points, instance mask and semantic mask."""
    root = points_file.absolute().parent.parent
    return [points_file, *(root / m / points_file.name for m in ("instance_mask", "semantic_mask"))]


def read_mmdet3d_scan(points_file: Path, alignment: np.ndarray | None) -> Scan:
    """From ``points/<scan>.bin`` and its masks. ``alignment`` comes from the info files."""
    _, instances_file, semantics_file = mmdet3d_files(points_file)
    vertices = read_bin(points_file, np.float32, 6)
    check_points(vertices, points_file)
    labelled = instances_file.exists() or semantics_file.exists()
    lacks = [_NO_LABELS if labelled else "objects", _NO_NORMALS]
    if alignment is None:
        if labelled:
            raise DataError(
                f"{points_file}: its points are in the raw frame, and no scannet_infos_*.pkl "
                "beside the points folder gives its axis_align_matrix"
            )
        alignment = np.eye(4)
        lacks.append("an alignment (the raw frame is kept)")
    points = aligned(vertices[:, :3], alignment)
    if labelled:
        masks = [read_bin(path, np.int64, 1)[:, 0] for path in (instances_file, semantics_file)]
    else:
        masks = [np.zeros(len(points), dtype=np.int64)] * 2
    object_ids, objects = _objects_of_masks(points, masks, instances_file, semantics_file)
    return Scan(
        points_file.stem,
        points,
        byte_colors(vertices[:, 3:], points_file),
        estimated_normals(points),
        object_ids,
        tuple(objects.values()),
        alignment,
        tuple(lacks),
    )


def read_mmdet3d_alignments(root: Path) -> dict[str, np.ndarray]:
    """Scan id to (4, 4) matrix, from every ``scannet_infos_*.pkl`` in ``root``."""
    alignments = {}
    for path in sorted(root.glob("scannet_infos_*.pkl")):
        try:
            with path.open("rb") as stream:
                entries = _ArraysOnlyUnpickler(stream).load()["data_list"]
            matrices = {
                Path(entry["lidar_points"]["lidar_path"]).stem: entry["axis_align_matrix"]
                for entry in entries
                if "axis_align_matrix" in entry
            }
        except Exception as error:  # a damaged pickle can raise nearly anything
            raise DataError(f"{path}: not an MMDetection3D 1.x info file: {error!r}") from None
        for scan_id, matrix in matrices.items():
            alignments[scan_id] = checked_alignment(matrix, f"{path}, {scan_id}")
    return alignments


class _ArraysOnlyUnpickler(pickle.Unpickler):
    """Builds plain data and NumPy arrays; a file that names anything else runs nothing."""

    _ALLOWED = {
        ("_codecs", "encode"),
        ("numpy", "dtype"),
        ("numpy", "ndarray"),
        ("numpy.core.multiarray", "_reconstruct"),
        ("numpy.core.multiarray", "scalar"),
        ("numpy.core.numeric", "_frombuffer"),
    }

    def find_class(self, module: str, name: str) -> Any:
        if (module.replace("._core", ".core"), name) not in self._ALLOWED:
            raise pickle.UnpicklingError(f"it would run {module}.{name}")
        return super().find_class(module, name)


def _read_vertices(path: Path) -> np.ndarray:
    vertices = read_npy(path)
    if vertices.ndim != 2 or vertices.shape[1] not in (6, 9):
        raise DataError(f"{path}: expected rows of xyz, rgb and normal, found {vertices.shape}")
    check_points(vertices, path)
    return vertices


def _same_length(values: np.ndarray, points: np.ndarray, path: Path) -> np.ndarray:
    if values.shape[:1] != points.shape[:1]:
        raise DataError(f"{path}: has shape {values.shape}, but there are {len(points)} points")
    return values


def _fit_alignment(raw: np.ndarray, points: np.ndarray, path: Path) -> np.ndarray:
    design = np.column_stack([raw.astype(np.float64), np.ones(len(raw))])
    alignment = np.vstack([np.linalg.lstsq(design, points, rcond=None)[0].T, [0, 0, 0, 1]])
    if np.abs(aligned(raw, alignment) - points).max() > 1e-3:
        raise DataError(f"{path}: these are not the same points as in the aligned file")
    return checked_alignment(alignment.round(7), str(path))


def _objects_of_masks(
    points: np.ndarray,
    masks: list[np.ndarray],
    instances_file: Path,
    semantics_file: Path,
) -> tuple[np.ndarray, dict[int, ScanObject]]:
    """Per-point object ids, and the objects by id. The instance mask holds id + 1."""
    instances, semantics = masks
    for mask, path, most in ((instances, instances_file, 2**30), (semantics, semantics_file, 40)):
        _same_length(mask, points, path)
        if mask.ndim != 1 or not ((mask >= 0) & (mask <= most)).all():
            raise DataError(f"{path}: expected one number from 0 to {most} for each point")
    object_ids = instances.astype(np.int32) - 1
    objects, present = {}, np.setdiff1d(object_ids, [NO_OBJECT]).tolist()
    check_limit(len(present), "objects", instances_file)
    for object_id in present:
        own = object_ids == object_id
        nyu40id = int(np.bincount(semantics[own].astype(np.int64)).argmax())
        objects[object_id] = boxed_object(object_id, None, nyu40id, points[own])
    return object_ids, objects
