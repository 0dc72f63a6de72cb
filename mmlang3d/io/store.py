"""The scan store: a folder with one ``<scan id>.npz`` per scan. docs/data.md gives the layout."""

from __future__ import annotations

import json
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmlang3d.structures import Scan, ScanObject
from mmlang3d.structures.scan import VOTE2CAP_NORMAL
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.files import atomic_path

from .text import require_file

FORMAT_VERSION = 2
SUFFIX = ".npz"
BUILT_IN_FEATURES = ("color", "normal", "height")  # which every scan has
_HEADER = "header.json"
_ARRAYS = {"points": "<f4", "colors": "u1", "normals": "<f4", "object_ids": "<i4"}
_FEATURES = "features/"
_FEATURES_OF_VERSION_1 = {"vote2cap_normals.npy": VOTE2CAP_NORMAL}


class NewerFormatError(DataError):
    """A later release wrote the file, which is therefore never overwritten."""


class Origin(NamedTuple):
    """``source`` is the kind that ``create_data`` converted, or "" for any other writer."""

    source: str
    digest: str  # "" if the file is damaged


def check_feature_name(name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name) or name in BUILT_IN_FEATURES:
        raise DataError(
            f"{name!r} cannot name a point feature. Use a-z, 0-9 and _, and none of "
            f"{', '.join(BUILT_IN_FEATURES)}."
        )


def write_stored_scan(scan: Scan, path: Path, source_digest: str = "", source: str = "") -> None:
    """Write atomically; equal scans give equal bytes."""
    for name, values in scan.features.items():
        check_feature_name(name)
        if values.ndim != 2 or len(values) != len(scan.points):
            raise DataError(
                f"{path}: the feature {name!r} has shape {values.shape}, but needs one row for "
                f"each of the scan's {len(scan.points)} points"
            )
    header = {
        "format_version": FORMAT_VERSION,
        "id": scan.id,
        "source": source,
        "source_digest": source_digest,
        "lacks": scan.lacks,
        "alignment": scan.alignment.tolist(),
        "objects": [
            {
                "id": item.id,
                "label": item.label,
                "nyu40id": item.nyu40id,
                "box": [*item.center.tolist(), *item.size.tolist()] if item.has_box else None,
            }
            | ({} if item.heading is None else {"heading": item.heading})
            for item in scan.objects
        ],
    }
    # A bare ZipInfo is dated 1980, so the clock leaves no trace.
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header))
        for name, dtype in _ARRAYS.items():
            _write_array(archive, name, vars(scan)[name], dtype)
        for name, values in sorted(scan.features.items()):
            dtype = "<f2" if values.dtype == np.float16 else "<f4"
            _write_array(archive, _FEATURES + name, values, dtype)


def _write_array(archive: zipfile.ZipFile, name: str, values: np.ndarray, dtype: str) -> None:
    array, member = np.ascontiguousarray(values, dtype), zipfile.ZipInfo(f"{name}.npy")
    member.file_size = array.nbytes  # so that zipfile knows when it needs 64 bits
    with archive.open(member, "w") as stream:
        np.lib.format.write_array(stream, array)


def read_stored_scan(path: Path, features: Collection[str] | None = None) -> Scan:
    """With those of the named ``features`` that it has; by default with all, which can be large."""
    with _opened(path) as (archive, header):
        arrays = {name: np.lib.format.read_array(archive.open(f"{name}.npy")) for name in _ARRAYS}
        return Scan(
            id=header["id"],
            objects=_objects(header),
            alignment=np.array(header["alignment"]),
            lacks=tuple(header["lacks"]),
            features={
                name: np.lib.format.read_array(archive.open(member))
                for name, member in _feature_members(archive).items()
                if features is None or name in features
            },
            **arrays,
        )


def stored_feature_names(path: Path) -> list[str]:
    with _opened(path) as (archive, _):
        return sorted(_feature_members(archive))


def _feature_members(archive: zipfile.ZipFile) -> dict[str, str]:
    """By each feature's name."""
    return {
        _FEATURES_OF_VERSION_1.get(member, Path(member).stem): member
        for member in archive.namelist()
        if member.startswith(_FEATURES) or member in _FEATURES_OF_VERSION_1
    }


def read_stored_objects(path: Path) -> tuple[ScanObject, ...]:
    """The objects alone, without reading a point."""
    with _opened(path) as (_, header):
        return _objects(header)


def origin_of(path: Path) -> Origin | None:
    """None where nothing could be lost: no file, or one of ours that no longer opens."""
    if not path.exists():
        return None
    try:
        with _opened(path) as (archive, header):
            source = header.get("source", _inferred_source(header))
            return Origin(source, "" if archive.testzip() else header["source_digest"])
    except NewerFormatError:
        raise
    except DataError:
        with path.open("rb") as stream:
            start = stream.read(64)  # a zip file begins with the name of its first member
        return None if not start or _HEADER.encode() in start else Origin("", "")


def _inferred_source(header: dict[str, Any]) -> str:
    """For a header without ``source``, which the format does not require."""
    lacks = " | ".join(header["lacks"])
    signs = {
        "": not header["source_digest"],
        "boxes": lacks.startswith("points"),
        "scanrefer": "the full resolution" in lacks,
        "mmdet3d": "mesh normals" in lacks,
        "scannet": re.fullmatch(r"(scene|\w+room)\d{4}_\d\d", header["id"]),
    }
    return next((source for source, fits in signs.items() if fits), "own")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    try:
        with zipfile.ZipFile(require_file(path)) as archive:
            header = json.loads(archive.read(_HEADER))
            if header["format_version"] > FORMAT_VERSION:
                raise NewerFormatError(
                    f"{path}: store format {header['format_version']} is newer than this "
                    f"release's {FORMAT_VERSION}. Upgrade mmlang3d."
                )
            yield archive, header
    except NewerFormatError:
        raise
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError, EOFError) as error:
        raise DataError(
            f"{path}: damaged, or not a stored scan ({error}). `mmlang3d create_data` rewrites it."
        ) from None


def _objects(header: dict[str, Any]) -> tuple[ScanObject, ...]:
    objects = []
    for item in header["objects"]:
        center, size = np.array(item["box"] or [0.0] * 6).reshape(2, 3)
        has_box = item["box"] is not None
        objects.append(
            ScanObject(
                item["id"],
                item["label"],
                item["nyu40id"],
                center,
                size,
                has_box,
                item.get("heading"),
            )
        )
    return tuple(objects)
