"""A user's scan, brought into the models' frame. Shapes: N points."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from mmlang3d.geometry.normals import vertex_normals
from mmlang3d.io.sources import ScanSource
from mmlang3d.structures import NO_OBJECT, Scan
from mmlang3d.structures.cloud import GRAY, Cloud
from mmlang3d.structures.frame import METRES_PER_UNIT, UPRIGHT, Frame
from mmlang3d.structures.room import Room
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.files import PathLike
from mmlang3d.utils.log import logger

from .orientation import find_orientation
from .strays import is_stray
from .surface import is_coarse, normals_of, with_points_on_faces

MAX_POINTS_KEPT = 200_000  # for a room; a whole floor keeps more
_POINTS_PER_SQUARE_METRE = 2000  # of a floor's plan
_MOST_POINTS_OF_A_FLOOR = 3_000_000
_COARSE_MESH_DENSITY = 600  # points on a square metre
_LARGEST_FLOOR = 120  # metres across
_ROOM_HEIGHTS = (1.2, 5.0)  # metres
_USUAL_HEIGHT = 2.5
_UNIT_NAMES = {"cm": "centimetres", "mm": "millimetres"}


def read_own_scan(
    path: PathLike,
    up: str | None = None,
    units: str | None = None,
    align: bool | None = None,
    scale: float | None = None,
    columns: str | None = None,
) -> Room:
    """Read any supported form. What is not given is guessed from the scan.

    Args:
        up: the axis that points up, such as "y" or "-z".
        units: "m", "cm", "mm", "in" or "ft". By default metres, unless no floor is that large.
        align: level the floor and turn the walls onto the axes. By default that is done where
            they are clearly off; True turns by any angle, and False leaves both alone.
        scale: multiplies all lengths, after ``units``.
        columns: for a file of bare numbers, what each column is, as in "x,y,z,r,g,b,_".
    """
    source = ScanSource(Path(path))
    return prepare(source.read(columns), source, up, units, align, scale)


def prepare(
    points: Cloud | Scan | Room,
    source: ScanSource,
    up: str | None = None,
    units: str | None = None,
    align: bool | None = None,
    scale: float | None = None,
) -> Room:
    """The room of the ``points`` that ``source`` gave. The options are ``read_own_scan``'s."""
    if isinstance(points, Room):
        points.check_frame_is(up, units, scale)
        return points
    if isinstance(points, Cloud):
        return _place_cloud(points, source.path, up, units, align, scale)
    if up not in (None, "z") or units not in (None, "m") or scale not in (None, 1):
        raise UserError(f"{source.path} is in ScanNet's form, which is always in metres with z up.")
    frame = Frame("z", "m", points.alignment if source.is_in_raw_frame else np.eye(4))
    mesh = source.read_scannet_mesh()
    return Room(
        source.path, points.id, points, frame, mesh=mesh and replace(mesh, points=points.points)
    )


def log_preparation(room: Room) -> None:
    if room.steps:
        logger.info("%s: %s. Results are in its own frame.", room.path, ", ".join(room.steps))
    for warning in room.warnings:
        logger.warning("%s: %s", room.path, warning)


