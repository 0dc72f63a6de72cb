"""The zip file of a saved room: a header, and then arrays and images. A fault is a ValueError."""

from __future__ import annotations

import io
import zipfile
from itertools import count, takewhile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from mmlang3d.utils.limits import check_limit

from .formats.png_images import PngImages

IMAGE = "mesh/images/{}.png"
_HEADER = "mmlang3d-room.json"
_NAME_OFFSET = 30  # in a zip file, of its first member's name
_END_RECORD = b"PK\x05\x06"  # ends a zip file, but for a comment, and counts its members
_MOST_COUNTED = 0xFFFF  # members, and also bytes of that comment


def is_saved_room(path: Path) -> bool:
    """By its first bytes, so under any name, and even if it is cut short."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        start = stream.read(_NAME_OFFSET + len(_HEADER))
    return start.startswith(b"PK") and start.endswith(_HEADER.encode())


def write_archive(path: Path, header: bytes, members: dict[str, Any]) -> None:
    """Each of the ``members`` is an array or bytes."""
    # A bare ZipInfo is dated 1980, so the clock leaves no trace.
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), header)
        for name, content in members.items():
            method = zipfile.ZIP_STORED
            if isinstance(content, np.ndarray):
                method = method if content.dtype.kind == "f" else zipfile.ZIP_DEFLATED
                stream = io.BytesIO()
                np.save(stream, np.ascontiguousarray(content, content.dtype.newbyteorder("<")))
                content = stream.getbuffer()
            archive.writestr(zipfile.ZipInfo(name), content, method, 1)


class Archive:
    """Checks each member as it is read. None in a shape stands for any length."""

    def __init__(self, stream: BinaryIO, path: Path) -> None:
        self._zip, self._path = zipfile.ZipFile(stream), path
        members = self._zip.infolist()
        self._names = {member.filename for member in members}
        self._unread = {item.filename for item in members if item.file_size or not item.is_dir()}
        # One bad length in the zip's directory hides the members after it from zipfile.
        is_whole = min(len(self._names), _MOST_COUNTED) == _stated_count(stream)
        require(is_whole, "its list of members is incomplete")
        check_limit(sum(member.file_size for member in members), "bytes of scan", path)
        check_limit(self._zip.getinfo(_HEADER).file_size, "bytes of text", path)
        self.header = self._bytes(_HEADER)

    def __contains__(self, name: str) -> bool:
        return f"{name}.npy" in self._names

    def read(self, name: str, kinds: str, *shape: int | None) -> np.ndarray:
        """An array, whose dtype is of one of NumPy's ``kinds``."""
        array = np.lib.format.read_array(io.BytesIO(self._bytes(f"{name}.npy")))
        fits = array.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
        )
        require(fits and array.dtype.kind in kinds, f"{name} is {array.dtype} {array.shape}")
        return array

    def optional(self, name: str, kinds: str, *shape: int | None) -> np.ndarray | None:
        return self.read(name, kinds, *shape) if name in self else None

    def indices(self, name: str, valid: range, *shape: int | None) -> np.ndarray:
        array = self.read(name, "i", *shape).astype(np.int64)
        is_valid = (array >= valid.start) & (array < valid.stop)
        require(is_valid.all(), f"{name} has an index outside {valid}")
        return array

    def images(self) -> PngImages:
        names = takewhile(self._names.__contains__, map(IMAGE.format, count()))
        return PngImages(list(map(self._bytes, names)), self._path)

    def check_all_were_read(self, listed: list[str] | None) -> None:
        """A name has no checksum, so a damaged one shows only as a member that nobody asked for.

        ``listed`` are the members that were written, if the header says.
        """
        missing = set(listed or ()) - self._names
        require(not missing, f"it lacks {min(missing, default='')!r}")
        require(not self._unread, f"it has the unknown member {min(self._unread, default='')!r}")

    def _bytes(self, name: str) -> bytes:
        self._unread.discard(name)
        return self._zip.read(name)  # whole, since only then is its checksum compared


def _stated_count(stream: BinaryIO) -> int:
    stream.seek(max(0, stream.seek(0, io.SEEK_END) - _MOST_COUNTED - 22))
    record = stream.read().rpartition(_END_RECORD)[2]
    return int.from_bytes(record[6:8], "little")


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
