"""Point clouds and meshes as scanners and editors save them."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import numpy as np

from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.limits import check_limit

from .arrays import read_bin, read_npy
from .geometry import byte_colors
from .mesh import Cloud, checked_triangles, read_ply
from .text import parse_json, require_scan_file, tidied

GRAY = 128
_MAX_LZF_RATIO = 100  # the format cannot compress further


def read_cloud(path: Path) -> Cloud:
    """Points may be NaN, as the empty pixels of a depth camera are."""
    reader = READERS.get(require_scan_file(path).suffix.lower())
    if reader is None:
        raise DataError(f"{path}: not a known kind of scan. These are: {', '.join(READERS)}")
    cloud = reader(path)
    check_limit(len(cloud.points), "points", path)
    return cloud


def _read_rows(path: Path) -> Cloud:
    rows = read_npy(path) if path.suffix.lower() == ".npy" else read_bin(path, np.float32, 6)
    if rows.ndim != 2 or rows.shape[1] not in (3, 4, 6, 7, 9):
        raise DataError(
            f"{path}: expected rows of xyz, then intensity, rgb, rgba, or rgb and a normal; "
            f"found shape {rows.shape}"
        )
    points, rest = rows[:, :3], rows[:, 3:6]
    if rows.shape[1] < 6:
        return Cloud(points)
    if (
        rows.shape[1] == 6
        and (rest < 0).any()
        and (np.abs(rest) < 2).all()  # or the square may overflow
        and np.allclose(np.square(rest).sum(1), 1, atol=0.05)
    ):
        return Cloud(points, normals=rest)
    return Cloud(points, byte_colors(rest, path), rows[:, 6:] if rows.shape[1] == 9 else None)


def _read_pcd(path: Path) -> Cloud:
    from pypcd4 import PointCloud

    with _blaming(path, "PCD"):
        declared, is_text = _checked_pcd_header(path)
        with tidied(path) if is_text else path.open("rb") as stream:
            rows = np.atleast_1d(PointCloud.from_fileobj(cast(Any, stream)).pc_data)
        fields = set(rows.dtype.names or ())
        if len(rows) != declared:
            raise DataError(f"{path}: truncated: {len(rows)} of the {declared} declared points")

        def columns(*names: str) -> np.ndarray | None:
            present = set(names) <= fields
            return np.stack([rows[name] for name in names], axis=1) if present else None

        if (points := columns("x", "y", "z")) is None:
            raise DataError(f"{path}: the points have no x, y, z")
        rgb = columns("r", "g", "b")
        for name in {"rgb", "rgba"} & fields:  # blue, green, red, alpha in 4 bytes
            rgb = np.ascontiguousarray(rows[name]).view(np.uint8).reshape(len(rows), 4)[:, 2::-1]
        colors = None if rgb is None else byte_colors(rgb, path)
        return Cloud(points, colors, columns("normal_x", "normal_y", "normal_z"))


def _checked_pcd_header(path: Path) -> tuple[int, bool]:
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
    return count, b"ascii" in kind


def _read_with_trimesh(path: Path) -> Cloud:
    import trimesh

    kind = path.suffix.lower()[1:]
    with _blaming(path, kind.upper()):
        if kind == "glb":
            _check_glb_counts(path)
        scene = trimesh.load_scene(path, file_type=kind, process=False, maintain_order=True)
        placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
        parts = [(matrix, scene.geometry[name]) for matrix, name in placed]
        check_limit(sum(len(part.vertices) for _, part in parts), "points", path)
        check_limit(sum(len(getattr(part, "faces", ())) for _, part in parts), "faces", path)
        if not parts:
            raise DataError(f"{path}: holds no points")
        points, colors, triangles, count = [], [], [], 0
        for matrix, part in parts:
            vertices, faces = np.asarray(part.vertices), getattr(part, "faces", ())
            faces = checked_triangles(np.reshape(faces, (-1, 3)).astype(int), len(vertices), path)
            mirrored = np.linalg.det(matrix[:3, :3]) < 0
            points.append(vertices @ matrix[:3, :3].T + matrix[:3, 3])
            colors.append(_vertex_colors(part))
            triangles.append(count + faces[:, :: -1 if mirrored else 1])
            count += len(vertices)
        filled = [
            np.full(xyz.shape, GRAY, np.uint8) if rgb is None else rgb
            for xyz, rgb in zip(points, colors, strict=True)
        ]
        rgb = None if all(item is None for item in colors) else np.concatenate(filled)
        return Cloud(np.concatenate(points), rgb, triangles=np.concatenate(triangles))


def _vertex_colors(part: Any) -> np.ndarray | None:
    """(N, 3) uint8, from the vertices, the faces or a texture."""
    from trimesh.visual.color import to_rgba

    visual = part.visual
    if visual is None or not getattr(visual, "defined", True):
        return None
    if visual.kind != "texture":
        rgba = visual.vertex_colors
    elif "color" in visual.vertex_attributes:  # vertex colours beside a material
        rgba = visual.vertex_attributes["color"]
        rgba = to_rgba(rgba >> 8 if rgba.dtype == np.uint16 else rgba)
    else:
        rgba = visual.material.to_color(visual.uv)
        rgba = visual.material.main_color if rgba is None else rgba
    if not np.size(rgba):
        return None
    return np.broadcast_to(np.asarray(rgba, np.uint8)[..., :3], (len(part.vertices), 3))


def _check_glb_counts(path: Path) -> None:
    """An accessor without data stands for that many zeros, which trimesh would allocate."""
    with path.open("rb") as stream:
        length = struct.unpack("<12xI4x", stream.read(20))[0]
        check_limit(length, "bytes of text", path)
        header = parse_json(stream.read(length).decode(), path)
    if "KHR_draco_mesh_compression" in header.get("extensionsRequired", ()):
        raise DataError(f"{path}: Draco-compressed. Export it again without compression.")
    if sum(abs(item["count"]) for item in header.get("accessors", ())) > path.stat().st_size:
        raise DataError(f"{path}: truncated: it declares more values than it has bytes")


@contextmanager
def _blaming(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (UserError, PermissionError, MemoryError):
        raise
    except Exception as error:  # on a damaged file these libraries can raise nearly anything
        raise DataError(f"{path}: truncated, or not {kind}: {error!r:.200}") from None


READERS: dict[str, Callable[[Path], Cloud]] = {
    ".ply": read_ply,
    ".obj": _read_with_trimesh,
    ".glb": _read_with_trimesh,
    ".pcd": _read_pcd,
    ".npy": _read_rows,
    ".bin": _read_rows,
}
