"""Where the explorer saves a room, and how a later run finds it again."""

from __future__ import annotations

import itertools
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from mmlang3d.inventory import EditableRoom
from mmlang3d.io.saved_room import SUFFIX, names_room, read_room
from mmlang3d.io.sources import ScanSource
from mmlang3d.structures.room import Room
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import check_writable


def save_path_for(scan: Path, given: Path | None = None) -> Path:
    """A path that can be written: the one ``given``, the saved room itself, or else ``NAME.room``.

    A user who cannot write there may still look at the scan, so the default has stand-ins.
    """
    path = given or (scan if names_room(scan) else Path(scan.stem + SUFFIX))
    for option in () if given else _with_stand_ins(path):
        with suppress(UserError):
            check_writable(option)
            return option
    check_writable(path)
    return path


def earlier_rooms(scan: Path, save_path: Path, columns: str | None = None) -> list[Room]:
    """The rooms with this scan's points that earlier runs left at ``save_path`` or beside it."""
    beside = sorted(save_path.parent.glob(f"*-[0-9]*{save_path.suffix}"))
    paths = [path for path in beside if path.stem.rpartition("-")[0] == save_path.stem]
    rooms = []
    for path in (save_path, *paths):
        with suppress(UserError, OSError):  # what cannot be opened is not written over either
            if not path.samefile(scan):
                rooms.append(read_room(path))
    if not rooms:
        return []
    read = ScanSource(scan).read(columns)
    points = _given_points(read) if isinstance(read, Room) else read.points
    return [room for room in rooms if np.array_equal(_given_points(room), points, equal_nan=True)]


def free_path(path: Path) -> Path:
    """It, or else the first of ``NAME-2.room``, ``NAME-3.room`` and so on that does not exist."""
    others = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(option for option in itertools.chain([path], others) if not option.exists())


def rescue(room: EditableRoom, path: Path) -> Path:
    """Save as a new file, and in another folder if that of ``path`` is now full or gone."""
    *options, last = _with_stand_ins(path)
    for option in options:
        with suppress(UserError, OSError):
            room.save(option := free_path(option))
            return option
    room.save(last := free_path(last))
    return last


def _with_stand_ins(path: Path) -> Iterator[Path]:
    yield path
    for folder in (Path(), Path(os.path.expanduser("~")), Path(tempfile.gettempdir())):
        yield folder / path.name


def _given_points(room: Room) -> np.ndarray:
    return (room.source or room.scan).points
