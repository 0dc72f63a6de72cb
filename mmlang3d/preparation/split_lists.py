"""Put a source's split lists and label table beside the store, where the configs read them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from mmlang3d.io.scannet.infos import read_infos
from mmlang3d.io.scannet.metadata import LABEL_TABLE_NAME, read_split
from mmlang3d.utils.files import atomic_path
from mmlang3d.utils.log import logger

Splits = Mapping[str, Sequence[str]]  # scan ids, by the stem of their list's file


def mmdet3d_splits(root: Path) -> Splits:
    return {f"scannetv2_{name}": ids for name, ids in read_infos(root).splits.items() if ids}


def sceneverse_splits(root: Path) -> Splits:
    """ScanNet's lists keep their names. Others are named for their data set, as ``3rscan_val``."""
    folder, data_set = root / "annotations/splits", re.sub(r"\W", "_", root.resolve().name.lower())
    splits = {}
    for split in ("train", "val", "test"):
        names = {
            f"{split}_split": f"{data_set}_{split}",
            f"scannetv2_{split}": f"scannetv2_{split}",
        }
        for theirs, ours in names.items():
            if (path := folder / f"{theirs}.txt").is_file() and path.read_bytes().strip():
                splits[ours] = read_split(path)
    return splits


def write_beside_store(out: Path, splits: Splits, label_table: Path | None) -> list[Path]:
    """The files that were written. One that is there already is never replaced."""
    contents = {}
    for name, scan_ids in splits.items():
        path, listed = out.parent / "splits" / f"{name}.txt", sorted(set(scan_ids))
        if not path.exists():
            contents[path] = "".join(f"{scan_id}\n" for scan_id in listed).encode()
        elif read_split(path) != listed:
            logger.warning("%s lists other scans than the source does, and is left as it is.", path)
    if label_table and not (out.parent / LABEL_TABLE_NAME).exists():
        contents[out.parent / LABEL_TABLE_NAME] = label_table.read_bytes()
    for path, content in contents.items():
        with atomic_path(path) as scratch:
            scratch.write_bytes(content)
    return list(contents)
