"""The Point Cloud Library's PCD files, through pypcd4."""

from __future__ import annotations

import io
import struct
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
from pypcd4 import PointCloud

from mmlang3d.io.text import with_plain_spacing
from mmlang3d.structures.cloud import Cloud
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.limits import check_limit

from .arrays import byte_colors

_MAX_LZF_RATIO = 100  # the format cannot compress further


def read_pcd(path: Path) -> Cloud:
    header, is_text = _checked_header(path)
    with _with_counts(with_plain_spacing(path) if is_text else path.open("rb"), header) as stream:
        rows = np.atleast_1d(PointCloud.from_fileobj(cast(Any, stream)).pc_data)
    fields, declared = set(rows.dtype.names or ()), int(header[b"POINTS"][0])
    if len(rows) != declared:
        raise DataError(f"{path}: truncated: {len(rows)} of the {declared} declared points")

    def columns(*names: str) -> np.ndarray | None:
        return np.stack([rows[name] for name in names], axis=1) if set(names) <= fields else None

    if (points := columns("x", "y", "z")) is None:
        raise DataError(f"{path}: the points have no x, y, z")
    rgb = columns("r", "g", "b")
    for name in {"rgb", "rgba"} & fields:  # blue, green, red, alpha in 4 bytes
        rgb = np.ascontiguousarray(rows[name]).view(np.uint8).reshape(len(rows), 4)[:, 2::-1]
    colors = None if rgb is None else byte_colors(rgb, path)
    return Cloud(points, colors, columns("normal_x", "normal_y", "normal_z"))


def _with_counts(stream: BinaryIO, header: dict[bytes, list[bytes]]) -> BinaryIO:
    """The format makes the COUNT line optional, but pypcd4 needs it."""
    if b"COUNT" in header:
        return stream
    with stream:
        line = b"COUNT" + b" 1" * len(header[b"FIELDS"])
        return io.BytesIO(stream.read().replace(b"WIDTH", line + b"\nWIDTH", 1))


def _checked_header(path: Path) -> tuple[dict[bytes, list[bytes]], bool]:
    with path.open("rb") as stream:
        before, _, after = stream.read(65_536).partition(b"DATA ")
    header = {words[0]: words[1:] for words in map(bytes.split, before.splitlines()) if words}
    count, size = int(header[b"POINTS"][0]), path.stat().st_size
    check_limit(count, "points", path)
    kind, _, body = after.partition(b"\n")
    needed = max(count, 1) * sum(map(int, header.get(b"COUNT", [b"1"])))
    if b"compressed" in kind:
        needed = max(needed, *struct.unpack_from("<II", body)) // _MAX_LZF_RATIO
    if needed > size:
        raise DataError(f"{path}: truncated: {size} bytes cannot hold {count} points")
    return header, b"ascii" in kind
