"""Triangle meshes from which furniture is put together. Lengths are metres, and z is up."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

Span = tuple[float, float]

# Which of its object's colours a solid takes. MOTLEY varies from spot to spot, as books do.
MAIN, TRIM, MOTLEY, GLASS = range(4)

_CUBE_CORNERS = np.array([(x, y, z) for x in (0, 1) for y in (0, 1) for z in (0, 1)])
_CUBE_QUADS = np.array(
    [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
)
_CUBE_FACES = _CUBE_QUADS[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
_ANGLES = np.linspace(0, 2 * np.pi, 17)[:, None]
_RING = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])


def rotation_about_z(angle: float) -> np.ndarray:
    """The (3, 3) rotation about z."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class Solid:
    """``vertices`` is (V, 3) and ``faces`` (F, 3). Both sides of a face can be seen."""

    vertices: np.ndarray
    faces: np.ndarray
    material: int = MAIN

    def moved(self, offset: ArrayLike, heading: float = 0.0) -> Solid:
        """Rotated about z by ``heading`` radians, and then shifted."""
        vertices = self.vertices @ rotation_about_z(heading).T if heading else self.vertices
        return Solid(vertices + offset, self.faces, self.material)

    def leaned(self, slope: float, from_height: float) -> Solid:
        """Sheared backwards by ``slope`` metres for each metre above ``from_height``."""
        vertices = self.vertices.copy()
        vertices[:, 1] -= slope * (vertices[:, 2] - from_height)
        return replace(self, vertices=vertices)

    def tilted(self, angle: float) -> Solid:
        """Rotated about x by ``angle`` radians, so that its top goes backwards."""
        yzx = self.vertices[:, [1, 2, 0]] @ rotation_about_z(angle).T
        return replace(self, vertices=yzx[:, [2, 0, 1]])

    def crumpled(self, amount: float, wavelength: float, rng: np.random.Generator) -> Solid:
        """With each vertex moved by smooth waves of about this ``amount``."""
        phases = self.vertices @ rng.normal(0, 4 / wavelength, (3, 6)) + rng.uniform(0, 6, 6)
        waves = np.sin(phases[:, :3]) + np.sin(phases[:, 3:])
        return replace(self, vertices=self.vertices + amount * waves)

    def without_top(self, height: float) -> Solid:
        """Without the faces that lie wholly at ``height`` or above."""
        is_top = (self.vertices[self.faces, 2] > height - 1e-6).all(axis=1)
        return replace(self, faces=self.faces[~is_top])


def cuboid(x: Span, y: Span, z: Span, material: int = MAIN) -> Solid:
    start, end = np.array([x, y, z], dtype=float).T
    return Solid(start + _CUBE_CORNERS * (end - start), _CUBE_FACES, material)


def cushion(x: Span, y: Span, z: Span, roundness: float = 0.3, material: int = MAIN) -> Solid:
    """A superellipsoid that fills the spans: a cuboid near ``roundness`` 0, an ellipsoid at 1."""
    start, end = np.array([x, y, z], dtype=float).T
    ball = _ball()
    unit = np.sign(ball) * np.abs(ball) ** roundness
    return sheet((start + end) / 2 + unit * (end - start) / 2, material)


def lump(x: Span, y: Span, z: Span, rng: np.random.Generator, material: int = MAIN) -> Solid:
    """An uneven heap, such as a bag or a pile of clothes."""
    solid = cushion(x, y, z, rng.uniform(0.4, 1), material)
    size = np.ptp(solid.vertices, axis=0)
    waves = np.sin(_ball().reshape(-1, 3) @ rng.normal(0, 3, (3, 3)) + rng.uniform(0, 6, 3))
    return replace(solid, vertices=solid.vertices + 0.1 * size * waves)


def drum(radii: Span, z: Span, material: int = MAIN, lid: bool = True) -> Solid:
    """An upright cylinder or cone about the origin, with ``radii`` at the bottom and the top."""
    return lathe([(0, z[0]), (radii[0], z[0]), (radii[1], z[1])] + [(0, z[1])] * lid, material)


def lathe(profile: list[Span], material: int = MAIN, squareness: float = 1.0) -> Solid:
    """A ``profile`` of radii and heights, swept about z: in a circle at ``squareness`` 1, and in
    a square near 0."""
    radius, height = np.array(profile, dtype=float).T
    x, y = np.sign(_RING) * np.abs(_RING) ** squareness * radius
    return sheet(np.stack([x, y, np.broadcast_to(height, x.shape)], axis=-1), material)


def rod(start: ArrayLike, end: ArrayLike, radius: float, material: int = MAIN) -> Solid:
    """A square bar between two points."""
    along = np.subtract(end, start)
    across = np.linalg.svd(along[None])[2][1:] * radius
    corners = (2 * _CUBE_CORNERS[:, :2] - 1) @ across + _CUBE_CORNERS[:, 2:] * along
    return Solid(corners + start, _CUBE_FACES, material)


def sheet(grid: np.ndarray, material: int = MAIN) -> Solid:
    """The surface through a grid (U, V, 3) of vertices."""
    return Solid(grid.reshape(-1, 3), _grid_faces(*grid.shape[:2]), material)


def stretched(solids: list[Solid], size: ArrayLike) -> list[Solid]:
    """Scaled together to ``size`` (3,), standing on z = 0 and centred on the origin."""
    vertices = np.concatenate([solid.vertices for solid in solids])
    low, high = vertices.min(0), vertices.max(0)
    foot = np.array([*(low + high)[:2] / 2, low[2]])
    scale = np.asarray(size) / np.maximum(high - low, 1e-3)
    return [Solid((solid.vertices - foot) * scale, solid.faces, solid.material) for solid in solids]


@cache
def _ball() -> np.ndarray:
    around, up = np.meshgrid(np.linspace(0, 2 * np.pi, 17), np.linspace(-np.pi / 2, np.pi / 2, 9))
    ball = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], -1)
    return ball.round(9)  # or a root would magnify the rounding errors at zero


@cache
def _grid_faces(rows: int, columns: int) -> np.ndarray:
    """(F, 3) indices into a flattened grid, wound towards its front."""
    corner = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    return (corner + np.array([0, columns, columns + 1, 0, columns + 1, 1])).reshape(-1, 3)
