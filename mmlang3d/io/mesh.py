"""PLY files, and what every point-cloud reader returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from plyfile import PlyData, PlyListProperty, PlyParseError

from mmlang3d.utils.errors import DataError
from mmlang3d.utils.limits import check_limit

from .geometry import byte_colors, check_points
from .text import require_scan_file, tidied

_INDEX_NAMES = ("vertex_indices", "vertex_index")
_COLOR_NAMES = (
    ("red", "green", "blue"),
    ("r", "g", "b"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
)
_MAX_HEADER_BYTES = 65_536


@dataclass(frozen=True, eq=False)
class Cloud:
    """As the file has them: points, uint8 colours and normals (N, 3), and triangles (F, 3)."""

    points: np.ndarray
    colors: np.ndarray | None = None
    normals: np.ndarray | None = None
    triangles: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), dtype=np.int64))


@dataclass(frozen=True, eq=False)
class Mesh:
    """``points`` (N, 3) in the file's frame, uint8 ``colors`` (N, 3), ``triangles`` (F, 3)."""

    points: np.ndarray
    colors: np.ndarray
    triangles: np.ndarray


def read_mesh(path: Path) -> Mesh:
    """A PLY file that must have colours and finite points, as ScanNet's do."""
    cloud = read_ply(path)
    if cloud.colors is None:
        raise DataError(f"{path}: the vertices have no red, green, blue")
    check_points(cloud.points, path)
    return Mesh(cloud.points, cloud.colors, cloud.triangles)


def read_ply(path: Path) -> Cloud:
    """Text or binary, with or without faces. Polygons are cut into triangles."""
    header = _checked_header(require_scan_file(path))
    try:
        ply = PlyData.read(tidied(path)) if b"format ascii" in header else _read_binary(path)
    except (PlyParseError, ValueError, EOFError, OverflowError, LookupError) as error:
        raise DataError(f"{path}: truncated, or not a PLY file: {error}") from None
    points = _columns(ply, ("x", "y", "z"))
    if points is None:
        raise DataError(f"{path}: the vertices have no x, y, z")
    rgb = next((c for names in _COLOR_NAMES if (c := _columns(ply, names)) is not None), None)
    colors = None if rgb is None else byte_colors(rgb, path)
    triangles = checked_triangles(_faces(ply, path), len(points), path)
    return Cloud(points, colors, _columns(ply, ("nx", "ny", "nz")), triangles)


def _read_binary(path: Path) -> PlyData:
    try:  # declaring triangles lets plyfile map the faces instead of looping over them
        return PlyData.read(str(path), known_list_len={"face": dict.fromkeys(_INDEX_NAMES, 3)})
    except PlyParseError as error:
        if "unexpected list length" not in str(error):
            raise
        return PlyData.read(str(path))


def checked_triangles(triangles: np.ndarray, vertex_count: int, path: Path) -> np.ndarray:
    bad = np.flatnonzero(((triangles < 0) | (triangles >= vertex_count)).any(axis=1))
    if len(bad):
        raise DataError(
            f"{path}, face {bad[0]}: refers to vertices {triangles[bad[0]].tolist()}, "
            f"but there are {vertex_count}"
        )
    return triangles


def _checked_header(path: Path) -> bytes:
    """plyfile allocates what the header declares, so a false count must be caught before it."""
    with path.open("rb") as stream:
        header, end, _ = stream.read(_MAX_HEADER_BYTES).partition(b"end_header")
    if not end:
        raise DataError(f"{path}: truncated, or not a PLY file: no end_header near its start")
    size, needed, rows, name = path.stat().st_size, 0.0, 0.0, ""
    for words in map(bytes.split, header.splitlines()):
        if len(words) == 3 and words[0] == b"element":
            name = words[1].decode(errors="replace")
            try:
                rows = float(int(words[2]))
            except (ValueError, OverflowError):
                raise DataError(f"{path}: the header gives no count of {name} rows") from None
        if words[:1] in ([b"element"], [b"property"]):
            needed += max(rows, 0) * (words[0] == b"property")  # a value takes at least a byte
            if max(needed, rows) > size:
                raise DataError(
                    f"{path}: truncated: the header declares {rows:.0f} {name} rows, "
                    f"but the file has {size} bytes"
                )
            check_limit(rows, "points" if name == "vertex" else "faces", path)
    return header


def _columns(ply: PlyData, names: tuple[str, ...]) -> np.ndarray | None:
    properties = ply["vertex"].properties if "vertex" in ply else ()
    present = {p.name.lower(): p.name for p in properties if not isinstance(p, PlyListProperty)}
    if not present.keys() >= set(names):
        return None
    return np.stack([ply["vertex"][present[name]] for name in names], axis=1)


def _faces(ply: PlyData, path: Path) -> np.ndarray:
    if "face" not in ply or not ply["face"].count:
        return np.zeros((0, 3), dtype=np.int32)
    lists = {p.name for p in ply["face"].properties if isinstance(p, PlyListProperty)}
    name = next((name for name in _INDEX_NAMES if name in lists), None)
    if name is None:
        raise DataError(f"{path}: the faces have no vertex_indices")
    faces = ply["face"][name]
    if faces.dtype == object:  # a text file, or polygons
        faces = [(f[0], f[i], f[i + 1]) for f in faces for i in range(1, len(f) - 1)]
    return np.array(faces).astype(np.int32, copy=False).reshape(-1, 3)
