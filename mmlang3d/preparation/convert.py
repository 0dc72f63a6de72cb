"""Convert a folder of scans into the scan store."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mmlang3d.io import store
from mmlang3d.io.annotations import boxes
from mmlang3d.io.saved_room import names_room
from mmlang3d.io.scannet import exports, raw, sceneverse
from mmlang3d.io.scannet.infos import read_infos
from mmlang3d.io.scannet.metadata import LABEL_TABLE_NAME, find_label_table, read_label_table
from mmlang3d.io.sources import scans_in
from mmlang3d.io.text import SCANNET_SOURCE
from mmlang3d.structures import Scan
from mmlang3d.structures.scan import VOTE2CAP_NORMAL
from mmlang3d.utils.errors import MissingDataError, UserError, abridged
from mmlang3d.utils.log import logger
from mmlang3d.utils.parallel import map_with_progress

from .labelled_scans import read_labelled_room, read_labelled_scan

_CONVERTER_VERSION = 2  # raised when the same source gives more, so that converting again adds it


@dataclass(frozen=True)
class Job:
    """How to read one scan, from the kind of ``source`` that ``create_data`` names.

    ``files`` and ``settings`` are all that its content depends on. ``files`` is None where only
    reading tells them, as with a mesh's textures; such a scan is read every time.
    """

    source: str
    scan_id: str
    read: Callable[[], Scan]
    files: list[Path] | None
    settings: str = ""


@dataclass
class Summary:
    converted: int = 0
    up_to_date: int = 0
    failures: list[str] = field(default_factory=list)
    lacks: Counter[str] = field(default_factory=Counter)


def scannet_jobs(root: Path, label_table: Path | None = None) -> list[Job]:
    """``root`` holds ``scans`` and ``scans_test``, or scan folders, or is one scan's folder."""
    parents = [root / name for name in ("scans", "scans_test") if (root / name).is_dir()]
    if parents:
        folders = [path for parent in parents for path in parent.glob("[!.]*") if path.is_dir()]
    else:
        # Any one file marks a scan, so that a lost mesh is reported and not passed over.
        marks = (raw.MESH, raw.SEGMENTS, raw.AGGREGATION)
        candidates = [root, *root.glob("[!.]*")]
        folders = [path for path in candidates if any(any(path.glob(f"*{m}")) for m in marks)]
    if not folders:
        raise MissingDataError(f"{root} holds no <scan>/<scan>{raw.MESH}. {SCANNET_SOURCE}.")
    table = None
    if label_table or any(any(path.glob(f"*{raw.AGGREGATION}")) for path in folders):
        table = read_label_table(label_table or find_label_table(root) or root / LABEL_TABLE_NAME)
    settings = repr(sorted((table or {}).items()))
    return [
        Job(
            "scannet",
            raw.scan_id_of(folder),
            partial(raw.read_scannet_scan, folder, table),
            raw.scan_files(folder),
            settings,
        )
        for folder in sorted(folders)
    ]


def scanrefer_jobs(root: Path) -> list[Job]:
    files = sorted(root.glob(f"[!.]*{exports.ALIGNED_VERTICES}"))
    if not files:
        raise MissingDataError(f"{root} holds no <scan>{exports.ALIGNED_VERTICES}.")
    return [
        Job(
            "scanrefer",
            path.name.removesuffix(exports.ALIGNED_VERTICES),
            partial(exports.read_scanrefer_scan, path),
            exports.scanrefer_files(path),
        )
        for path in files
    ]


def mmdet3d_jobs(root: Path) -> list[Job]:
    files = sorted(root.glob("points/[!.]*.bin"))
    if not files:
        raise MissingDataError(f"{root} holds no points/<scan>.bin.")
    alignments = read_infos(root).alignments
    return [
        Job(
            "mmdet3d",
            path.stem,
            partial(exports.read_mmdet3d_scan, path, alignments.get(path.stem)),
            exports.mmdet3d_files(path),
            repr(alignments[path.stem].tolist()) if path.stem in alignments else "",
        )
        for path in files
    ]


def sceneverse_jobs(root: Path, label_table: Path | None = None) -> list[Job]:
    """``root`` is one data set's folder, which holds ``scan_data``."""
    files = sorted(root.glob(f"scan_data/{sceneverse.POINTS_FOLDER}/[!.]*.pth"))
    if not files:
        raise MissingDataError(
            f"{root} holds no scan_data/{sceneverse.POINTS_FOLDER}/<scan>.pth. Name one data set's "
            "folder, such as SceneVerse/ScanNet."
        )
    table = read_label_table(label_table) if label_table else None
    settings = repr(sorted((table or {}).items()))
    return [
        Job(
            "sceneverse",
            path.stem,
            partial(sceneverse.read_sceneverse_scan, path, table),
            sceneverse.sceneverse_files(path),
            settings,
        )
        for path in files
    ]


