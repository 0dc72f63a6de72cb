"""Surfaces as grids of vertices, in metres with z up."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

SPACING = 0.07  # between the vertices of furniture

Span = tuple[float, float]
Color = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Patch:
    """A (U, V, 3) grid whose front is on the side of U x V. No ``color`` means the object's."""

    grid: np.ndarray
    color: Color | None = None

    def moved(self, heading: float, offset: ArrayLike) -> Patch:
        return replace(self, grid=self.grid @ turn(heading).T + offset)


def turn(angle: float) -> np.ndarray:
    """The (3, 3) rotation about z."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def _steps(length: float, spacing: float = SPACING, least: int = 2) -> np.ndarray:
    count = max(least, round(length / spacing) + 1)
    return np.arange(count) / (count - 1)


def rectangle(
    origin: ArrayLike, u: ArrayLike, v: ArrayLike, spacing: float = SPACING
) -> np.ndarray:
    along_u, along_v = (
        np.outer(_steps(float(np.linalg.norm(side)), spacing), side) for side in np.array([u, v])
    )
    return along_u[:, None] + along_v[None] + origin


def block(x: Span, y: Span, z: Span, color: Color | None = None) -> list[Patch]:
    """A cuboid without its underside, which a scanner never sees."""
    low = np.array([min(x), min(y), min(z)])
    dx, dy, dz = np.diag(np.array([max(x), max(y), max(z)]) - low)
    sides = [
        (low + dz, dx, dy),
        (low, dx, dz),
        (low + dy, dz, dx),
        (low, dz, dy),
        (low + dx, dy, dz),
    ]
    return [Patch(rectangle(*side), color) for side in sides]


def drum(
    radii: Span, z: Span, y: float = 0.0, color: Color | None = None, lid: bool = True
) -> list[Patch]:
    """An upright cylinder or cone about (0, y), with ``radii`` at the bottom and the top."""
    angles = 2 * np.pi * _steps(2 * np.pi * max(radii), least=6)
    ring = np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=1)[:, None]

    def sweep(radius: Span, height: Span, length: float) -> Patch:
        r, h = (np.interp(_steps(length), (0, 1), span)[:, None] for span in (radius, height))
        return Patch(ring * r + h * (0, 0, 1) + (0, y, 0), color)

    wall = sweep(radii, z, z[1] - z[0])
    return [wall, sweep((radii[1], 0.01), (z[1], z[1]), radii[1])] if lid else [wall]


def triangles(rows: int, columns: int) -> np.ndarray:
    """(F, 3) indices into a flattened grid, wound towards its front."""
    corner = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    return (corner + np.array([0, columns, columns + 1, 0, columns + 1, 1])).reshape(-1, 3)
