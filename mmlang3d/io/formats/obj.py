"""Wavefront OBJ, through trimesh."""

from __future__ import annotations

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from mmlang3d.io.text import with_plain_spacing
from mmlang3d.structures.cloud import Cloud, Textures, join_clouds
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.limits import check_limit

from .images import file_beside, read_image, unread_warning
from .ply import checked_triangles


class _Files(trimesh.resolvers.FilePathResolver):
    """Finds materials and images, and notes those that it cannot: trimesh would say nothing."""

    def __init__(self, scan: Path) -> None:
        super().__init__(str(scan))
        self.scan = scan
        self.unread: list[str] = []

    def get(self, name: str) -> bytes:
        try:
            content = file_beside(self.scan, name).read_bytes()
            if not name.strip().lower().endswith(".mtl"):
                read_image(io.BytesIO(content), self.scan)
        except OSError:
            self.unread.append(name.strip())
            raise
        return content


def read_obj(path: Path) -> Cloud:
    text, files = with_plain_spacing(path), _Files(path)
    # With materials, each part needs its own vertices. Without, they stay as the file has them.
    has_materials = b"usemtl" in text.getvalue()
    scene = trimesh.load_scene(
        text, file_type="obj", resolver=files, process=False, maintain_order=not has_materials
    )
    parts = list(scene.geometry.values())
    if not parts:
        raise DataError(f"{path}: holds no points")
    check_limit(sum(len(part.vertices) for part in parts), "points", path)
    cloud = join_clouds([_part(part, path, bool(files.unread)) for part in parts])
    check_limit(len(cloud.triangles), "faces", path)
    return replace(cloud, warnings=tuple(map(unread_warning, dict.fromkeys(files.unread))))


def _part(part: Any, path: Path, lacks_files: bool) -> Cloud:
    points, visual = np.asarray(part.vertices).reshape(len(part.vertices), 3), part.visual
    faces = part.faces if isinstance(part, trimesh.Trimesh) else np.zeros((0, 3))
    cloud = Cloud(points, triangles=checked_triangles(np.asarray(faces, int), len(points), path))
    if not isinstance(visual, trimesh.visual.TextureVisuals):
        has_colors = visual.kind is not None and np.size(visual.vertex_colors)
        return (
            replace(cloud, colors=np.asarray(visual.vertex_colors)[:, :3].reshape(points.shape))
            if has_colors
            else cloud
        )
    image = visual.material.image
    if image is not None and visual.uv is not None and image.format:  # else it is a placeholder
        uv = np.asarray(visual.uv)[cloud.triangles] * (1, -1) + (0, 1)
        return cloud.textured(
            Textures([np.asarray(image.convert("RGB"))], np.zeros(len(uv), int), uv)
        )
    if lacks_files or image is not None:
        return cloud
    return replace(cloud, colors=np.tile(visual.material.main_color[:3], (len(points), 1)))
