"""PLY meshes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from plyfile import PlyData, PlyParseError

from ...errors import DataError
from .geometry import byte_colors, check_points
from .text import require_file

_INDEX_NAMES = ("vertex_indices", "vertex_index")
_MAX_HEADER_BYTES = 65_536


@dataclass(frozen=True, eq=False)
class Mesh:
    """``points`` (N, 3) in the file's frame, uint8 ``colors`` (N, 3), ``triangles`` (F, 3)."""

    points: np.ndarray
    colors: np.ndarray
    triangles: np.ndarray


def read_mesh(path: Path) -> Mesh:
    _check_declared_rows(require_file(path))
    try:
        # Declaring triangles lets plyfile map the faces instead of looping over them.
        ply = PlyData.read(str(path), known_list_len={"face": dict.fromkeys(_INDEX_NAMES, 3)})
    except (PlyParseError, ValueError, EOFError) as error:
        raise DataError(f"{path}: truncated, or not a PLY mesh of triangles: {error}") from None
    points, rgb = _columns(ply, path, "x", "y", "z"), _columns(ply, path, "red", "green", "blue")
    check_points(points, path)
    return Mesh(points, byte_colors(rgb, path), _triangles(ply, path, len(points)))


def _check_declared_rows(path: Path) -> None:
    """plyfile allocates what the header declares, so a false count must be caught before it."""
    with path.open("rb") as stream:
        header = stream.read(_MAX_HEADER_BYTES).partition(b"end_header")[0]
    size = path.stat().st_size
    for words in map(bytes.split, header.splitlines()):
        if len(words) == 3 and words[0] == b"element" and words[2].isdigit():
            name, rows = words[1].decode(errors="replace"), float(words[2])
            if rows > size:
                raise DataError(
                    f"{path}: truncated: the header declares {rows:.0f} {name} rows, "
                    f"but the file has {size} bytes"
                )


def _columns(ply: PlyData, path: Path, *names: str) -> np.ndarray:
    present = ply["vertex"].data.dtype.names if "vertex" in ply else ()
    if absent := [name for name in names if name not in present]:
        raise DataError(f"{path}: the vertices have no {', '.join(absent)}")
    return np.stack([ply["vertex"][name] for name in names], axis=1)


def _triangles(ply: PlyData, path: Path, vertex_count: int) -> np.ndarray:
    if "face" not in ply or not ply["face"].count:
        return np.zeros((0, 3), dtype=np.int64)
    name = next((name for name in _INDEX_NAMES if name in ply["face"].data.dtype.names), None)
    if name is None:
        raise DataError(f"{path}: the faces have no vertex_indices")
    faces = ply["face"][name]
    if faces.dtype == object:  # a text file
        if (odd := next((i for i, face in enumerate(faces) if len(face) != 3), None)) is not None:
            raise DataError(f"{path}, face {odd}: not a triangle")
        faces = np.stack(faces)
    triangles = np.array(faces, dtype=np.int64)
    bad = np.flatnonzero(((triangles < 0) | (triangles >= vertex_count)).any(axis=1))
    if len(bad):
        raise DataError(
            f"{path}, face {bad[0]}: refers to vertices {triangles[bad[0]].tolist()}, "
            f"but there are {vertex_count}"
        )
    return triangles
