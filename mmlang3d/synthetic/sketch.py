"""A furnished room as boxes alone, which is all that sentences are about."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import shapely
from shapely.affinity import translate

from mmlang3d.synthetic.assets.catalog import KINDS
from mmlang3d.synthetic.labelling import SeenObject

from .layouts.items import Item
from .layouts.room import FurnishedRoom, footprint


class RoomSketch(NamedTuple):
    objects: list[SeenObject]
    outline: shapely.Polygon


def sketch_room(rng: np.random.Generator, has_color: bool = True) -> RoomSketch:
    """Centred on the origin, as a user's scan is. It has at least two objects."""
    items: list[Item] = []
    while len(items) < 2:
        room = FurnishedRoom({}, rng)
        items = [item for item in room.items if KINDS[item.kind].label]
    middle = np.reshape(room.outline.bounds, (2, 2)).mean(0)
    objects = []
    for number, item in enumerate(items):
        low, high = np.reshape(footprint(item).bounds, (2, 2)) - middle
        box = np.array(
            [*(low + high) / 2, item.place[2] + item.height / 2, *high - low, item.height]
        )
        objects.append(SeenObject(number, item, box, item.color if has_color else ""))
    return RoomSketch(objects, translate(room.outline, *-middle))
