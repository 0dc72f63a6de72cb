"""A furnished room as one coloured mesh. Shapes: V vertices, F triangles."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from .assets.kinds import COLORS
from .assets.solids import MAIN, MOTLEY, TRIM, Solid, cuboid
from .layouts.room import FurnishedRoom, Wall

FLOOR, SHELL = -2, -3  # as owners of a triangle, where an item has its index
_FLOOR_COLORS = ("gray", "gray", "beige", "tan", "brown", "dark brown", "white", "blue")
_WALL_COLORS = (*["white"] * 6, *["beige"] * 3, "gray", "tan", "yellow", "blue", "green")
_PAINTED = ("wall", "partition", "scrap")  # like the walls


@dataclass(frozen=True, eq=False)
class RoomMesh:
    vertices: np.ndarray  # (V, 3)
    faces: np.ndarray  # (F, 3)
    owners: np.ndarray  # (F,)
    materials: np.ndarray  # (F,)
    colors: np.ndarray  # (F, 3)

    def area_vectors(self) -> np.ndarray:
        """(F, 3) along each face's normal, and twice as long as its area."""
        a, b, c = self.vertices[self.faces.T]
        return np.cross(b - a, c - a)


def room_mesh(room: FurnishedRoom, rng: Generator, as_plan: bool = False) -> RoomMesh:
    """``as_plan`` builds the room as a floor-plan app does, of thick slabs and with no ceiling."""

    def tint(name: str) -> np.ndarray:
        return np.array(COLORS[name]) * rng.uniform(0.88, 1.12) + rng.normal(0, 5, 3)

    paint, low_high = tint(rng.choice(_WALL_COLORS)), np.reshape(room.outline.bounds, (2, 2))
    # The floor goes on beyond open doors.
    margin, thickness = rng.uniform((0, 0.02), (0.6, 0.16)) if as_plan else (1.5, 0.01)
    x, y = (low_high + np.array([[-margin], [margin]])).T
    owned = [(FLOOR, cuboid(x, y, (-0.1, 0)), tint(rng.choice(_FLOOR_COLORS)))]
    if not as_plan:
        owned.append((SHELL, cuboid(x, y, (room.height, room.height + 0.1)), tint("white")))
    for wall in room.walls:
        color = paint if rng.random() < 0.9 else tint(rng.choice(_WALL_COLORS))
        owned += [(SHELL, solid, color) for solid in _wall_solids(wall, room.height, thickness)]
    for index, item in enumerate(room.items):
        main = paint if item.kind in _PAINTED else tint(item.color)
        colors = {
            MAIN: main,
            TRIM: main if item.trim_color == item.color else tint(item.trim_color),
        }
        for solid in item.solids:
            color = colors.get(
                solid.material,
                tint(rng.choice(list(COLORS))) if solid.material == MOTLEY else paint,
            )
            owned.append((index, solid.moved(item.place, item.heading), color))
    owners, solids, colors = zip(*owned, strict=True)
    counts = [len(solid.faces) for solid in solids]
    starts = np.cumsum([0, *(len(solid.vertices) for solid in solids)])
    return RoomMesh(
        np.concatenate([solid.vertices for solid in solids]),
        np.concatenate([solid.faces + start for solid, start in zip(solids, starts, strict=False)]),
        np.repeat(owners, counts),
        np.repeat([solid.material for solid in solids], counts),
        np.repeat(colors, counts, axis=0),
    )


def _wall_solids(wall: Wall, height: float, thickness: float) -> list[Solid]:
    panels, done = [], 0.0
    for (left, right), (sill, top) in sorted(wall.openings):
        panels += [
            ((done, left), (0, height)),
            ((left, right), (0, sill)),
            ((left, right), (top, height)),
        ]
        done = right
    panels.append(((done, wall.length), (0, height)))
    return [cuboid(x, (-thickness, 0), z).moved((*wall.start, 0), wall.heading) for x, z in panels]
