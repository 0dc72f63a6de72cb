"""What rooms are for, and what each sort of room holds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from mmlang3d.synthetic.assets.solids import Span

from . import clutter
from .groups import (
    bins,
    built_in,
    closet,
    desks,
    dining,
    laundry,
    library_aisle,
    lounge,
    meeting,
    seats_in_a_row,
    sleeping,
    storage,
    store_shelves,
    table_row,
    television,
    wall_table,
)
from .items import Item, Workshop
from .wet_groups import bathing, island, kitchen, toilets, urinals, washing

Group = Callable[[Workshop, float], list[Item]]

# The probability that a group stands in the open, and not at a wall.
FREE_STANDING: dict[Group, float] = {
    dining: 1,
    meeting: 1,
    island: 1,
    table_row: 1,
    lounge: 0.3,
    desks: 0.2,
    seats_in_a_row: 0.2,
}


@dataclass(frozen=True)
class Purpose:
    """What a room is for.

    Attributes:
        weight: how often it is drawn.
        side: the range of its width and depth, in metres.
        first: the groups that it always gets, if they fit.
        further: groups and kinds of item, drawn from until the room is furnished.
        on_walls: the kinds that hang on its walls.
        on_floor: the kinds that are left standing about.
    """

    weight: float
    side: Span
    first: tuple[Group, ...]
    further: tuple[Group | str, ...]
    on_walls: tuple[str, ...] = clutter.ON_HOME_WALLS
    on_floor: tuple[str, ...] = clutter.ON_FLOORS


# fmt: off
PURPOSES = {
    "office": Purpose(4, (2.8, 6.2), (desks,), (*[desks, storage] * 3, wall_table, dining, bins,
        "office chair", "chair", "chair", "shelf", "plant", "table"), clutter.ON_OFFICE_WALLS),
    "meeting room": Purpose(2.8, (3.6, 7), (meeting,), (*[seats_in_a_row] * 2, storage, wall_table,
        bins, built_in, "cabinet", "office chair", "chair"), clutter.ON_OFFICE_WALLS),
    "common room": Purpose(2, (3.5, 7), (dining,), (*[dining] * 3, wall_table, lounge, bins,
        seats_in_a_row, kitchen, storage, "chair"), clutter.ON_OFFICE_WALLS),
    "classroom": Purpose(0.7, (4.5, 7.5), (table_row, table_row), (table_row, table_row,
        seats_in_a_row, wall_table, bins), clutter.ON_OFFICE_WALLS),
    "lobby": Purpose(1.5, (3, 7), (lounge,), (*[lounge, seats_in_a_row] * 3, dining, "armchair",
        "end table", "plant", "floor lamp", "table", "cabinet", "ottoman", "bench",
        "round coffee table")),
    "living room": Purpose(2, (3.2, 6), (lounge, television), (storage, storage, dining, desks,
        kitchen, "armchair", "floor lamp", "plant", "ottoman")),
    "bedroom": Purpose(4.5, (2.8, 5.4), (sleeping,), (sleeping, desks, desks, storage, built_in,
        closet, television, "dresser", "dresser", "shelf", "lounge chair", "chair", "mini fridge"),
        on_floor=clutter.ON_BEDROOM_FLOORS),
    "kitchen": Purpose(1.3, (2.4, 4.8), (kitchen, kitchen), (kitchen, "shelf", island, dining, bins,
        storage, built_in, "refrigerator", "trash can", "table")),
    "bathroom": Purpose(2.3, (1.7, 3.1), (bathing, toilets, washing), (washing, "shelf",
        "wastebasket", "laundry hamper", "mat", "cabinet"), clutter.ON_BATHROOM_WALLS,
        clutter.ON_BATHROOM_FLOORS),
    "restroom": Purpose(0.9, (2, 4.2), (toilets, washing), (washing, washing, toilets, urinals,
        "large bin"), clutter.ON_RESTROOM_WALLS, ("trash can", "large bin")),
    "flat": Purpose(0.5, (5, 7), (sleeping, kitchen, lounge), (dining, desks, storage, television,
        island, toilets, built_in, closet, "wardrobe"), on_floor=clutter.ON_BEDROOM_FLOORS),
    "store room": Purpose(0.9, (1.8, 4), (store_shelves,), (store_shelves, store_shelves, laundry,
        closet, storage, "ladder", "tool", "box", "cart"), on_floor=clutter.ON_BEDROOM_FLOORS),
    "library": Purpose(0.5, (3.5, 6), (library_aisle,), (library_aisle, storage, dining,
        seats_in_a_row, "stool")),
    "corridor": Purpose(1, (1.8, 5.5), (), ("copier", "copier", "cabinet", "washing machine",
        "shelf", bins, storage, built_in, wall_table), clutter.ON_OFFICE_WALLS),
}
# fmt: on

# What a simple room holds: a few of the large kinds, largest first, and some of the small ones.
SIMPLE_FURNITURE = (
    *("bed", "sofa", "table", "desk", "bookshelf", "cabinet", "refrigerator", "toilet", "chair"),
)
SIMPLE_CLUTTER = ("trash can", "floor lamp", "box")
