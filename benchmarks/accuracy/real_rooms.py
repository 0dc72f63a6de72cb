"""Real ScanNet rooms with what is true of them, from the folder that MMLANG3D_TEST_DATA names."""

from __future__ import annotations

import json
import os
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mmlang3d.structures.classes import NO_CLASS, NYU40_IDS, class_of_nyu40

ROOM_SETS = ("instances/train", "rooms/tune", "instances/val", "rooms/test")
_FURNITURE = "cabinet bed chair sofa table bookshelf desk refrigerator toilet"
FURNITURE = {NYU40_IDS[name]: name for name in _FURNITURE.split()}
_SAME_NOUN = {"couch": "sofa", "fridge": "refrigerator", "television": "tv", "bin": "can"}
_SAME_NOUN |= {"trashcan": "can", "bookcase": "bookshelf"}


@dataclass(frozen=True, eq=False)
class TrueObject:
    """``names`` are ScanNet's and ScanRefer's for it. ``described`` has ScanRefer's sentences about
    it, and ``typed`` Locate 3D's."""

    id: int
    box: np.ndarray
    furniture: str | None
    names: list[str]
    described: list[str]
    typed: list[str]

    def is_called(self, label: str) -> bool:
        return _noun(label) in map(_noun, self.names)


@dataclass(frozen=True, eq=False)
class RealRoom:
    """``points`` is (N, 6), grey where the scan has no colour. ``owners`` (N,) has true ids."""

    name: str
    points: np.ndarray
    owners: np.ndarray | None
    objects: list[TrueObject]

    def lacks(self, name: str) -> bool:
        return not any(o.is_called(name) or name in " ".join(o.names) for o in self.objects)


def data_file(name: str) -> Path:
    return Path(os.environ["MMLANG3D_TEST_DATA"], name)


def words_of(text: str) -> list[str]:
    return re.findall("[a-z]+", text.lower())


def read_rooms(room_set: str, every: int = 1) -> list[RealRoom]:
    """Each room of one of ``ROOM_SETS``, or only ``every`` n-th."""
    layouts, rooms = json.loads(data_file("scannet/layouts.json").read_text()), []
    for path in sorted(data_file(f"scannet/{room_set}").glob("*.npz"))[::every]:
        arrays = np.load(path)
        listed = [row for row in layouts[path.stem] if class_of_nyu40(row["nyu40id"]) != NO_CLASS]
        if "rgb" in arrays:
            xyz, rgb = arrays["xyz"], arrays["rgb"]
        else:  # this copy has no point of object 0
            xyz, listed = arrays["xyz_mm"] / 1000, [row for row in listed if row["id"] != 0]
            rgb = np.full(xyz.shape, 128)
        points = np.hstack([xyz, rgb]).astype(np.float32)
        objects = [_true_object(path.stem, row) for row in listed]
        rooms.append(RealRoom(path.stem, points, arrays.get("instance"), objects))
    return rooms


@cache
def rows_by_object(*files: str) -> dict[tuple[str, int], list[dict[str, Any]]]:
    rows = defaultdict(list)
    for name in files:
        for row in json.loads(data_file(name).read_text()):
            rows[row["scene_id"], int(row["object_id"])].append(row)
    return dict(rows)


def _true_object(scan: str, row: dict[str, Any]) -> TrueObject:
    scanrefer = (f"scanrefer/ScanRefer_filtered_{split}.json" for split in ("train", "val"))
    described = rows_by_object(*scanrefer).get((scan, row["id"]), [])
    typed = rows_by_object("locate3d/val_scannet.json").get((scan, row["id"]), [])
    furniture = FURNITURE.get(row["nyu40id"])
    names = [row["label"], furniture, *(sentence["object_name"] for sentence in described)]
    return TrueObject(
        row["id"],
        np.array(row["center"] + row["size"]),
        furniture,
        [name for name in names if name],
        [sentence["description"] for sentence in described],
        [sentence["description"] for sentence in typed],
    )


def _noun(name: str) -> str:
    *_, last = "", *words_of(name)
    return _SAME_NOUN.get(last, last).removesuffix("s")
