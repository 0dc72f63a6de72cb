"""A generated room as a raw ScanNet folder. Shapes: N points, F triangles."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import Delaunay

from mmlang3d.geometry.normals import voxel_means
from mmlang3d.io.scannet import raw
from mmlang3d.structures import NO_OBJECT, Scan
from mmlang3d.structures.cloud import Cloud
from mmlang3d.utils.files import write_json

from .assets.solids import rotation_about_z
from .labelling import LabelledRoom
from .scanner import SIMPLE_SPACING

_SHELL_SPACING = 0.14  # metres; ScanNet's meshes are also coarse where they are flat
_LONGEST_EDGE = 2.6  # spacings


def write_scannet_folder(
    folder: Path, room: LabelledRoom, labelled: bool, rng: np.random.Generator
) -> None:
    """``room`` is a simple one. As in a real scan, the mesh lies anyhow, and a matrix aligns it."""
    scan, faces = _meshed(room.scan)
    rotation, shift = (
        rotation_about_z(rng.uniform(0, 2 * np.pi)),
        rng.uniform(-4, 4, 3) * (1, 1, 0.02),
    )
    folder.mkdir(parents=True, exist_ok=True)
    mesh = Cloud((scan.points - shift) @ rotation, scan.colors, triangles=faces)
    _write_ply(folder / f"{scan.id}{raw.MESH}", mesh)
    info = "sceneType = Generated\n"
    if labelled:
        matrix = np.vstack([np.column_stack([rotation, shift]), [0, 0, 0, 1]])
        info = f"axisAlignment = {' '.join(f'{value:.6f}' for value in matrix.flat)}\n{info}"
        _write_labels(folder, replace(room, scan=scan))
    (folder / f"{scan.id}{raw.INFO}").write_text(info)


def _sides(scan: Scan) -> np.ndarray:
    """(N,): which of +x, +y, +z, -x, -y and -z each point faces most."""
    return np.hstack([scan.normals, -scan.normals]).argmax(1)


def _meshed(scan: Scan) -> tuple[Scan, np.ndarray]:
    """The points that are vertices, and their faces (F, 3)."""
    groups, faces = 6 * scan.object_ids + _sides(scan), []
    for group in np.unique(groups):  # each side of each object, as it looks from there
        rows, axis, spacing = np.flatnonzero(groups == group), group % 3, SIMPLE_SPACING
        if group < 0:
            spacing = _SHELL_SPACING
            voxels = voxel_means(scan.points[rows], spacing)[1]
            rows = rows[np.unique(voxels, return_index=True)[1]]
        if len(rows) > 3:
            found = rows[Delaunay(scan.points[rows][:, [axis - 2, axis - 1]]).simplices]
            edges = scan.points[found] - scan.points[np.roll(found, 1, axis=1)]
            found = found[np.linalg.norm(edges, axis=2).max(1) < _LONGEST_EDGE * spacing]
            faces.append(found if group % 6 < 3 else found[:, ::-1])
    used, renumbered = np.unique(np.concatenate(faces), return_inverse=True)
    arrays = {key: vars(scan)[key][used] for key in ("points", "colors", "normals", "object_ids")}
    return replace(scan, **arrays), renumbered.reshape(-1, 3)


def _write_labels(folder: Path, room: LabelledRoom) -> None:
    """Each object is one segment. ScanNet also labels the floor and each wall."""
    scan, sides = room.scan, _sides(room.scan)
    segments, labels = scan.object_ids.copy(), [item.label for item in room.objects]
    low, high = np.reshape(room.outline.bounds, (2, 2))
    for side, place in zip((2, 0, 1, 3, 4), (0, *low, *high), strict=True):
        is_there = (sides == side) & (np.abs(scan.points[:, side % 3] - place) < 0.03)
        if (rows := is_there & (segments == NO_OBJECT)).any():
            segments[rows] = len(labels)
            labels.append("floor" if side == 2 else "wall")
    groups = [
        {"id": index, "objectId": index, "segments": [index + 1], "label": label}
        for index, label in enumerate(labels)
    ]
    write_json(folder / f"{scan.id}{raw.SEGMENTS}", {"segIndices": (segments + 1).tolist()})
    write_json(folder / f"{scan.id}{raw.AGGREGATION}", {"segGroups": groups})


def _write_ply(path: Path, mesh: Cloud) -> None:
    """By hand, since plyfile writes faces one at a time."""
    vertices = np.empty(len(mesh.points), [("xyz", "<f4", 3), ("rgb", "u1", 3), ("alpha", "u1")])
    vertices["xyz"], vertices["rgb"], vertices["alpha"] = mesh.points, mesh.colors, 255
    faces = np.empty(len(mesh.triangles), [("count", "u1"), ("indices", "<i4", 3)])
    faces["count"], faces["indices"] = 3, mesh.triangles
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {channel}" for channel in ("red", "green", "blue", "alpha")),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    path.write_bytes("\n".join(header).encode() + vertices.tobytes() + faces.tobytes())
