"""Write generated rooms into a data root, with captions and referring sentences."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from mmlang3d.io import store
from mmlang3d.utils.parallel import map_with_progress

from . import data_root
from .assets.catalog import KINDS, LABELS
from .assets.library import read_library
from .data_root import RoomKey, Rows
from .labelling import LabelledRoom, label_room
from .layouts.purposes import SIMPLE_CLUTTER, SIMPLE_FURNITURE
from .layouts.room import FurnishedRoom
from .raw_scannet import write_scannet_folder
from .scanner import scan_room
from .sentences.sr3d import sr3d_rows, write_sr3d
from .sentences.templates import TemplateGenerator

_CAPTIONS_PER_OBJECT, _SIMPLE_CAPTIONS_PER_OBJECT = 2, 5


def generate_furnished_room(
    rng: np.random.Generator,
    furniture: Path | None = None,
    scan_id: str = "room",
    simple: bool = False,
) -> LabelledRoom:
    """One scanned and labelled room. Without a ``furniture`` library, it has our own shapes
    alone."""
    while True:
        room = FurnishedRoom(read_library(furniture) if furniture else {}, rng, simple)
        labelled = label_room(scan_id, room, scan_room(room, rng))
        if len(labelled.objects) > 1:
            return labelled


def write_furnished_rooms(
    root: Path,
    counts: Mapping[str, int],
    seed: int = 0,
    workers: int | None = None,
    furniture: Path | None = None,
    sentences_per_object: int = 3,
) -> None:
    """Write ``counts[split]`` rooms for each split. docs/data.md lists the files.

    ``sentences_per_object`` counts tries: an object that nothing tells from another gets none.
    """
    if furniture:
        read_library(furniture)  # a wrong folder is named before anything is written
    keys = data_root.start_data_root(root, counts, LABELS)
    write_room = partial(_write_room, root, seed, furniture, sentences_per_object)
    written = map_with_progress(write_room, keys, workers, "Generating")
    data_root.write_by_split(
        root / "scanrefer/ScanRefer_filtered_{}.json", keys, [rows[0] for rows in written]
    )
    data_root.write_by_split(root / "grounding/{}.json", keys, [rows[1] for rows in written])


def write_rooms(
    root: Path, counts: Mapping[str, int], seed: int = 0, workers: int | None = None
) -> None:
    """Write simple rooms as the real data sets come: raw ScanNet folders, ScanRefer's JSON and
    Sr3D's CSV. Test rooms have no labels."""
    labels = (KINDS[kind].label for kind in (*SIMPLE_FURNITURE, *SIMPLE_CLUTTER))
    table = {"wall": 1, "floor": 2} | {label: LABELS[label] for label in labels}
    keys = data_root.start_data_root(root, counts, table)
    written = map_with_progress(partial(_write_raw_room, root, seed), keys, workers, "Generating")
    data_root.write_by_split(
        root / "scanrefer/ScanRefer_filtered_{}.json", keys, [rows[0] for rows in written]
    )
    write_sr3d(root / "referit3d/sr3d.csv", [row for _, rows in written for row in rows])


def _write_raw_room(root: Path, seed: int, key: RoomKey) -> tuple[Rows, Rows]:
    rng, scan_id = data_root.room_generator(seed, key), data_root.room_id(key)
    room, labelled = generate_furnished_room(rng, None, scan_id, simple=True), key[0] != "test"
    folder = root / "scannet" / ("scans" if labelled else "scans_test") / scan_id
    write_scannet_folder(folder, room, labelled, rng)
    captions = _caption_rows(room, TemplateGenerator(room, rng), _SIMPLE_CAPTIONS_PER_OBJECT)
    return captions, sr3d_rows(room, rng) if labelled else []


def _caption_rows(room: LabelledRoom, templates: TemplateGenerator, count: int) -> Rows:
    return [
        {
            "scene_id": room.scan.id,
            "object_id": str(item.id),
            "object_name": item.label,
            "ann_id": str(number),
            "description": templates.caption(item.id),
        }
        for item in room.objects
        for number in range(count)
    ]


def _write_room(
    root: Path, seed: int, furniture: Path | None, sentences_per_object: int, key: RoomKey
) -> tuple[Rows, Rows]:
    rng, scan_id = data_root.room_generator(seed, key), data_root.room_id(key)
    room = generate_furnished_room(rng, furniture, scan_id)
    store.write_stored_scan(room.scan, root / "scannet/store" / f"{scan_id}{store.SUFFIX}")
    templates = TemplateGenerator(room, rng)
    captions = _caption_rows(room, templates, _CAPTIONS_PER_OBJECT)
    sentences = [
        {
            "scene_id": scan_id,
            "object_ids": sentence.targets,
            "object_name": sentence.label,
            "ann_id": str(number),
            "description": sentence.text,
            "anchor_ids": sentence.anchors,
            "anchors_types": [room.objects[anchor].label for anchor in sentence.anchors],
        }
        for number, sentence in enumerate(
            templates.sentences(sentences_per_object * len(room.objects))
        )
    ]
    return captions, sentences
