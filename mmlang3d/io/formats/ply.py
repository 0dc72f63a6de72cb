"""PLY files: meshes, point clouds and Gaussian splats."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from plyfile import PlyData, PlyElement, PlyListProperty, PlyParseError
from scipy.special import expit

from mmlang3d.io.text import require_scan_file, with_plain_spacing
from mmlang3d.structures.cloud import NO_IMAGE, Cloud, Textures
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.files import atomic_path
from mmlang3d.utils.limits import check_limit

from .arrays import byte_colors, unpacked_colors
from .images import file_beside, read_image, unread_warning
from .splats import harmonic_colors, visible_centers

_INDEX_NAMES = ("vertex_indices", "vertex_index")
_COLOR_NAMES = (
    ("red", "green", "blue"),
    ("r", "g", "b"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
)
_VERTEX = np.dtype([*((axis, "f8") for axis in "xyz"), *((c, "u1") for c in _COLOR_NAMES[0])])
_SPLAT_COLORS = ("f_dc_0", "f_dc_1", "f_dc_2")
_MAX_HEADER_BYTES = 65_536


def read_ply(path: Path) -> Cloud:
    """Text or binary, with or without faces. Polygons are cut into triangles."""
    header = _checked_header(require_scan_file(path))
    try:
        ply = _parsed(path, header)
    except (PlyParseError, ValueError, EOFError, OverflowError, LookupError) as error:
        raise DataError(f"{path}: truncated, or not a PLY file: {error}") from None
    points = _columns(ply, ("x", "y", "z"))
    if points is None and b"packed_position" in header:
        raise DataError(f"{path}: a compressed Gaussian splat; export it uncompressed")
    if points is None:
        raise DataError(f"{path}: the vertices have no x, y, z")
    triangles = checked_triangles(_faces(ply, path), len(points), path)
    if (logits := _columns(ply, ("opacity",))) is not None and not len(triangles):
        points = visible_centers(points, expit(logits[:, 0]))
    cloud = Cloud(points, _colors(ply, path), _columns(ply, ("nx", "ny", "nz")), triangles)
    names = re.findall(rb"(?im)^comment\s+TextureFile\s+(.*\S)", header)
    if names:
        return _textured(cloud, ply, [os.fsdecode(name) for name in names], path)
    return _with_face_colors(cloud, ply, path)


def _parsed(path: Path, header: bytes) -> PlyData:
    is_text = re.search(rb"format\s+ascii", header)
    source: io.BytesIO | str = with_plain_spacing(path) if is_text else str(path)
    if not header.isascii():  # plyfile refuses a comment in any other script
        content = source.getvalue() if isinstance(source, io.BytesIO) else path.read_bytes()
        start, end, rest = content.partition(b"end_header")
        source = io.BytesIO(re.sub(rb"[\x80-\xff]", b"", start) + end + rest)
    if isinstance(source, io.BytesIO):
        return PlyData.read(source)
    try:  # declaring triangles lets plyfile map the faces instead of looping over them
        return PlyData.read(
            source, known_list_len={"face": {**dict.fromkeys(_INDEX_NAMES, 3), "texcoord": 6}}
        )
    except PlyParseError as error:
        if "unexpected list length" not in str(error):
            raise
        return PlyData.read(source)


def _colors(ply: PlyData, path: Path, element: str = "vertex") -> np.ndarray | None:
    for names in _COLOR_NAMES:
        if (rgb := _columns(ply, names, element)) is not None:
            is_wrapped = rgb.dtype == np.int16 and rgb.min(initial=0) < 0  # really unsigned
            return byte_colors(rgb.view(np.uint16) if is_wrapped else rgb, path)
    if (harmonics := _columns(ply, _SPLAT_COLORS, element)) is not None:
        return harmonic_colors(harmonics)
    for name in ("rgb", "rgba"):
        if (packed := _columns(ply, (name,), element)) is not None and packed.itemsize == 4:
            return unpacked_colors(packed[:, 0])
    return None


def _with_face_colors(cloud: Cloud, ply: PlyData, path: Path) -> Cloud:
    """Unless the vertices have colours that say more: editors fill in white for those unused."""
    colors = _colors(ply, path, "face") if len(cloud.triangles) else None
    if colors is None:
        return cloud
    if cloud.colors is not None and ((cloud.colors != 255).any() or (colors == 255).all()):
        return cloud
    return cloud.textured(Textures.flat(colors.repeat((_sides(ply, path) - 2).clip(0), axis=0)))


def _sides(ply: PlyData, path: Path) -> np.ndarray:
    return np.array([len(row) for row in ply["face"][_index_name(ply, path)]])


def _textured(cloud: Cloud, ply: PlyData, names: list[str], path: Path) -> Cloud:
    """Texture coordinates are each face's ``texcoord``, as MeshLab writes them, or each
    vertex's."""
    if not len(cloud.triangles):
        return cloud
    faces = ply["face"].data
    sides = _sides(ply, path)
    per_vertex = (
        _columns(ply, pair) for pair in (("texture_u", "texture_v"), ("s", "t"), ("u", "v"))
    )
    if "texcoord" in faces.dtype.names:
        if [len(row) for row in faces["texcoord"]] != (2 * sides).tolist():
            raise DataError(f"{path}: a face's texcoord does not have two numbers for each corner")
        uv = np.array(_fans([np.reshape(row, (-1, 2)) for row in faces["texcoord"]]))
    elif (found := next((uv for uv in per_vertex if uv is not None), None)) is not None:
        uv = found[cloud.triangles]
    else:
        return cloud
    numbers = faces["texnumber"] if "texnumber" in faces.dtype.names else np.zeros(len(faces))
    numbers = np.repeat(numbers.astype(np.int64), (sides - 2).clip(0))
    images, warnings, image_of_face = [], [], np.full(len(numbers), NO_IMAGE)
    for number, name in enumerate(names):
        try:
            images.append(read_image(file_beside(path, name), path))
        except (OSError, ValueError):
            warnings.append(unread_warning(name))
        else:
            image_of_face[numbers == number] = len(images) - 1
    cloud = replace(cloud, warnings=tuple(warnings))
    return (
        cloud.textured(Textures(images, image_of_face, uv * (1, -1) + (0, 1))) if images else cloud
    )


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


