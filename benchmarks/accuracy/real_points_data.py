"""Lay out the real scans with ground-truth instances, and their sentences, as a data root.

The source's scannet/instances/{train,val}/SCAN.npz hold aligned ``xyz_mm`` and each point's
``instance``, and no colour. Labels and boxes come from scannet/layouts.json.
"""

from __future__ import annotations

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from real_points_sentences import template_rows
from real_points_stand_ins import StandIns

from mmlang3d.geometry.normals import estimated_normals
from mmlang3d.io.annotations.boxes import BoxRow, read_boxes_by_scan, scan_objects
from mmlang3d.io.scannet.metadata import LABEL_TABLE_NAME, read_label_table, read_split
from mmlang3d.io.store import read_stored_scan, write_stored_scan
from mmlang3d.structures import Scan
from mmlang3d.structures.classes import plain_label
from mmlang3d.structures.cloud import GRAY
from mmlang3d.utils.errors import MissingDataError

HELD_OUT_EVERY = 10
MIN_OBJECTS_OF_A_CLASS = 5
TEMPLATE_TRIES = 280
TRIAL_SCANS, TRIAL_SENTENCES = {"train": 2, "held_out": 1, "val": 1}, 12


def split_scans(source: Path) -> dict[str, list[Path]]:
    """Every tenth train room is held out, with all of its scans, to choose settings by."""
    folder = source / "scannet/instances"
    train, val = (sorted((folder / name).glob("*.npz")) for name in ("train", "val"))
    if not (train and val):
        raise MissingDataError(f"{folder} needs scans in both train/ and val/.")
    held_out = sorted({_room(path.stem) for path in train})[::HELD_OUT_EVERY]
    return {
        "train": [path for path in train if _room(path.stem) not in held_out],
        "held_out": [path for path in train if _room(path.stem) in held_out],
        "val": val,
    }


def layout_only_scans(
    source: Path, splits: dict[str, list[Path]], described: set[str]
) -> list[str]:
    """The ``described`` scans of ScanNet's train split without points, in no room set aside."""
    apart = {_room(path.stem) for path in (*splits["held_out"], *splits["val"])}
    official = set(read_split(source / "scannet/splits/scannetv2_train.txt"))
    lacking = (official & described) - {path.stem for path in splits["train"]}
    return sorted(scan_id for scan_id in lacking if _room(scan_id) not in apart)


def write_data_root(source: Path, root: Path, trial: bool = False, dense: bool = False) -> None:
    """Does only what is left to do. A ``trial`` takes a few scans, and a few sentences of each.

    A ``dense`` root is for the superpoint backbone, which reads whole rooms: a borrowed object has
    all its points. It has no normals, and no template sentences.
    """
    if (root / "imported").exists():
        return
    for folder in ("scannet/splits", "scanrefer", "referit3d"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    nr3d = pd.concat(
        pd.read_csv(source / f"referit3d/nr3d_{part}.csv", dtype=str) for part in ("train", "test")
    )
    scanrefer = pd.concat(
        pd.read_json(source / f"scanrefer/ScanRefer_filtered_{part}.json", dtype=False)
        for part in ("train", "val")
    )
    splits = split_scans(source)
    layouts = layout_only_scans(source, splits, {*nr3d["scan_id"], *scanrefer["scene_id"]})
    if trial:
        described = set(nr3d["scan_id"]) & set(scanrefer["scene_id"])
        for name, count in TRIAL_SCANS.items():
            splits[name] = [path for path in splits[name] if path.stem in described][:count]
        layouts = layouts[:1]
        nr3d = nr3d.groupby("scan_id").head(TRIAL_SENTENCES)
        scanrefer = scanrefer.groupby("scene_id").head(TRIAL_SENTENCES)
    boxes = read_boxes_by_scan(source / "scannet/layouts.json")
    for paths in splits.values():
        for path in paths:
            if not _stored(root, path.stem).exists():
                scan = _real_scan(path, boxes[path.stem], dense)
                write_stored_scan(scan, _stored(root, path.stem))
    ids = {name: [path.stem for path in paths] for name, paths in splits.items()}
    _write_stand_ins(root, ids["train"], {scan_id: boxes[scan_id] for scan_id in layouts}, dense)
    ids["train_and_layouts"] = ids["train"] + layouts
    for name, own in ids.items():
        (root / f"scannet/splits/{name}.txt").write_text("\n".join(own) + "\n")
        rows = scanrefer[scanrefer["scene_id"].isin(own)]
        rows.to_json(root / f"scanrefer/{name}.json", orient="records")
    all_ids = {scan_id for own in ids.values() for scan_id in own}
    nr3d[nr3d["scan_id"].isin(all_ids)].to_csv(root / "referit3d/nr3d.csv", index=False)
    if not dense:
        tries = 4 * TRIAL_SENTENCES if trial else TEMPLATE_TRIES
        _write_templates(root, ids["train_and_layouts"], tries)
    _write_common_labels(source, root, [row for scan_id in ids["train"] for row in boxes[scan_id]])
    (root / "imported").touch()


def _room(scan_id: str) -> str:
    return scan_id.partition("_")[0]


def _stored(root: Path, scan_id: str) -> Path:
    return root / f"scannet/store/{scan_id}.npz"


def _real_scan(path: Path, boxes: list[BoxRow], dense: bool = False) -> Scan:
    with np.load(path) as arrays:
        points, instances = arrays["xyz_mm"].astype(np.float32) / 1000, arrays["instance"]
    return _scan(path.stem, points, instances, boxes, dense)


def _scan(
    scan_id: str, points: np.ndarray, instances: np.ndarray, boxes: list[BoxRow], dense: bool
) -> Scan:
    return Scan(
        scan_id,
        points,
        np.full(points.shape, GRAY, np.uint8),
        np.zeros_like(points) if dense else estimated_normals(points),
        instances.astype(np.int32),
        scan_objects(boxes),
        np.eye(4),
        lacks=("colours",),
    )


def _write_stand_ins(
    root: Path, train: list[str], layouts: dict[str, list[BoxRow]], dense: bool
) -> None:
    stand_ins = StandIns((read_stored_scan(_stored(root, scan_id)) for scan_id in train), dense)
    for scan_id, boxes in layouts.items():
        if not _stored(root, scan_id).exists():
            points, instances = stand_ins.points_of(scan_id, scan_objects(boxes))
            scan = _scan(scan_id, points, instances, boxes, dense)
            write_stored_scan(scan, _stored(root, scan_id))


def _write_templates(root: Path, scan_ids: list[str], tries: int) -> None:
    scans = (read_stored_scan(_stored(root, scan_id)) for scan_id in scan_ids)
    rows = [row for scan in scans for row in template_rows(scan, tries)]
    pd.DataFrame(rows).to_csv(root / "narrated.csv", index=False)


def _write_common_labels(source: Path, root: Path, train_boxes: list[BoxRow]) -> None:
    """ViewSRD encodes every class name in every step, so rare ones are left unsupervised."""
    counts = Counter(plain_label(row.label or "") for row in train_boxes)
    table = read_label_table(source / "scannet" / LABEL_TABLE_NAME)
    common = [row for row in table.items() if counts[row[0]] >= MIN_OBJECTS_OF_A_CLASS]
    labels = pd.DataFrame(common, columns=["raw_category", "nyu40id"])
    labels.to_csv(root / "scannet" / LABEL_TABLE_NAME, sep="\t", index=False)
