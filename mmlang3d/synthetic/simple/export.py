"""Write generated rooms as raw ScanNet folders, ScanRefer JSON and Sr3D CSV."""

from __future__ import annotations

import csv
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from mmlang3d.io.scannet import raw
from mmlang3d.structures.cloud import Cloud
from mmlang3d.structures.reference import split_words
from mmlang3d.synthetic.data_root import (
    RoomKey,
    Rows,
    room_generator,
    room_id,
    start_data_root,
    write_by_split,
)
from mmlang3d.utils.files import write_json
from mmlang3d.utils.parallel import map_with_progress

from .furniture import NYU40_IDS
from .layout import Room, generate_room
from .scanner import ScannedRoom, scan_room
from .sentences import describe, relate
from .shapes import turn

_CAPTIONS_PER_OBJECT = 5
_SR3D_COLUMNS = [
    "scan_id",
    "target_id",
    "distractor_ids",
    "utterance",
    "stimulus_id",
    "coarse_reference_type",
    "reference_type",
    "instance_type",
    "anchors_types",
    "anchor_ids",
    "tokens",
    "dataset",
    "mentions_target_class",
    "correct_guess",
]


def write_rooms(
    root: Path, counts: Mapping[str, int], seed: int = 0, workers: int | None = None
) -> None:
    """Write ``counts[split]`` rooms per split, laid out as the configs expect real data.

    A room depends only on the seed, its split and its number. Test rooms have no labels.
    """
    keys = start_data_root(root, counts, seed, NYU40_IDS)
    written = map_with_progress(partial(_write_room, root, seed), keys, workers, "Generating")
    write_by_split(
        root / "scanrefer/ScanRefer_filtered_{}.json", keys, [rows[0] for rows in written]
    )
    (root / "referit3d").mkdir(exist_ok=True)
    with (root / "referit3d" / "sr3d.csv").open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, _SR3D_COLUMNS)
        writer.writeheader()
        writer.writerows(row for _, relations in written for row in relations)


def _write_room(root: Path, seed: int, key: RoomKey) -> tuple[Rows, Rows]:
    rng, scan_id, labelled = room_generator(seed, key), room_id(key), key[0] != "test"
    room = generate_room(rng)
    scanned = scan_room(room, rng)

    # Like a real scan, the mesh lies anyhow, and a matrix aligns it.
    rotation, shift = turn(rng.uniform(0, 2 * np.pi)), rng.uniform(-4, 4, 3) * (1, 1, 0.02)
    folder = root / "scannet" / ("scans" if labelled else "scans_test") / scan_id
    folder.mkdir(parents=True, exist_ok=True)
    mesh = Cloud(
        (scanned.mesh.points - shift) @ rotation,
        scanned.mesh.colors,
        triangles=scanned.mesh.triangles,
    )
    _write_ply(folder / f"{scan_id}{raw.MESH}", mesh)
    info = "sceneType = Generated\n"
    if labelled:
        matrix = np.vstack([np.column_stack([rotation, shift]), [0, 0, 0, 1]])
        info = f"axisAlignment = {' '.join(f'{value:.6f}' for value in matrix.flat)}\n{info}"
        _write_labels(folder, scan_id, room, scanned)
    (folder / f"{scan_id}{raw.INFO}").write_text(info)
    return _caption_rows(scan_id, room, rng), _sr3d_rows(scan_id, room, rng) if labelled else []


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


def _write_labels(folder: Path, scan_id: str, room: Room, scanned: ScannedRoom) -> None:
    segments = {"params": {}, "sceneId": scan_id, "segIndices": scanned.segments.tolist()}
    write_json(folder / f"{scan_id}{raw.SEGMENTS}", segments)
    groups = [
        {
            "id": index,
            "objectId": index,
            "segments": np.unique(scanned.segments[scanned.object_ids == index]).tolist(),
            "label": piece.label,
        }
        for index, piece in enumerate(room.pieces + room.shell)
    ]
    aggregation = {"sceneId": f"scannet.{scan_id}", "segGroups": groups}
    write_json(folder / f"{scan_id}{raw.AGGREGATION}", aggregation)


def _caption_rows(scan_id: str, room: Room, rng: np.random.Generator) -> Rows:
    return [
        {
            "scene_id": scan_id,
            "object_id": str(index),
            "object_name": piece.label.replace(" ", "_"),
            "ann_id": str(number),
            "description": (text := describe(room, index, rng)),
            "token": split_words(text),
        }
        for index, piece in enumerate(room.pieces)
        for number in range(_CAPTIONS_PER_OBJECT)
    ]


def _sr3d_rows(scan_id: str, room: Room, rng: np.random.Generator) -> Rows:
    rows = []
    for relation in relate(room, rng):
        label, ids = room.pieces[relation.target].label, [relation.target, *relation.distractors]
        stimulus = [scan_id, label.replace(" ", "_"), len(ids), *ids]
        rows.append(
            {
                "scan_id": scan_id,
                "target_id": relation.target,
                "distractor_ids": relation.distractors,
                "utterance": relation.text,
                "stimulus_id": "-".join(map(str, stimulus)),
                "coarse_reference_type": "between" if relation.kind == "between" else "horizontal",
                "reference_type": relation.kind,
                "instance_type": label,
                "anchors_types": [room.pieces[anchor].label for anchor in relation.anchors],
                "anchor_ids": relation.anchors,
                "tokens": relation.text.split(),
                "dataset": "sr3d",
                "mentions_target_class": True,
                "correct_guess": True,
            }
        )
    return rows