def boxes_jobs(path: Path) -> list[Job]:
    """Rooms that are known by their labelled boxes alone."""
    return [
        Job("boxes", scan_id, partial(boxes.scan_of_boxes, scan_id, rows, path), [], repr(rows))
        for scan_id, rows in boxes.read_boxes_by_scan(path).items()
    ]


def labelled_jobs(folder: Path, boxes_file: Path | None, **reading: Any) -> list[Job]:
    """A user's scans, each named by its file's stem. ``reading`` is for ``read_own_scan``.

    A saved room has its own boxes, and stands in for a scan of the same stem.
    """
    by_scan, paths = boxes.read_boxes_by_scan(boxes_file) if boxes_file else {}, scans_in(folder)
    rooms = {path.stem: path for path in paths if names_room(path)}
    if twice := sorted(rooms.keys() & by_scan.keys()):
        raise UserError(f"{rooms[twice[0]]} has its own boxes, but {boxes_file} has some too.")
    if not rooms and not boxes_file:
        raise UserError(f"{folder} holds no saved room, so its scans need --boxes.")
    stems = {path.stem for path in paths}
    if absent := sorted(by_scan.keys() - stems):
        raise MissingDataError(
            f"{boxes_file} has boxes of {abridged(absent)}, which {folder} lacks."
        )
    if bare := sorted(stems - by_scan.keys() - rooms.keys()):
        logger.warning("There are no boxes of %s, so they are left out.", abridged(bare))
    jobs = [Job("own", stem, partial(read_labelled_room, p), [p]) for stem, p in rooms.items()]
    return jobs + [
        Job(
            "own",
            path.stem,
            partial(read_labelled_scan, path, rows, f"{boxes_file}, {path.stem}", **reading),
            None,
            repr((rows, reading)),
        )
        for path in paths
        if (rows := by_scan.get(path.stem)) is not None
    ]


def convert(jobs: list[Job], out: Path, workers: int | None = None) -> Summary:
    """Write each scan that is absent, damaged or out of date. A bad scan stops no other.

    A file is replaced only from the kind of source that it came from.
    """
    if repeated := [name for name, n in Counter(job.scan_id for job in jobs).items() if n > 1]:
        raise UserError(f"More than one source folder holds {repeated[0]}.")
    total = Summary()
    for result in map_with_progress(partial(_convert_one, out=out), jobs, workers, "Converting"):
        total.converted += result.converted
        total.up_to_date += result.up_to_date
        total.failures += result.failures
        total.lacks += result.lacks
    return total


def _convert_one(job: Job, out: Path) -> Summary:
    target = out / f"{job.scan_id}{store.SUFFIX}"
    try:
        stored = store.origin_of(target)
        if stored and stored.source != job.source:
            writer = f"`create_data {stored.source}`" if stored.source else "something else"
            raise UserError(
                f"{target} was written by {writer}, so it is left as it is. Choose another "
                "--out, or move it."
            )
        scan = job.read() if job.files is None else None
        digest = _source_digest(job, scan)
        if stored and stored.digest == digest:
            return Summary(up_to_date=1)
        scan = scan or job.read()
        if stored and stored.digest:
            scan = _with_added_features(scan, target)
        store.write_stored_scan(scan, target, digest, job.source)
    except UserError as error:
        return Summary(failures=[str(error)])
    except OSError as error:
        return Summary(failures=[f"{job.scan_id}: {error}"])
    return Summary(converted=1, lacks=Counter(scan.lacks))


def _with_added_features(scan: Scan, target: Path) -> Scan:
    """Keep what ``create_data features`` put into the file that ``scan`` is to replace."""
    added = [name for name in store.stored_feature_names(target) if name != VOTE2CAP_NORMAL]
    if not added:
        return scan
    earlier = store.read_stored_scan(target, added)
    if not np.array_equal(earlier.points, scan.points):
        raise UserError(
            f"{target} has the point features {abridged(added)}, which do not fit the source's new "
            "points, so it is left as it is. Delete it, convert again, and add new features."
        )
    return replace(scan, features={**scan.features, **earlier.features})


def _source_digest(job: Job, scan: Scan | None) -> str:
    digest = hashlib.sha256(f"{_CONVERTER_VERSION} {job.settings}".encode())
    for path in job.files or ():
        digest.update(hashlib.sha256(path.read_bytes() if path.is_file() else b"").digest())
    for array in (scan.points, scan.colors, scan.normals, scan.alignment) if scan else ():
        digest.update(array.tobytes())
    return digest.hexdigest()
