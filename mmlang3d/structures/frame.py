"""Between a file's own frame and the models': metres, z up, the room about the origin."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from mmlang3d.geometry.boxes import box_of_points

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
# Rotations, so that a room is never flipped. Each takes its axis to z.
UPRIGHT = {
    "z": np.eye(3),
    "-z": np.diag([1.0, -1, -1]),
    "y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "-y": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "x": np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]]),
    "-x": np.array([[0.0, -1, 0], [0, 0, 1], [-1, 0, 0]]),
}


class InputBox(TypedDict):
    """A box in the input's frame.

    ``size`` is along the input's axes once these are rotated by ``yaw`` radians about the up axis.
    A levelled scan's boxes also lean, which only the eight ``corners`` show.
    """

    center: list[float]
    size: list[float]
    yaw: float
    corners: list[list[float]]


@dataclass(frozen=True, eq=False)
class Frame:
    """``alignment`` (4, 4) levels, rotates and shifts, once the input is upright and in metres.

    ``scale`` multiplies lengths on top of ``units``.
    """

    up: str
    units: str
    alignment: np.ndarray
    scale: float = 1.0

    @property
    def metres(self) -> float:
        """The length of one of the input's units."""
        return METRES_PER_UNIT[self.units] * self.scale

    @property
    def rotation(self) -> np.ndarray:
        """(3, 3), from the input's directions to the models'."""
        return self.alignment[:3, :3] @ UPRIGHT[self.up]

    @property
    def matrix(self) -> np.ndarray:
        """(4, 4), from the input's frame to the models'."""
        upright = np.eye(4)
        upright[:3, :3] = UPRIGHT[self.up] * self.metres
        return self.alignment @ upright

    def to_model(self, points: np.ndarray) -> np.ndarray:
        return _moved(points, self.matrix)

    def to_input(self, points: np.ndarray) -> np.ndarray:
        return _moved(points, np.linalg.inv(self.matrix))

    def enclose(self, corners: np.ndarray) -> np.ndarray:
        """The model's box (6,) around ``corners`` (8, 3) of the input's frame."""
        return box_of_points(self.to_model(corners))


def _moved(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    moved = np.asarray(points, dtype=np.float64) @ matrix[:3, :3].T
    moved += matrix[:3, 3]
    return moved