def _columns(ply: PlyData, names: tuple[str, ...], element: str = "vertex") -> np.ndarray | None:
    properties = ply[element].properties if element in ply else ()
    present = {p.name.lower(): p.name for p in properties if not isinstance(p, PlyListProperty)}
    if not present.keys() >= set(names):
        return None
    return np.stack([ply[element][present[name]] for name in names], axis=1)


def _faces(ply: PlyData, path: Path) -> np.ndarray:
    if "face" not in ply or not ply["face"].count:
        return np.zeros((0, 3), dtype=np.int32)
    faces = ply["face"][_index_name(ply, path)]
    if faces.dtype == object:  # a text file, or polygons
        faces = _fans(faces)
    return np.array(faces).astype(np.int32, copy=False).reshape(-1, 3)


def _index_name(ply: PlyData, path: Path) -> str:
    lists = {p.name for p in ply["face"].properties if isinstance(p, PlyListProperty)}
    name = next((name for name in _INDEX_NAMES if name in lists), None)
    if name is None:
        raise DataError(f"{path}: the faces have no vertex_indices")
    return name


def _fans(polygons: Iterable[np.ndarray]) -> list[tuple[np.ndarray, ...]]:
    """Each polygon's corners, cut into triangles about its first."""
    return [(p[0], p[i], p[i + 1]) for p in polygons for i in range(1, len(p) - 1)]


def write_ply(path: Path, points: np.ndarray, colors: np.ndarray) -> None:
    """A binary cloud of ``points`` (N, 3) in float64, with uint8 ``colors`` (N, 3)."""
    columns = [*points.astype(np.float64).T, *colors.T]
    vertices = np.rec.fromarrays(columns, dtype=_VERTEX)
    with atomic_path(path) as scratch:
        PlyData([PlyElement.describe(vertices, "vertex")]).write(str(scratch))
