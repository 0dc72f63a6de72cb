"""Write generated rooms as raw ScanNet folders, ScanRefer JSON and Sr3D CSV."""

from __future__ import annotations

import csv
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mmlang3d.io import scannet
from mmlang3d.io.mesh import Mesh
from mmlang3d.io.metadata import LABEL_TABLE_NAME
from mmlang3d.structures.reference import split_words
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import write_json
from mmlang3d.utils.parallel import map_with_progress

from .furniture import NYU40_IDS
from .layout import Room, generate_room
from .scanner import ScannedRoom, scan_room
from .sentences import describe, relate
from .shapes import turn

SPLITS = ("train", "val", "test")
_MARKER = "generated_rooms.json"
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

Rows = list[dict[str, Any]]


def write_rooms(
    root: Path, counts: Mapping[str, int], seed: int = 0, workers: int | None = None
) -> None:
    """Write ``counts[split]`` rooms per split, laid out as the configs expect real data.

    A room depends only on the seed, its split and its number. Test rooms have no labels.
    """
    theirs = [name for name in ("scannet", "scanrefer", "referit3d") if (root / name).exists()]
    if theirs and not holds_generated_rooms(root):
        raise UserError(f"{root / theirs[0]} may hold real data. Generate into another folder.")
    write_json(root / _MARKER, {"seed": seed, **counts})
    for folder in ("scannet/splits", "referit3d"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    table = [f"{label}\t{nyu40id}\n" for label, nyu40id in NYU40_IDS.items()]
    (root / "scannet" / LABEL_TABLE_NAME).write_text("raw_category\tnyu40id\n" + "".join(table))

    keys = [(split, number) for split in SPLITS for number in range(counts.get(split, 0))]
    written = map_with_progress(partial(_write_room, root, seed), keys, workers, "Generating")
    for split in SPLITS:
        own = [index for index, key in enumerate(keys) if key[0] == split]
        listing = "".join(f"{_scan_id(*keys[index])}\n" for index in own)
        (root / "scannet" / "splits" / f"scannetv2_{split}.txt").write_text(listing)
        captions = [row for index in own for row in written[index][0]]
        write_json(root / "scanrefer" / f"ScanRefer_filtered_{split}.json", captions)
    with (root / "referit3d" / "sr3d.csv").open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, _SR3D_COLUMNS)
        writer.writeheader()
        writer.writerows(row for _, relations in written for row in relations)


def holds_generated_rooms(root: Path) -> bool:
    return (root / _MARKER).exists()


def _scan_id(split: str, number: int) -> str:
    return f"{split}room{number:04d}_00"


def _write_room(root: Path, seed: int, key: tuple[str, int]) -> tuple[Rows, Rows]:
    split, number = key
    rng = np.random.default_rng([seed, SPLITS.index(split), number])
    scan_id, labelled = _scan_id(*key), split != "test"
    room = generate_room(rng)
    scanned = scan_room(room, rng)

    # Like a real scan, the mesh lies anyhow, and a matrix aligns it.
    rotation, shift = turn(rng.uniform(0, 2 * np.pi)), rng.uniform(-4, 4, 3) * (1, 1, 0.02)
    folder = root / "scannet" / ("scans" if labelled else "scans_test") / scan_id
    folder.mkdir(parents=True, exist_ok=True)
    raw = Mesh(
        (scanned.mesh.points - shift) @ rotation, scanned.mesh.colors, scanned.mesh.triangles
    )
    _write_ply(folder / f"{scan_id}{scannet.MESH}", raw)
    info = "sceneType = Generated\n"
    if labelled:
        matrix = np.vstack([np.column_stack([rotation, shift]), [0, 0, 0, 1]])
        info = f"axisAlignment = {' '.join(f'{value:.6f}' for value in matrix.flat)}\n{info}"
        _write_labels(folder, scan_id, room, scanned)
    (folder / f"{scan_id}{scannet.INFO}").write_text(info)
    return _caption_rows(scan_id, room, rng), _sr3d_rows(scan_id, room, rng) if labelled else []


def _write_ply(path: Path, mesh: Mesh) -> None:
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
    write_json(folder / f"{scan_id}{scannet.SEGMENTS}", segments)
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
    write_json(folder / f"{scan_id}{scannet.AGGREGATION}", aggregation)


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
