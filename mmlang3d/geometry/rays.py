"""Rays against triangles, by Embree."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Hits(NamedTuple):
    faces: np.ndarray  # (R,), the first that each ray meets, or -1
    distances: np.ndarray  # (R,), in lengths of the ray's direction
    weights: np.ndarray  # (R, 3), of the face's corners


def cast_rays(
    vertices: np.ndarray, faces: np.ndarray, origins: np.ndarray, directions: np.ndarray
) -> Hits:
    """Send R rays, with ``origins`` and ``directions`` (R, 3), at a mesh."""
    from embreex.mesh_construction import TriangleMesh
    from embreex.rtcore_scene import EmbreeScene

    scene = EmbreeScene()
    TriangleMesh(scene, vertices.astype(np.float32, order="C"), faces.astype(np.int32, order="C"))
    hits = scene.run(
        origins.astype(np.float32, order="C"), directions.astype(np.float32, order="C"), output=True
    )
    weights = np.column_stack([1 - hits["u"] - hits["v"], hits["u"], hits["v"]])
    return Hits(np.where(hits["geomID"] < 0, -1, hits["primID"]), hits["tfar"], weights)
