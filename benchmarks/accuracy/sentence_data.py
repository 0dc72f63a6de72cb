"""Lay out the real sentences and labelled boxes of the test data as a data root.

The folder must hold ScanNet's boxes in scannet/layouts.json, and Nr3D, Sr3D and ScanRefer.
"""

from __future__ import annotations

import argparse
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from mmlang3d.geometry.boxes import iou_matrix
from mmlang3d.io import read_references
from mmlang3d.io.annotations.boxes import read_boxes_by_scan, read_labels_by_scan
from mmlang3d.io.scannet.metadata import LABEL_TABLE_NAME, read_split
from mmlang3d.preparation import convert

HELD_OUT = 100
_COPIED = (
    f"scannet/{LABEL_TABLE_NAME}",
    "scannet/predicted_labels.json",
    "scannet/val_detections.json",
    "scanrefer/ScanRefer_filtered_train.json",
    "vigil3d/vigil3d_scannet.csv",
)
_PARTS = {
    "nr3d": ("nr3d_train", "nr3d_test"),
    "sr3d": ("sr3d_train_part", "sr3d_train_sample", "sr3d_test"),
}


def write_data_root(source: Path, root: Path, tuning: bool = False) -> None:
    """For ``tuning``, the last train scans stand in for the val scans, and are not trained on."""
    for folder in ("scannet/splits", "scanrefer", "referit3d", "vigil3d"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for name in _COPIED:
        shutil.copyfile(source / name, root / name)
    for name, parts in _PARTS.items():  # the official files hold both splits
        tables = [pd.read_csv(source / f"referit3d/{part}.csv", dtype=str) for part in parts]
        rows = pd.concat(tables).drop_duplicates() if name == "sr3d" else pd.concat(tables)
        rows.to_csv(root / f"referit3d/{name}.csv", index=False)
    train, val = (
        read_split(source / f"scannet/splits/scannetv2_{n}.txt") for n in ("train", "val")
    )
    scanrefer = pd.read_json(source / "scanrefer/ScanRefer_filtered_val.json", dtype=False)
    if tuning:  # in order, so that rescans of a room stay together
        train, val = sorted(train)[:-HELD_OUT], sorted(train)[-HELD_OUT:]
        scanrefer = pd.read_json(source / "scanrefer/ScanRefer_filtered_train.json", dtype=False)
        scanrefer = scanrefer[scanrefer["scene_id"].isin(val)]
    scanrefer.to_json(root / "scanrefer/ScanRefer_filtered_val.json", orient="records")
    for name, scans in (("train", train), ("val", val)):
        (root / f"scannet/splits/scannetv2_{name}.txt").write_text("\n".join(scans) + "\n")
    jobs = convert.boxes_jobs(source / "scannet/layouts.json")
    convert.convert(jobs, root / "scannet/store", workers=1)


def describe_inputs(source: Path) -> None:
    """Print how good the published labels and boxes of the val scans are."""
    gt = read_boxes_by_scan(source / "scannet/layouts.json")
    labels = read_labels_by_scan(source / "scannet/predicted_labels.json")
    found = read_boxes_by_scan(source / "scannet/val_detections.json")
    is_right = [labels[scan].get(item.id) == item.label for scan in found for item in gt[scan]]
    print(f"Of the classifier's labels, {np.mean(is_right):.1%} are right.")
    best = {
        (scan, item.id): iou_matrix(item.box, [row.box for row in found[scan]]).max()
        for scan in found
        for item in gt[scan]
    }
    rows = read_references(source / "scanrefer/ScanRefer_filtered_val.json")
    for least in (0.25, 0.5):
        share = np.mean([best[row.scan_id, row.target_id] >= least for row in rows])
        print(f"The detector's boxes cover {share:.1%} of ScanRefer's targets at IoU {least}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--data", type=Path, default=os.environ.get("MMLANG3D_TEST_DATA"))
    parser.add_argument("--tuning", action="store_true", help="hold out train scans to test on")
    options = parser.parse_args()
    if options.data is None:
        parser.error("give --data, or set MMLANG3D_TEST_DATA")
    write_data_root(options.data, options.root, options.tuning)
    describe_inputs(options.data)


if __name__ == "__main__":
    main()