def _place_cloud(
    cloud: Cloud,
    path: Path,
    up: str | None,
    units: str | None,
    align: bool | None,
    scale: float | None,
) -> Room:
    if up not in (None, *UPRIGHT) or units not in (None, *METRES_PER_UNIT):
        raise UserError(f"up is one of {list(UPRIGHT)}, and units of {list(METRES_PER_UNIT)}")
    if scale is not None and not 1e-12 < scale < 1e12:
        raise UserError(f"scale must be a positive number, not {scale}")
    warnings = list(cloud.warnings)
    is_used = _usable_points(cloud, path, warnings)
    origin = np.median(cloud.points[is_used][:: 1 + len(is_used) // 10_000], axis=0).astype(float)
    mesh = replace(cloud, points=np.where(is_used[:, None], cloud.points, origin) - origin)
    mesh = mesh.with_faces(is_used[cloud.triangles].all(axis=1))
    if not np.abs(mesh.points).max() < 1e9:
        raise DataError(f"{path}: its points lie over 1,000 km apart, so it is not a room")
    sample = _thinned(np.flatnonzero(is_used), MAX_POINTS_KEPT)
    spread = _spread(mesh.points[sample])
    if units is None:
        units = "m" if scale else _likely_units(spread, warnings)
    metres = METRES_PER_UNIT[units] * (scale or 1)
    if spread.max() * metres > 1e6:
        raise DataError(f"{path}: its points lie over 1,000 km apart, so it is not a room")

    # Up is found by the heights of things, so a scan in no known unit is taken at a usual size.
    is_room_sized = _ROOM_HEIGHTS[0] < spread[0] * metres < _ROOM_HEIGHTS[1]
    is_flat = spread[0] <= max(spread[2] / 50, 1e-12)
    assumed = metres if is_room_sized or is_flat else _USUAL_HEIGHT / spread[0]
    surface = with_points_on_faces(replace(mesh, points=mesh.points * assumed), sample, 300).points
    orientation = find_orientation(surface, up, cloud.up, align)
    alignment = np.eye(4)
    alignment[:3, :3] = Rotation.from_euler("z", -orientation.turn).as_matrix() @ orientation.level
    frame = Frame(orientation.up, units, alignment, scale or 1.0)
    low, high = np.percentile(frame.to_model(surface / assumed), [1, 99], axis=0)
    alignment[:3, 3] = -np.array([*(low + high)[:2] / 2, low[2]]) - frame.to_model(origin)
    mesh = replace(
        mesh, points=frame.to_model(mesh.points + origin), normals=_turned(mesh.normals, frame)
    )

    steps = _steps(frame, orientation.tilt, orientation.turn, int((~is_used).sum()))
    warnings += _doubts(cloud, high - low, origin, metres)
    wanted = np.clip(
        _POINTS_PER_SQUARE_METRE * (high - low)[:2].prod(), MAX_POINTS_KEPT, _MOST_POINTS_OF_A_FLOOR
    )
    kept = _thinned(np.flatnonzero(is_used), int(wanted))
    mesh = replace(mesh, normals=normals_of(mesh, kept))
    scan = _scan_of(mesh, kept, alignment, _COARSE_MESH_DENSITY if is_coarse(mesh) else 0)
    faces = mesh if len(mesh.triangles) else None
    return Room(path, path.stem, scan, frame, tuple(warnings), steps, cloud, faces)


def with_dense_surface(room: Room, per_square_metre: float) -> Scan:
    """``room.scan``, with points added on the faces of its mesh until they are this dense."""
    if (
        room.mesh is None
        or not per_square_metre
        or is_coarse(room.mesh)
        or len(room.mesh.points) > MAX_POINTS_KEPT
    ):
        return room.scan
    mesh = replace(room.mesh, normals=vertex_normals(room.mesh.points, room.mesh.triangles))
    return _scan_of(mesh, np.unique(mesh.triangles), room.scan.alignment, per_square_metre)


def _usable_points(cloud: Cloud, path: Path, warnings: list[str]) -> np.ndarray:
    is_used = np.isfinite(cloud.points).all(axis=1)
    if not is_used.any():
        raise DataError(f"{path}: holds no points, or only NaN")
    if dropped := int((~is_used).sum()):
        warnings.append(f"{dropped} points with NaN or infinite coordinates are left out.")
    strays = is_stray(cloud.points[is_used])
    if len(cloud.triangles) and len(cloud.points) < 5000:
        strays[:] = False  # a coarse mesh's vertices are far apart by nature
    if strays.any():
        warnings.append(f"{strays.sum()} stray points, far outside the room, are left out.")
        is_used[is_used] = ~strays
    return is_used


def _thinned(rows: np.ndarray, count: int) -> np.ndarray:
    return (
        rows
        if len(rows) <= count
        else np.sort(np.random.default_rng(0).choice(rows, count, replace=False))
    )


def _spread(points: np.ndarray) -> np.ndarray:
    """The extent (3,) along the scan's own axes, least first."""
    centered = points - points.mean(0)
    axes = np.linalg.eigh(centered.T @ centered)[1]
    return np.sort(np.ptp(np.percentile(centered @ axes, [1, 99], axis=0), axis=0))


def _likely_units(spread: np.ndarray, warnings: list[str]) -> str:
    if spread[2] <= _LARGEST_FLOOR or 1 < spread[0] < 20:
        return "m"
    units = "cm" if spread[2] < 1500 or 100 < spread[0] < 700 else "mm"
    warnings.append(
        f"The scan is {spread[2]:,.0f} units across, so it looks like {_UNIT_NAMES[units]} "
        "and is read as such. Set --units to confirm or correct that."
    )
    return units


def _turned(normals: np.ndarray | None, frame: Frame) -> np.ndarray | None:
    if normals is None:
        return None
    return np.nan_to_num(normals, posinf=0, neginf=0).clip(-1e6, 1e6) @ frame.rotation.T


def _steps(frame: Frame, tilt: float, turn: float, left_out: int) -> tuple[str, ...]:
    said = {
        f"took {frame.up} as up": frame.up != "z",
        f"scaled lengths by {frame.metres:g}": frame.metres != 1,
        f"levelled the floor by {np.rad2deg(tilt):.0f}\N{DEGREE SIGN}": tilt,
        f"turned the walls by {np.rad2deg(-turn):.0f}\N{DEGREE SIGN}": turn,
        f"left out {left_out} points": left_out,
    }
    return tuple(text for text, was_done in said.items() if was_done)


def _doubts(cloud: Cloud, extent: np.ndarray, origin: np.ndarray, metres: float) -> list[str]:
    """Why the scan, ``extent`` (3,) metres large, may still be no room."""
    doubts, height = [], extent[2]
    if cloud.colors is None:
        doubts.append("The scan has no colour. It is read as grey, so ignore colour words.")
    factor = metres * _USUAL_HEIGHT / max(height, 1e-9)
    remedy = f"`--scale {factor:.3g}`, in place of --units, would make it {_USUAL_HEIGHT} m"
    if height < _ROOM_HEIGHTS[0] and extent.max() < 2.5:
        doubts.append(
            f"The scan is only {height:.2g} m high, and no room is that small. If it is to no "
            f"scale, {remedy}."
        )
    elif height > _ROOM_HEIGHTS[1]:
        doubts.append(
            f"The scan is {height:.1f} m high, which is no ordinary room. If it is in feet, set "
            f"`--units ft`; if to no scale, {remedy}. Of several storeys, give one at a time."
        )
    step = float(np.spacing(np.abs(origin).max().astype(np.float32))) * metres
    if cloud.points.dtype == np.float32 and step > 0.02:
        doubts.append(
            f"Its coordinates are float32 and far from the origin, so they are only exact to "
            f"{step:.2g} m. Export it with an offset, or in float64."
        )
    return doubts


def _scan_of(mesh: Cloud, kept: np.ndarray, alignment: np.ndarray, density: float) -> Scan:
    """The vertices ``kept`` of a mesh or cloud that has its normals, and points on its faces."""
    surface = with_points_on_faces(mesh, kept, density)
    return Scan(
        "",  # sampling is seeded by the id, and must not follow the file's name
        surface.points.astype(np.float32),
        np.full(surface.points.shape, GRAY, np.uint8) if surface.colors is None else surface.colors,
        np.asarray(surface.normals, np.float32),
        np.full(len(surface.points), NO_OBJECT, dtype=np.int32),
        (),
        alignment,
    )
