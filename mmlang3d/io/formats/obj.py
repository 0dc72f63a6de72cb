"""Wavefront OBJ. trimesh would misread its negative indices, and lose many of its colours."""

from __future__ import annotations

from array import array
from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import nan
from pathlib import Path

import numpy as np

from mmlang3d.structures.cloud import GRAY, NO_IMAGE, Cloud, Textures
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.limits import check_limit

from .arrays import byte_colors
from .mtl import Material, read_materials, statements
from .ply import checked_triangles


@dataclass
class _Contents:
    """Flat arrays, to which each statement of the file adds."""

    vertices: array[float] = field(default_factory=lambda: array("d"))  # xyz, and rgb or NaN
    normals: array[float] = field(default_factory=lambda: array("d"))
    uv: array[float] = field(default_factory=lambda: array("d"))
    corners: array[int] = field(default_factory=lambda: array("q"))  # a vertex and its uv
    libraries: list[str] = field(default_factory=list)
    material_from_face: dict[int, str] = field(default_factory=dict)

    def add(self, keyword: str, rest: str) -> None:
        words = rest.partition("#")[0].split()
        if keyword == "v":
            x, y, z, *more = map(float, words)
            self.vertices.extend((x, y, z, *(more[:3] if len(more) > 2 else (nan,) * 3)))
        elif keyword == "vt":
            u, v, *_ = map(float, [*words, "0"])
            self.uv.extend((u, v))
        elif keyword == "vn":
            x, y, z = map(float, words)
            self.normals.extend((x, y, z))
        elif keyword == "f":
            corners = [self._corner(word) for word in words]
            for second, third in pairwise(corners[1:]):
                self.corners.extend((*corners[0], *second, *third))
        elif keyword == "usemtl":
            self.material_from_face[len(self.corners) // 6] = rest
        elif keyword == "mtllib":
            self.libraries.append(rest)

    def _corner(self, word: str) -> tuple[int, int]:
        """Indices count from 1, or back from the last one so far."""
        vertex, uv, *_ = (int(part or 0) for part in f"{word}/".split("/"))
        return (
            vertex + len(self.vertices) // 6 if vertex < 0 else vertex - 1,
            uv + len(self.uv) // 2 if uv < 0 else uv - 1,
        )


def read_obj(path: Path) -> Cloud:
    """A face has its material's image, or else its vertices' colours, or else its material's."""
    contents = _Contents()
    for line, keyword, rest in statements(path):
        try:
            contents.add(keyword, rest)
        except (ValueError, OverflowError):
            raise DataError(f"{path}, line {line}: cannot read `{keyword} {rest:.60}`") from None
    vertices = np.array(contents.vertices).reshape(-1, 6)
    corners = np.array(contents.corners).reshape(-1, 3, 2)
    if not len(vertices):
        raise DataError(f"{path}: holds no points")
    check_limit(len(corners), "faces", path)
    has_color = np.isfinite(vertices[:, 3:]).all(axis=1)
    colors = np.full((len(vertices), 3), GRAY, np.uint8)
    colors[has_color] = byte_colors(vertices[has_color, 3:], path)
    normals = np.array(contents.normals).reshape(-1, 3)
    cloud = Cloud(
        vertices[:, :3],
        colors if has_color.any() else None,
        normals if len(normals) == len(vertices) and not len(corners) else None,
        checked_triangles(corners[..., 0], len(vertices), path),
    )
    names = sorted(set(contents.material_from_face.values()))
    materials, warnings = read_materials(path, contents.libraries, names)
    material_of_face = np.full(len(corners), -1)
    for (start, name), (end, _) in pairwise(
        [*contents.material_from_face.items(), (len(corners), "")]
    ):
        material_of_face[start:end] = names.index(name)
    uv = np.array(contents.uv).reshape(-1, 2)
    is_known = (corners[..., 1] >= 0) & (corners[..., 1] < len(uv))
    uv_of_corners = np.vstack([uv, [nan, nan]])[np.where(is_known, corners[..., 1], -1)]
    is_bare = ~has_color[cloud.triangles].all(axis=1)
    textures = _textures(materials, material_of_face, uv_of_corners, is_bare)
    cloud = replace(cloud, warnings=warnings)
    return cloud.textured(textures) if textures.images else cloud


def _textures(
    materials: list[Material], material_of_face: np.ndarray, uv: np.ndarray, is_bare: np.ndarray
) -> Textures:
    """``uv`` (F, 3, 2) is NaN where a corner has none. A face ``is_bare`` of vertex colours."""
    images: list[np.ndarray] = []
    image_of_face, has_uv = np.full(len(uv), NO_IMAGE), np.isfinite(uv).all(axis=(1, 2))
    for number, material in enumerate(materials):
        is_own = material_of_face == number
        if material.color is not None and (faces := is_own & is_bare).any():
            image_of_face[faces] = len(images)
            images.append(material.color.reshape(1, 1, 3))
        if material.image is not None and (faces := is_own & has_uv).any():
            image_of_face[faces] = len(images)
            images.append(material.image)
            uv[faces] = uv[faces] * material.scale + material.offset
    return Textures(images, image_of_face, np.nan_to_num(uv) * (1, -1) + (0, 1))
