"""A raw ScanNet v2 scan folder."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmlang3d.geometry.normals import estimated_normals, last_face_normals, vertex_normals
from mmlang3d.io.formats.arrays import check_points
from mmlang3d.io.formats.ply import read_ply
from mmlang3d.io.text import SCANNET_SOURCE, read_json, read_text, whole_number
from mmlang3d.structures import NO_OBJECT, Scan, ScanObject
from mmlang3d.structures.scan import VOTE2CAP_NORMAL, boxed_object
from mmlang3d.utils.errors import DataError, MissingDataError
from mmlang3d.utils.limits import check_limit
from mmlang3d.utils.log import logger

from .alignment import aligned, checked_alignment
from .metadata import nyu40id_of

MESH = "_vh_clean_2.ply"
SEGMENTS = "_vh_clean_2.0.010000.segs.json"
AGGREGATION = ".aggregation.json"
INFO = ".txt"
_MOST_STRANGERS = 0.2  # the share of its segments that a labelling of this mesh may not find


class Group(NamedTuple):
    object_id: int
    label: str
    segments: np.ndarray


def scan_id_of(folder: Path) -> str:
    """From the mesh's name, so that a renamed copy of the folder still reads."""
    meshes = sorted(folder.glob(f"[!.]*{MESH}"))
    return meshes[0].name.removesuffix(MESH) if len(meshes) == 1 else folder.absolute().name


def scan_files(folder: Path) -> list[Path]:
    """The mesh, segments, aggregation and info files, whether they exist or not."""
    scan_id = scan_id_of(folder)
    return [folder / f"{scan_id}{suffix}" for suffix in (MESH, SEGMENTS, AGGREGATION, INFO)]


def read_scannet_scan(folder: Path, label_table: Mapping[str, int] | None = None) -> Scan:
    """Without segments and aggregation, as in the test split, the scan has no objects."""
    mesh_file, segments_file, aggregation_file, info_file = scan_files(folder)
    mesh = read_ply(mesh_file)
    if mesh.colors is None:
        raise DataError(f"{mesh_file}: the vertices have no red, green, blue")
    check_points(mesh.points, mesh_file)
    labelled = segments_file.exists() or aggregation_file.exists()
    lacks = [] if labelled else ["objects"]

    alignment = _read_alignment(info_file) if labelled or info_file.exists() else None
    if alignment is None:
        if labelled:
            raise DataError(f"{info_file}: no axisAlignment line, which a labelled v2 scan has")
        alignment = np.eye(4)
        lacks.append("an alignment (the raw frame is kept)")
    points = aligned(mesh.points, alignment)

    features = {}
    if len(mesh.triangles):
        normals = vertex_normals(points, mesh.triangles)
        features[VOTE2CAP_NORMAL] = last_face_normals(mesh.points, mesh.triangles)
    else:
        normals = estimated_normals(points)
        lacks.append("mesh normals (estimated from the points)")

    object_ids = np.full(len(points), NO_OBJECT, dtype=np.int32)
    objects: list[ScanObject] = []
    if labelled:
        labels = _assign_objects(object_ids, segments_file, aggregation_file)
        for object_id, label in sorted(labels.items()):
            nyu40id = nyu40id_of(label, label_table, aggregation_file)
            objects.append(boxed_object(object_id, label, nyu40id, points[object_ids == object_id]))
    return Scan(
        scan_id_of(folder),
        points,
        mesh.colors,
        normals,
        object_ids,
        tuple(objects),
        alignment,
        tuple(lacks),
        features,
    )


def _read_alignment(path: Path) -> np.ndarray | None:
    if not path.exists():
        raise MissingDataError(f"{path}, which holds the alignment, is missing. {SCANNET_SOURCE}.")
    for number, line in enumerate(read_text(path).split("\n"), 1):
        key, _, value = line.partition("=")
        if key.strip().lower() == "axisalignment":
            return checked_alignment(value.split(), f"{path}, line {number}")
    return None


def _assign_objects(
    object_ids: np.ndarray, segments_file: Path, aggregation_file: Path
) -> dict[int, str]:
    """Fill ``object_ids`` and return each object's label. A later group takes over a segment."""
    segments = _integers(_member(read_json(segments_file), "segIndices", str(segments_file)))
    if segments is None or len(segments) != len(object_ids):
        found = "is not a list of integers" if segments is None else f"has {len(segments)} entries"
        raise DataError(
            f"{segments_file}: segIndices {found}, but the mesh has {len(object_ids)} vertices"
        )
    known, segment_of_vertex = np.unique(segments, return_inverse=True)
    owner = np.full(len(known), NO_OBJECT, dtype=np.int32)

    labels: dict[int, str] = {}
    listed, strangers = 0, []
    for object_id, label, members in read_groups(aggregation_file):
        labels[object_id] = label
        listed += len(members)
        strangers += members[~np.isin(members, known)].tolist()
        owner[np.isin(known, members)] = object_id
    if strangers:
        fault = f"{len(strangers)} of its {listed} segments are not in {segments_file.name}"
        if len(strangers) > _MOST_STRANGERS * listed:
            raise DataError(f"{aggregation_file}: {fault}, so it labels another mesh.")
        logger.warning("%s: %s, such as %d.", aggregation_file, fault, strangers[0])
    object_ids[:] = owner[segment_of_vertex]
    return labels


def read_groups(aggregation_file: Path) -> list[Group]:
    """In the file's order. Several groups may form one object."""
    entries = _member(read_json(aggregation_file), "segGroups", str(aggregation_file))
    if not isinstance(entries, list):
        raise DataError(f"{aggregation_file}: segGroups is not a list")
    check_limit(len(entries), "objects", aggregation_file)
    labels: dict[int, str] = {}
    groups = []
    for number, entry in enumerate(entries):
        place = f"{aggregation_file}, group {number}"
        object_id = whole_number(_member(entry, "objectId", place), "objectId", place)
        label = _member(entry, "label", place)
        segments = _integers(_member(entry, "segments", place))
        if not isinstance(label, str) or segments is None:
            raise DataError(f"{place}: needs a text label and a list of segment numbers")
        if labels.setdefault(object_id, label) != label:
            raise DataError(f"{place}: object {object_id} is already a {labels[object_id]!r}")
        groups.append(Group(object_id, label, segments))
    return groups


def _member(content: Any, key: str, place: str) -> Any:
    if not isinstance(content, dict) or key not in content:
        raise DataError(f"{place}: no {key}")
    return content[key]


def _integers(values: Any) -> np.ndarray | None:
    try:
        array = np.array(values, dtype=np.float64)
    except (ValueError, TypeError, OverflowError):
        return None
    whole = array.ndim == 1 and (np.abs(array) < 2**53).all() and (array == np.rint(array)).all()
    return array.astype(np.int64) if whole else None
