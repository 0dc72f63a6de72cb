"""A detector's boxes for a whole store, as a file of proposals."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from mmlang3d.apis.detector import Detector
from mmlang3d.io import ScanFolder, read_scan
from mmlang3d.io.annotations.boxes import box_entry, check_holds_only_detections
from mmlang3d.utils.errors import MissingDataError
from mmlang3d.utils.files import PathLike, write_json


def write_proposals(
    store: Path,
    out: Path,
    weights: PathLike | None,
    config: PathLike | None = None,
    views: int | None = None,
) -> None:
    """Each box has its centre, size, label and score, in the scan's aligned frame."""
    scans = ScanFolder(store)
    if not scans.stored_ids():
        raise MissingDataError(f"{store} has no scan. Run `mmlang3d create_data`.")
    check_holds_only_detections(out)
    detector = Detector(config, weights)
    detector.settings = replace(detector.settings, views=views or detector.settings.views)
    boxes = {}
    for scan_id in tqdm(scans.stored_ids(), "Detecting", unit="scan", mininterval=1):
        found = detector.find(read_scan(scans.stored_path(scan_id)))
        boxes[scan_id] = [box_entry(item.box, item.label, item.score) for item in found]
    write_json(out, boxes)
