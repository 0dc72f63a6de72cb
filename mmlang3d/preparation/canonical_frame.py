"""A user's scan, brought into the models' frame. Shapes: N points."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from mmlang3d.geometry.normals import vertex_normals
from mmlang3d.io.sources import ScanSource
from mmlang3d.structures import NO_OBJECT, Scan
from mmlang3d.structures.cloud import GRAY, Cloud
from mmlang3d.structures.frame import METRES_PER_UNIT, UPRIGHT, Frame
from mmlang3d.structures.room import Room
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.files import PathLike
from mmlang3d.utils.log import logger

from .cleaning import Cleaned, cleaned
from .frame_estimation import estimate_frame
from .smoothing import smoothed
from .surface import is_coarse, normals_of, with_points_on_faces
from .thinning import thinned, uncrowded

MAX_POINTS_KEPT = 200_000  # for a room; a whole floor keeps more
_POINTS_PER_SQUARE_METRE = 2000  # of a floor's plan
_MOST_POINTS_OF_A_FLOOR = 3_000_000
_VOXEL, _POINTS_PER_VOXEL = 0.1, 30  # a voxel of this side, in metres, is never thinned below that
_COARSE_MESH_DENSITY = 600  # points on a square metre
_FEWEST_STEPS_ACROSS = 100  # of float32; that is 5 cm in a room of 5 m
_NO_COLOR = "The scan has no colour, so it is read as grey, and colour words tell nothing."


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
        units: "m", "cm", "mm", "in" or "ft". By default the unit that the file records, or else
            the unit or the scale at which the scan looks most like a room.
        align: level the floor and rotate the walls onto the axes. By default that is done where
            they are clearly off; True rotates by any angle, and False leaves both alone.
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
        return _canonicalised(points, source.path, up, units, align, scale)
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


def _canonicalised(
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
    clean = cleaned(cloud, path)
    if not units and not scale:
        _check_precision(cloud, clean, path)
    frame, floors, steps, plan = estimate_frame(clean, path, up, units, align, scale)
    points = frame.to_model(clean.cloud.points + clean.origin)
    if left_out := int((~clean.is_used).sum()):
        steps += (f"left out {left_out} points",)

    rows = clean.rows[uncrowded(points[clean.rows], _VOXEL, _POINTS_PER_VOXEL)]
    wanted = max(_POINTS_PER_SQUARE_METRE * plan, MAX_POINTS_KEPT) * max(len(floors), 1)
    kept = thinned(rows, int(min(wanted, _MOST_POINTS_OF_A_FLOOR)))
    has_faces = len(clean.cloud.triangles) > 0
    if not has_faces and (smooth := smoothed(points[kept])) is not None:
        points[kept] = smooth
        steps += ("smoothed its noise",)

    mesh = replace(clean.cloud, points=points, normals=_rotated(cloud.normals, frame))
    mesh = replace(mesh, normals=normals_of(mesh, kept))
    scan = _scan_of(mesh, kept, frame.alignment, _COARSE_MESH_DENSITY if is_coarse(mesh) else 0)
    warnings = (*cloud.warnings, _NO_COLOR) if cloud.colors is None else cloud.warnings
    faces = mesh if has_faces else None
    return Room(path, path.stem, scan, frame, warnings, steps, cloud, faces, floors=floors)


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
    on_faces = np.flatnonzero(np.bincount(mesh.triangles.ravel()))
    return _scan_of(mesh, on_faces, room.scan.alignment, per_square_metre)


def _rotated(normals: np.ndarray | None, frame: Frame) -> np.ndarray | None:
    if normals is None:
        return None
    return np.nan_to_num(normals, posinf=0, neginf=0).clip(-1e6, 1e6) @ frame.rotation.T


def _check_precision(cloud: Cloud, clean: Cleaned, path: Path) -> None:
    """Map coordinates that were saved as float32 lie on a grid too coarse to show furniture."""
    step = float(np.spacing(np.abs(clean.origin).max().astype(np.float32)))
    width = float(np.ptp(clean.surface, axis=0).max())
    if cloud.points.dtype == np.float32 and 0 < width < _FEWEST_STEPS_ACROSS * step:
        raise DataError(
            f"{path}: its coordinates are float32 and far from the origin, so they are only exact "
            f"to {step:.2g} in a scan {width:.3g} across. Export it with an offset, or in float64. "
            "To read it all the same, give --units."
        )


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
