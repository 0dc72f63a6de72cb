"""The rotations that level a scan's floor and put its walls on the axes. Shapes: P facets."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from mmlang3d.geometry.normals import unit
from mmlang3d.structures.frame import UPRIGHT

from .facets import refined, wall_angle

# Below these, a scan is left as it is.
_LEAST_TILT, _LEAST_YAW = np.deg2rad(2.5), np.deg2rad(5)


@dataclass(frozen=True)
class Orientation:
    """``up`` is the input's axis nearest to up. After it is rotated to z, ``rotation`` (3, 3) takes
    out a ``tilt``, and then a ``yaw`` of the walls about z. Angles are radians."""

    up: str
    rotation: np.ndarray
    tilt: float = 0.0
    yaw: float = 0.0


def orientation_of(
    normals: np.ndarray, vertical: np.ndarray, up: str | None, align: bool | None
) -> Orientation:
    """Args:
    normals: (P, 3), of the scan's facets.
    vertical: (3,), about the direction that is up.
    up: the up axis, if the user gave it.
    align: True levels and rotates by any angle, False by none, and None by a clear one.
    """
    up = up or max(UPRIGHT, key=lambda name: UPRIGHT[name][2] @ vertical)
    if align is False:
        return Orientation(up, np.eye(3))
    vertical = UPRIGHT[up] @ refined(normals, vertical, np.median)  # edges pull a mean
    tilt = float(np.arccos(vertical[2].clip(-1, 1)))
    tilt = tilt if tilt > _LEAST_TILT else 0.0
    level = Rotation.from_rotvec(tilt * unit(np.cross(vertical, (0, 0, 1))[None])[0]).as_matrix()
    yaw = wall_angle(normals @ (level @ UPRIGHT[up]).T)
    yaw = yaw if align or abs(yaw) > _LEAST_YAW else 0.0
    return Orientation(up, Rotation.from_euler("z", -yaw).as_matrix() @ level, tilt, yaw)
