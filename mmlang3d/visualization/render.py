"""A shaded image of a room, by ray casting. Shapes: N points, R rays."""

from __future__ import annotations

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from mmlang3d.geometry.rays import cast_rays
from mmlang3d.structures.cloud import Cloud

from .cutaway import RIGHT, TOWARDS_VIEWER, UP

_LIGHT = np.array([0.45, -0.35, 0.82])
_HEXAGON = np.column_stack([np.cos(np.arange(6) * np.pi / 3), np.sin(np.arange(6) * np.pi / 3)])
_HEXAGON_FACES = np.array([(0, 1, 2), (0, 2, 3), (0, 3, 4), (0, 4, 5)])


def render(room: Cloud, low: np.ndarray, high: np.ndarray, width: int) -> np.ndarray:
    """(height, ``width``, 3) uint8 on white, of what lies between the corners ``low`` and ``high``
    (2,), which are metres along the viewer's right and up. A cloud is drawn as small discs."""
    pixel = (high - low)[0] / width
    height = max(1, round((high - low)[1] / pixel))
    across, up = np.meshgrid(
        low[0] + pixel * (np.arange(width) + 0.5), high[1] - pixel * (np.arange(height) + 0.5)
    )
    depth = (room.points @ TOWARDS_VIEWER).max() + 1
    origins = across.reshape(-1, 1) * RIGHT + up.reshape(-1, 1) * UP + depth * TOWARDS_VIEWER
    surface = room if len(room.triangles) else _discs(room, pixel)
    hits = cast_rays(
        surface.points, surface.triangles, origins, np.broadcast_to(-TOWARDS_VIEWER, origins.shape)
    )
    is_hit = hits.faces >= 0
    faces, weights = hits.faces[is_hit], hits.weights[is_hit]
    if surface is room:
        colors, normals = room.colors_at(faces, weights), room.face_normals()[faces]
    else:
        rows = faces // len(_HEXAGON_FACES)
        colors = np.asarray(room.colors)[rows]
        normals = None if room.normals is None else room.normals[rows]
    openness = _openness(hits.distances, is_hit, (height, width), pixel)
    image = np.full((height * width, 3), 255, dtype=np.uint8)
    image[is_hit] = lit_colors(colors, normals) * openness[:, None]
    return image.reshape(height, width, 3)


def lit_colors(colors: np.ndarray, normals: np.ndarray | None) -> np.ndarray:
    """(N, 3) from 0 to 255, shaded by ``normals`` (N, 3) of any length."""
    facing = np.ones(len(colors))
    if normals is not None:
        lengths = np.linalg.norm(normals, axis=1)
        np.divide(np.abs(normals @ _LIGHT), lengths, out=facing, where=lengths > 0)
    # Real scans are dark. A gentle curve lifts them, and leaves white as it is.
    return 245 * (colors / 255) ** 0.75 * (0.72 + 0.28 * facing[:, None])


def _discs(cloud: Cloud, pixel: float) -> Cloud:
    """Each just wide enough to close the surface around it, and facing the viewer."""
    spacing = KDTree(cloud.points).query(cloud.points, [min(5, len(cloud.points))])[0][:, 0]
    radii = (0.75 * spacing).clip(max=np.percentile(spacing, 85)).clip(pixel, 8 * pixel)
    corners = cloud.points[:, None] + radii[:, None, None] * (_HEXAGON @ [RIGHT, UP])
    faces = _HEXAGON_FACES + len(_HEXAGON) * np.arange(len(corners))[:, None, None]
    return Cloud(corners.reshape(-1, 3), triangles=faces.reshape(-1, 3))


def _openness(
    distances: np.ndarray, is_hit: np.ndarray, shape: tuple[int, int], pixel: float
) -> np.ndarray:
    """From 0.55 to 1 for each hit: darker where it lies behind its surroundings, as in a crease."""
    depth, mask = np.where(is_hit, distances, 0).reshape(shape), is_hit.reshape(shape).astype("f4")
    sigma = float(np.clip(0.06 / pixel, 2, 12))
    around = ndimage.gaussian_filter(depth, sigma) / ndimage.gaussian_filter(mask, sigma).clip(1e-6)
    return (1 - 2 * (depth - around).ravel()[is_hit]).clip(0.55, 1)
