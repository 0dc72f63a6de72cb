"""The points of a COLMAP reconstruction: ``points3D.bin`` or ``points3D.txt``, under any name."""

from __future__ import annotations

import re
import struct
from pathlib import Path

import numpy as np

from mmlang3d.io.text import read_text
from mmlang3d.structures.cloud import Cloud
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.limits import check_limit

from .arrays import byte_colors

# Each record is followed by its track, which has 8 bytes for each image that saw the point.
_RECORD = np.dtype(
    [("id", "<u8"), ("xyz", "<f8", 3), ("rgb", "u1", 3), ("error", "<f8"), ("track", "<u8")]
)
_COUNT = struct.Struct("<Q")
_MOST_RECORDS = 2**27  # as a float32, any smaller count would be under 1e-33
_OTHER_FILES = ("cameras", "images", "rigs", "frames")
_WHICH_FILE = "Of a COLMAP model, give points3D.bin or points3D.txt, or the dense fused.ply."


def is_colmap(path: Path) -> bool:
    """Whether a ``.bin`` or ``.txt`` file is one of a COLMAP model's, by how it starts."""
    suffix = path.suffix.lower()
    if suffix not in (".bin", ".txt"):
        return False
    with path.open("rb") as stream:
        start = stream.read(512)
    if suffix == ".bin":
        return len(start) >= _COUNT.size and 0 < _COUNT.unpack_from(start)[0] < _MOST_RECORDS
    start = start.replace(b"\0", b"")
    is_headed = re.search(rb"#\s*(POINT3D|IMAGE|CAMERA)_ID\b", start)
    is_bare = path.stem.lower() == "points3d" and len(start.strip().split(b"\n")[0].split()) >= 8
    return bool(is_headed or is_bare)


def holds_no_points(path: Path) -> bool:
    """Whether it is one of the files that lie beside a COLMAP model's points."""
    return path.stem.lower() in _OTHER_FILES and is_colmap(path)


def read_colmap(path: Path) -> Cloud:
    """The points in the file's order. Their ids, errors and tracks are passed over."""
    if holds_no_points(path):
        raise DataError(f"{path}: holds COLMAP's {path.stem}, and no points. {_WHICH_FILE}")
    return _read_binary(path) if path.suffix.lower() == ".bin" else _read_rows(path)


def _read_binary(path: Path) -> Cloud:
    content = path.read_bytes()
    (count,) = _COUNT.unpack_from(content)
    check_limit(count, "points", path)
    records, start = bytearray(), _COUNT.size
    while (end := start + _RECORD.itemsize) <= len(content):
        records += content[start:end]
        start = end + 8 * _COUNT.unpack_from(content, end - _COUNT.size)[0]
    if start != len(content) or len(records) != count * _RECORD.itemsize:
        raise DataError(f"{path}: cut short, or not the points of COLMAP. {_WHICH_FILE}")
    points = np.frombuffer(records, _RECORD)
    return Cloud(points["xyz"].copy(), points["rgb"].copy())


def _read_rows(path: Path) -> Cloud:
    rows = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            _, x, y, z, red, green, blue, *_ = line.split(maxsplit=7)
            rows.append((float(x), float(y), float(z), int(red), int(green), int(blue)))
        except ValueError:
            raise DataError(
                f"{path}, line {number}: not COLMAP's POINT3D_ID X Y Z R G B. {_WHICH_FILE}"
            ) from None
    if not rows:
        raise DataError(f"{path}: holds no points")
    values = np.array(rows)
    return Cloud(values[:, :3], byte_colors(values[:, 3:].astype(int), path))
