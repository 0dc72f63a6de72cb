"""The Point Cloud Library's PCD files, through pypcd4."""

from __future__ import annotations

import io
import re
import struct
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
from pypcd4 import PointCloud

from mmlang3d.io.text import with_plain_spacing
from mmlang3d.structures.cloud import GRAY, Cloud
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.limits import check_limit

from .arrays import byte_colors, unpacked_colors

_MAX_LZF_RATIO = 100  # the format cannot compress further
_PACKED_FIELDS = ("rgb", "rgba")


def read_pcd(path: Path) -> Cloud:
    header, is_text = _checked_header(path)
    with _with_counts(_text(path, header) if is_text else path.open("rb"), header) as stream:
        rows = np.atleast_1d(PointCloud.from_fileobj(cast(Any, stream)).pc_data)
    fields, declared = set(rows.dtype.names or ()), int(header[b"POINTS"][0])
    if len(rows) != declared:
        raise DataError(f"{path}: truncated: {len(rows)} of the {declared} declared points")

    def columns(*names: str) -> np.ndarray | None:
        return np.stack([rows[name] for name in names], axis=1) if set(names) <= fields else None

    if (points := columns("x", "y", "z")) is None:
        raise DataError(f"{path}: the points have no x, y, z")
    rgb = columns("r", "g", "b")
    for name in fields.intersection(_PACKED_FIELDS):
        rgb = unpacked_colors(_printed_bits(rows[name]) if is_text else rows[name])
    colors = None if rgb is None else byte_colors(rgb, path)
    return Cloud(points, colors, columns("normal_x", "normal_y", "normal_z"))


def _text(path: Path, header: dict[bytes, list[bytes]]) -> BinaryIO:
    """With a packed colour declared as float64, which holds whatever was printed for it."""
    content = with_plain_spacing(path).getvalue()
    for key, wide in ((b"SIZE", b"8"), (b"TYPE", b"F")):
        pairs = zip(header[b"FIELDS"], header[key], strict=True)
        words = [wide if name.decode() in _PACKED_FIELDS else word for name, word in pairs]
        content = re.sub(rb"(?m)^%b .*" % key, b" ".join([key, *words]), content, count=1)
    return io.BytesIO(content)


def _printed_bits(values: np.ndarray) -> np.ndarray:
    """Whatever the declared type, PCL prints the whole number, and others the float of its bits."""
    is_whole = (values == np.rint(values)) & (np.abs(values) < 2**32)
    bits = values.astype(np.float32).view(np.uint32)
    bits[is_whole] = values[is_whole].astype(np.int64) % 2**32
    bits[np.isnan(values)] = GRAY * 0x010101
    return bits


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
