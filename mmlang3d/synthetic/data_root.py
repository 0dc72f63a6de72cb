"""What both styles write into a data root: the label table, split lists and sentences."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mmlang3d.io.scannet.metadata import LABEL_TABLE_NAME
from mmlang3d.utils.files import write_json

SPLITS = ("train", "val", "test")

Rows = list[dict[str, Any]]
RoomKey = tuple[str, int]  # a split, and a number within it


def start_data_root(
    root: Path, counts: Mapping[str, int], nyu40_ids: Mapping[str, int]
) -> list[RoomKey]:
    """Write all but the rooms and their sentences, and list the rooms."""
    (root / "scannet/splits").mkdir(parents=True, exist_ok=True)
    table = [f"{label}\t{nyu40id}\n" for label, nyu40id in nyu40_ids.items()]
    (root / "scannet" / LABEL_TABLE_NAME).write_text("raw_category\tnyu40id\n" + "".join(table))
    keys = [(split, number) for split in SPLITS for number in range(counts.get(split, 0))]
    for split in SPLITS:
        listing = "".join(f"{room_id(key)}\n" for key in keys if key[0] == split)
        (root / f"scannet/splits/scannetv2_{split}.txt").write_text(listing)
    return keys


def write_by_split(pattern: Path, keys: list[RoomKey], rows: list[Rows]) -> None:
    """Write each room's ``rows`` into its split's file, whose name has ``{}`` for the split."""
    for split in SPLITS:
        chosen = [
            row for key, some in zip(keys, rows, strict=True) if key[0] == split for row in some
        ]
        write_json(pattern.with_name(pattern.name.format(split)), chosen)


def room_id(key: RoomKey) -> str:
    return f"{key[0]}room{key[1]:04d}_00"


def room_generator(seed: int, key: RoomKey) -> np.random.Generator:
    """A room depends only on the seed, its split and its number."""
    return np.random.default_rng([seed, SPLITS.index(key[0]), key[1]])
