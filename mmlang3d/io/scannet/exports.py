"""Scans that another code base has already converted to arrays."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from mmlang3d.geometry.normals import estimated_normals, unit
from mmlang3d.io.formats.arrays import byte_colors, check_points, read_bin, read_npy
from mmlang3d.io.text import whole_number
from mmlang3d.structures import NO_OBJECT, Scan, ScanObject
from mmlang3d.structures.scan import VOTE2CAP_NORMAL, boxed_object
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.limits import check_limit

from .alignment import aligned, checked_alignment
from .infos import read_infos
from .raw import AGGREGATION, read_groups

ALIGNED_VERTICES = "_aligned_vert.npy"
ALIGNED_BOXES = "_aligned_bbox.npy"
_NO_LABELS = (
    f"raw labels (no scans/<scan>/<scan>{AGGREGATION}, so grounding learns NYU40's 40 classes)"
)
NO_NORMALS = "mesh normals (estimated from the points)"
_BOX_SLACK = 0.01  # metres


def scanrefer_files(vertices_file: Path) -> list[Path]:
    """Aligned vertices, raw vertices, instance mask, semantic mask, boxes and raw labels."""
    scan_id = vertices_file.name.removesuffix(ALIGNED_VERTICES)
    suffixes = (ALIGNED_VERTICES, "_vert.npy", "_ins_label.npy", "_sem_label.npy", ALIGNED_BOXES)
    arrays = [vertices_file.with_name(scan_id + suffix) for suffix in suffixes]
    return [*arrays, _aggregation_file(_root_of(vertices_file), scan_id)]


def read_scanrefer_scan(vertices_file: Path) -> Scan:
    """From ``<scan>_aligned_vert.npy`` and the files beside it, as ScanRefer and Vote2Cap write."""
    _, raw_file, instances_file, semantics_file, boxes_file, groups_file = scanrefer_files(
        vertices_file
    )
    vertices = _read_vertices(vertices_file)
    points = vertices[:, :3].astype(np.float32)
    lacks = ["the full resolution (at most 50,000 vertices were kept)"]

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
        lacks.append(NO_NORMALS)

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
    scan = Scan(
        vertices_file.name.removesuffix(ALIGNED_VERTICES),
        points,
        byte_colors(vertices[:, 3:6], vertices_file),
        normals,
        object_ids,
        tuple(objects[key] for key in sorted(objects)),
        alignment,
        tuple(lacks),
        {VOTE2CAP_NORMAL: vertices[:, 6:].astype(np.float32)} if vertices.shape[1] == 9 else {},
    )
    return _with_raw_labels(scan, groups_file)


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
    """Points, instance mask, semantic mask and raw labels."""
    root = _root_of(points_file)
    masks = (root / folder / points_file.name for folder in ("instance_mask", "semantic_mask"))
    return [points_file, *masks, _aggregation_file(root, points_file.stem)]


def read_mmdet3d_scan(points_file: Path, alignment: np.ndarray | None) -> Scan:
    """From ``points/<scan>.bin`` and its masks. ``alignment`` comes from the info files."""
    _, instances_file, semantics_file, groups_file = mmdet3d_files(points_file)
    vertices = read_bin(points_file, np.float32, 6)
    check_points(vertices, points_file)
    labelled = instances_file.exists() or semantics_file.exists()
    lacks = [NO_NORMALS]
    if alignment is None:
        if labelled:
            raise DataError(
                f"{points_file}: its points are in the raw frame, and no *_infos_*.pkl "
                "beside the points folder gives its axis_align_matrix, as ScanNet's do"
            )
        alignment = np.eye(4)
        lacks.append("an alignment (the raw frame is kept)")
    points = aligned(vertices[:, :3], alignment)
    if labelled:
        masks = [read_bin(path, np.int64, 1)[:, 0] for path in (instances_file, semantics_file)]
    else:
        masks = [np.zeros(len(points), dtype=np.int64)] * 2
    object_ids, objects = _objects_of_masks(points, masks, instances_file, semantics_file)
    scan = Scan(
        points_file.stem,
        points,
        byte_colors(vertices[:, 3:], points_file),
        estimated_normals(points),
        object_ids,
        tuple(objects.values()),
        alignment,
        tuple(lacks),
    )
    return _with_raw_labels(scan, groups_file)


def is_scannet_bin(points_file: Path) -> bool:
    """Whether it has masks and an alignment. S3DIS and users' own sets have only the masks."""
    has_masks = mmdet3d_files(points_file)[1].exists()
    return has_masks and points_file.stem in read_infos(_root_of(points_file)).alignments


def commonest_nyu40id(semantics: np.ndarray) -> int:
    """Among an object's points (n,); 0, which is "unannotated", if it has none."""
    return int(np.bincount(semantics.astype(np.int64), minlength=1).argmax())


def _root_of(points_file: Path) -> Path:
    return points_file.absolute().parent.parent


def _aggregation_file(root: Path, scan_id: str) -> Path:
    """Both code bases keep the raw download in ``scans``, and only it has the raw labels."""
    name = scan_id + AGGREGATION
    places = (root / "scans" / scan_id / name, root / "scans" / name)
    return next((path for path in places if path.exists()), places[0])


def _with_raw_labels(scan: Scan, aggregation_file: Path) -> Scan:
    if not scan.objects:
        return replace(scan, lacks=("objects", *scan.lacks))
    if not aggregation_file.exists():
        return replace(scan, lacks=(_NO_LABELS, *scan.lacks))
    labels = {group.object_id: group.label for group in read_groups(aggregation_file)}
    if strangers := [item.id for item in scan.objects if item.id not in labels]:
        raise DataError(
            f"{aggregation_file} has no object {strangers[0]}, which the masks of {scan.id} have. "
            "They were made from another labelling."
        )
    return replace(scan, objects=tuple(replace(o, label=labels[o.id]) for o in scan.objects))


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
        nyu40id = commonest_nyu40id(semantics[own])
        objects[object_id] = boxed_object(object_id, None, nyu40id, points[own])
    return object_ids, objects
