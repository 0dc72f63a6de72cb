"""A point cloud or a mesh, as a file holds it. Shapes: N points, F triangles, S samples."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mmlang3d.geometry.normals import edge_products

from .colors import to_linear, to_srgb

GRAY = 128
NO_IMAGE = -1
# A face's corners are 0 to 2, and the middles of its edges 3 to 5.
_HALFWAY = np.array([(0.5, 0.5, 0), (0, 0.5, 0.5), (0.5, 0, 0.5)])
_QUARTERS = np.array([(0, 3, 5), (3, 1, 4), (5, 4, 2), (3, 4, 5)])


@dataclass(frozen=True, eq=False)
class Textures:
    """Images that are laid over a mesh.

    Attributes:
        images: each (height, width, 3) uint8.
        image_of_face: (F,), an index into ``images``, or ``NO_IMAGE``.
        uv: (F, 3, 2), each corner's place in its image: from 0 to 1, rightwards and downwards.
        tints: (F, 3, 3), the linear RGB by which the image is multiplied at each corner; or None.
    """

    images: Sequence[np.ndarray]
    image_of_face: np.ndarray
    uv: np.ndarray
    tints: np.ndarray | None = None

    @classmethod
    def flat(cls, colors: np.ndarray) -> Textures:
        """One colour for each face, from (F, 3) uint8."""
        palette, column = np.unique(colors, axis=0, return_inverse=True)
        uv = np.full((len(colors), 3, 2), 0.5)
        uv[..., 0] = (column.reshape(-1, 1) + 0.5) / len(palette)
        return cls([palette[None]], np.zeros(len(colors), int), uv)

    def of_faces(self, kept: np.ndarray) -> Textures:
        tints = None if self.tints is None else self.tints[kept]
        return Textures(self.images, self.image_of_face[kept], self.uv[kept], tints)

    def with_corners(self, change: Callable[[np.ndarray], np.ndarray]) -> Textures:
        """With ``change`` applied to all that is known for each corner, as (F, 3, C)."""
        tints = None if self.tints is None else change(self.tints)
        return replace(self, uv=change(self.uv), tints=tints)


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points (N, 3), uint8 sRGB colours and normals (N, 3), and triangles (F, 3).

    A point that the file marks as void is NaN, so that the others keep their numbers.
    ``up`` is the axis that the file's format says points up. ``warnings`` are for the user.
    ``units`` is a key of ``METRES_PER_UNIT`` where the file records its unit, as a survey's does.
    """

    points: np.ndarray
    colors: np.ndarray | None = None
    normals: np.ndarray | None = None
    triangles: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), dtype=np.int64))
    textures: Textures | None = None
    up: str = "z"
    warnings: tuple[str, ...] = ()
    units: str | None = None

    def face_normals(self) -> np.ndarray:
        """(F, 3), each as long as its face's area."""
        return edge_products(self.points, self.triangles) / 2

    def points_at(self, faces: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(S, 3) on the ``faces`` (S,), at barycentric ``weights`` (S, 3)."""
        return _blend(self._at_corners(self.points, faces), weights)

    def colors_at(self, faces: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(S, 3) uint8, likewise."""
        colors = np.full((len(faces), 3), GRAY, dtype=np.uint8)
        if self.colors is not None:
            colors[:] = np.rint(_blend(self._at_corners(self.colors, faces), weights)).clip(0, 255)
        if self.textures is not None:
            image_of = self.textures.image_of_face[faces]
            for number, image in enumerate(self.textures.images):
                rows = np.flatnonzero(image_of == number)
                uv = np.nan_to_num(
                    _blend(self.textures.uv.take(faces[rows], axis=0), weights.take(rows, axis=0)),
                    posinf=0,
                    neginf=0,
                )
                uv[np.abs(uv - 0.5) > 0.501] %= 1  # a texture repeats
                last = np.array(image.shape[1::-1]) - 1
                x, y = (uv * image.shape[1::-1]).clip(0, last).astype(int).T
                colors[rows] = image[y, x]
                if self.textures.tints is not None:
                    tints = _blend(self.textures.tints[faces[rows]], weights[rows])
                    colors[rows] = to_srgb(to_linear(colors[rows] / 255) * tints)
        return colors

    def _at_corners(self, values: np.ndarray, faces: np.ndarray) -> np.ndarray:
        return values.take(self.triangles.take(faces, axis=0), axis=0)

    def with_faces(self, kept: np.ndarray) -> Cloud:
        textures = self.textures and self.textures.of_faces(kept)
        return replace(self, triangles=self.triangles[kept], textures=textures)

    def subdivided(self, longest_edge: float, most_faces: int) -> Cloud:
        """The same surface, with long faces cut in four again and again while ``most_faces``
        allows."""
        mesh = self
        while True:
            corners = mesh.points[mesh.triangles]
            is_long = (
                np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(1) > longest_edge
            )
            if not is_long.any() or len(is_long) + 3 * is_long.sum() > most_faces:
                return mesh
            mesh = mesh._quartered(np.flatnonzero(is_long))

    def _quartered(self, faces: np.ndarray) -> Cloud:
        thrice, halfway = faces.repeat(3), np.tile(_HALFWAY, (len(faces), 1))
        added = len(self.points) + np.arange(len(thrice)).reshape(-1, 3)
        quarters = np.hstack([self.triangles[faces], added])[:, _QUARTERS].reshape(-1, 3)
        rest = np.setdiff1d(np.arange(len(self.triangles)), faces)

        def at_new_corners(values: np.ndarray) -> np.ndarray:
            six = np.concatenate([values[faces], _HALFWAY @ values[faces]], axis=1)
            return np.concatenate([values[rest], six[:, _QUARTERS].reshape(-1, *values.shape[1:])])

        textures = self.textures and replace(
            self.textures.with_corners(at_new_corners),
            image_of_face=self.textures.image_of_face[np.concatenate([rest, faces.repeat(4)])],
        )
        return Cloud(
            np.concatenate([self.points, self.points_at(thrice, halfway)]),
            None
            if self.colors is None
            else np.concatenate([self.colors, self.colors_at(thrice, halfway)]),
            triangles=np.concatenate([self.triangles[rest], quarters]),
            textures=textures,
        )

    def textured(self, textures: Textures) -> Cloud:
        """With these textures, and with each vertex in the colour that they give it."""
        cloud = replace(self, textures=textures)
        corners = np.flatnonzero((textures.image_of_face != NO_IMAGE).repeat(3))
        last_corner = np.full(len(self.points), -1)
        last_corner[self.triangles.ravel()[corners]] = corners
        vertices = np.flatnonzero(last_corner >= 0)
        faces, places = np.divmod(last_corner[vertices], 3)
        # A little way into the face, since a vertex may lie on the very edge of its UV island.
        weights = (0.997 * np.eye(3) + 0.001)[places]
        colors = (
            np.full(self.points.shape, GRAY, np.uint8)
            if self.colors is None
            else self.colors.copy()
        )
        colors[vertices] = cloud.colors_at(faces, weights)
        return replace(cloud, colors=colors)


def join_clouds(parts: Sequence[Cloud]) -> Cloud:
    """One cloud of all the ``parts``. Where only some have colour, the others are grey."""
    starts = np.cumsum([0, *(len(part.points) for part in parts)])
    colors = normals = textures = None
    if any(part.colors is not None for part in parts):
        gray = np.uint8(GRAY)
        colors = np.concatenate(
            [np.full(p.points.shape, gray) if p.colors is None else p.colors for p in parts]
        )
    if all(part.normals is not None for part in parts):
        normals = np.concatenate([np.asarray(part.normals) for part in parts])
    if any(part.textures for part in parts):
        textures = _join_textures(parts)
    triangles = np.concatenate(
        [part.triangles + start for part, start in zip(parts, starts, strict=False)]
    )
    warnings = tuple(dict.fromkeys(text for part in parts for text in part.warnings))
    points = np.concatenate([part.points for part in parts])
    return Cloud(
        points, colors, normals, triangles, textures, parts[0].up, warnings, parts[0].units
    )


def _join_textures(parts: Sequence[Cloud]) -> Textures:
    images: list[np.ndarray] = []
    numbers, places, tints = [], [], []
    for part in parts:
        count = len(part.triangles)
        own = part.textures or Textures([], np.full(count, NO_IMAGE), np.zeros((count, 3, 2)))
        numbers.append(
            np.where(own.image_of_face == NO_IMAGE, NO_IMAGE, own.image_of_face + len(images))
        )
        places.append(own.uv)
        tints.append(np.broadcast_to(1.0, (count, 3, 3)) if own.tints is None else own.tints)
        images += own.images
    is_tinted = any(part.textures and part.textures.tints is not None for part in parts)
    return Textures(
        images,
        np.concatenate(numbers),
        np.concatenate(places),
        np.concatenate(tints) if is_tinted else None,
    )


def _blend(corners: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.einsum("sc,scd->sd", weights, corners)
