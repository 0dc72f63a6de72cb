"""See a furnished room as one of several kinds of scanner does. Shapes: N points."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mmlang3d.geometry.rays import cast_rays
from mmlang3d.structures import NO_OBJECT

from . import flaws
from .camera import camera_rays
from .fusion import fuse_samples
from .layouts.room import FurnishedRoom
from .room_mesh import FLOOR, RoomMesh, room_mesh

# How often each is drawn. A depth camera's and a headset's samples are fused into a surface, and a
# laser's are not. A floor plan is a clean mesh, with the sides that no camera sees.
SCANNERS = {"depth camera": 0.74, "headset": 0.12, "laser": 0.06, "floor plan": 0.08}

SIMPLE_SPACING, _LASER_SPACING = 0.07, 0.031  # metres
_PLAN_DENSITY = 550  # points on a square metre
_FEWEST_HITS = 1.15  # on average, for each point of a region
_RANGE = (0.35, 4.5)  # metres


@dataclass(frozen=True, eq=False)
class SeenPoints:
    """``points`` and ``normals`` (N, 3), uint8 ``colors`` (N, 3), and for each point its
    ``material`` and the index of its item, or ``NO_OBJECT``, as ``owners``."""

    points: np.ndarray
    normals: np.ndarray
    colors: np.ndarray
    materials: np.ndarray
    owners: np.ndarray


class _Samples(NamedTuple):
    points: np.ndarray  # (N, 3)
    normals: np.ndarray  # (N, 3)
    faces: np.ndarray  # (N,)

    def only(self, rows: np.ndarray) -> _Samples:
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return _Samples(*(values.take(rows, axis=0) for values in self))


def scan_room(room: FurnishedRoom, rng: Generator, scanner: str | None = None) -> SeenPoints:
    """``scanner`` is a key of ``SCANNERS``, and is drawn if it is not given.

    A simple room is seen coarsely, up to door height, and without any flaw but noise.
    """
    if room.is_simple:
        return _scan_simply(room, rng)
    scanner = scanner or str(rng.choice(list(SCANNERS), p=list(SCANNERS.values())))
    mesh = room_mesh(room, rng, as_plan=scanner == "floor plan")
    if scanner == "floor plan":
        seen = _whole_surface(mesh, rng)
    elif scanner == "laser":
        seen = _unfused(mesh, camera_rays(room, rng, looks_around=True), _LASER_SPACING)
    elif scanner == "headset":
        seen = _fused(
            mesh, camera_rays(room, rng, looks_around=True), 0.035, rng.integers(3, 7), rng
        )
    else:
        seen = _fused(
            mesh, camera_rays(room, rng), rng.uniform(0.027, 0.032), rng.integers(1, 3), rng
        )

    if scanner != "floor plan" or rng.random() < 0.3:
        seen = seen.only(~flaws.is_unscanned(room, seen.points, mesh.owners[seen.faces], rng))
    is_flawed = scanner in ("depth camera", "laser")
    if is_flawed:
        owners, materials = mesh.owners[seen.faces], mesh.materials[seen.faces]
        seen = seen.only(~flaws.is_lost(room, seen.points, owners, materials, rng))
    points, normals, faces = seen
    owners, materials = mesh.owners[faces], mesh.materials[faces]
    colors = flaws.lit(mesh.colors[faces], points, normals, materials, rng)
    if scanner != "floor plan":
        points = flaws.distorted(points, normals, rng)
    if is_flawed:
        points = flaws.with_detail(room, points, owners, materials, rng)
    return SeenPoints(points, normals, colors, materials, owners.clip(NO_OBJECT))


def _scan_simply(room: FurnishedRoom, rng: Generator) -> SeenPoints:
    mesh = room_mesh(room, rng)
    seen = _unfused(mesh, camera_rays(room, rng), SIMPLE_SPACING)
    points, normals, faces = seen.only(seen.points[:, 2] <= 2.3)
    materials = mesh.materials[faces]
    colors = flaws.lit(mesh.colors[faces], points, normals, materials, rng)
    points = points + rng.normal(0, 0.003, points.shape)
    return SeenPoints(points, normals, colors, materials, mesh.owners[faces].clip(NO_OBJECT))


def _depth_samples(
    mesh: RoomMesh, rays: tuple[np.ndarray, np.ndarray]
) -> tuple[_Samples, np.ndarray]:
    """What the ``rays`` hit within range, and (N,) the cosine of each one's angle of incidence."""
    faces, distances, _ = cast_rays(mesh.vertices, mesh.faces, *rays)
    rows = np.flatnonzero((faces >= 0) & (distances > _RANGE[0]) & (distances < _RANGE[1]))
    origins, directions = (values.take(rows, axis=0) for values in rays)
    normals = _unit_normals(mesh.area_vectors()).take(faces[rows], axis=0)
    facing = -np.einsum("ij,ij->i", normals, directions)
    normals *= np.sign(facing)[:, None]
    points = origins + distances[rows, None] * directions
    return _Samples(points, normals, faces[rows]), np.abs(facing)


def _unit_normals(area_vectors: np.ndarray) -> np.ndarray:
    return area_vectors / np.linalg.norm(area_vectors, axis=1, keepdims=True).clip(1e-12)


def _fused(
    mesh: RoomMesh,
    rays: tuple[np.ndarray, np.ndarray],
    voxel_size: float,
    passes: int,
    rng: Generator,
) -> _Samples:
    samples, _ = _depth_samples(mesh, rays)
    normals = samples.normals.astype(np.float32)
    surface = fuse_samples(samples.points, normals, voxel_size, passes, rng)
    return _Samples(surface.points, surface.normals, samples.faces[surface.sources])


def _unfused(mesh: RoomMesh, rays: tuple[np.ndarray, np.ndarray], spacing: float) -> _Samples:
    """One sample in each voxel."""
    samples, facing = _depth_samples(mesh, rays)
    keys = _voxel_keys(samples.points, spacing)
    _, first, hits = np.unique(keys, return_index=True, return_counts=True)
    # Where few rays fell, a scanner would have left a gap, and not a sprinkling of points.
    region = np.unique(_voxel_keys(samples.points[first], 0.25), return_inverse=True)[1]
    first = first[(np.bincount(region, hits) / np.bincount(region))[region] > _FEWEST_HITS]
    return samples.only(first[facing[first] > 0.1])


def _voxel_keys(points: np.ndarray, side: float) -> np.ndarray:
    return np.floor(points / side).astype(np.int64) @ (1, 2**12, 2**24)


def _whole_surface(mesh: RoomMesh, rng: Generator) -> _Samples:
    """Points all over the mesh. Half of the floors have no underside."""
    area_vectors = mesh.area_vectors()
    areas = np.linalg.norm(area_vectors, axis=1) / 2
    if rng.random() < 0.5:
        areas[(mesh.owners == FLOOR) & (mesh.vertices[mesh.faces, 2].min(1) < 0)] = 0
    faces = np.repeat(np.arange(len(areas)), rng.poisson(_PLAN_DENSITY * areas))
    weights = rng.dirichlet((1, 1, 1), len(faces))
    points = np.einsum("ij,ijk->ik", weights, mesh.vertices[mesh.faces[faces]])
    return _Samples(points, _unit_normals(area_vectors)[faces], faces)
