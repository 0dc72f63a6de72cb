"""Template captions, which say only what was measured: a colour, a label, and a place.

They are in lower case, with their full stops set apart. Lengths are metres. Shapes: M objects, each
paired with K neighbours.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mmlang3d.geometry.floor import floor_height, storey_of
from mmlang3d.geometry.placement import Pairs, Placement, rightward, unit
from mmlang3d.language.colors import color_name, has_color, light_correction
from mmlang3d.language.kinds import is_a
from mmlang3d.language.sentences import is_plural, with_article
from mmlang3d.structures import Scan
from mmlang3d.structures.cloud import GRAY
from mmlang3d.structures.room import CONFIDENT_SCORE, Instance

UNNAMED = ("object", "others", "")
# Nothing lies on these, or under them.
_UPRIGHT = ("door", "doorframe", "window", "curtain", "picture", "mirror", "board", "blinds")
# How much each relation tells a listener.
_WORTH = {
    "on": 3.0,
    "at": 2.5,
    "under": 1.6,
    "above": 1.6,
    "to the left of": 1.2,
    "to the right of": 1.2,
    "next to": 1.0,
}
_MOST_PLACES = 2


def is_nameable(item: Instance) -> bool:
    """Whether another's caption may name it: it is confidently there, and confidently labelled."""
    return item.is_confident and item.label_score >= CONFIDENT_SCORE and item.label not in UNNAMED


def opening(label: str, color: str = "") -> str:
    name = f"{color} {label}".strip()
    return f"these are {name} ." if is_plural(label) else f"this is {with_article(name)} ."


class Templates:
    """Captions for the ``items`` of a ``scan``, whose storeys have the given ``floors``."""

    def __init__(self, items: Sequence[Instance], scan: Scan, floors: Sequence[float] = ()) -> None:
        self._items = items
        self._light = light_correction(scan.colors) if has_color(scan.colors) else None
        boxes, floors = (
            np.array([i.box for i in items]),
            floors or [floor_height(scan.points[:, 2])],
        )
        own_floors = np.array(floors)[storey_of(boxes[:, 2], floors)]
        self._room = room = Placement(boxes, None, scan.points, own_floors)
        # People pick out a thing by something large and close.
        faces = np.sort(room.sizes, axis=1)[:, 1:].prod(1).clip(max=1.5)
        salience = np.array([is_nameable(i) * i.score * i.label_score for i in items]) * faces**0.4
        pairs = room.neighbors(np.array([item.is_confident for item in items], float))
        holds = _relations(pairs, [item.label for item in items])
        nearness = (pairs.distinct > 0.9) / (1 + 2 * pairs.distances)
        worths = [worth * holds[name] * nearness for name, worth in _WORTH.items()]
        self._worths = np.stack(worths, 1) * salience[pairs.columns][:, None]
        self._anchors = np.broadcast_to(pairs.columns, nearness.shape)
        self._is_carried = (holds["on"] * nearness).any(1)

    def caption(self, row: int) -> str:
        return " ".join([self.opening(row), *self.places(row)])

    def opening(self, row: int) -> str:
        """A part of a mesh that lacks its texture is plain grey, which says nothing of it."""
        item = self._items[row]
        if self._light is None or item.rgb is None or item.rgb == (GRAY,) * 3:
            return opening(item.label)
        return opening(item.label, color_name(self._light * item.rgb))

    def places(self, row: int) -> list[str]:
        """The sentences that follow the opening."""
        nearby = list(self._by_anchors(row))
        places = list(_on_one_thing([*nearby[:1], *self._in_room(row), *nearby[1:]]))
        subject = "they are" if is_plural(self._items[row].label) else "it is"
        return [f"{subject} {place} ." for place in places[:_MOST_PLACES]]

    def _by_anchors(self, row: int) -> Iterator[str]:
        """The most telling first, and each label once."""
        worths, named = self._worths[row], set()
        for column in np.argsort(-worths.max(0), kind="stable")[: np.count_nonzero(worths.max(0))]:
            label = self._items[self._anchors[row, column]].label
            if label not in named:
                named.add(label)
                is_alike = label == self._items[row].label and not is_plural(label)
                relation = list(_WORTH)[worths[:, column].argmax()]
                yield f"{relation} {'another' if is_alike else 'the'} {label}"

    def _in_room(self, row: int) -> Iterator[str]:
        room, is_carried = self._room, self._is_carried[row]
        gaps = room.nearest_walls[row]
        if gaps.max() < 0.4:
            yield "in the corner of the room"
        if gaps.min() < 0.25:
            hangs = room.bottoms[row] > 0.5 and room.sizes[row, :2].min() < 0.4 and not is_carried
            yield "on the wall" if hangs else "against the wall"
        elif gaps.min() > 0.8 and np.linalg.norm(room.places[row] - room.middle) < 1.2:
            yield "in the middle of the room"
        if room.bottoms[row] < 0.12 and room.tops[row] < 0.8 and not is_carried:
            yield "on the floor"


def _on_one_thing(places: Iterable[str]) -> Iterator[str]:
    """Whatever boxes overlap, nothing lies on two things."""
    is_supported = False
    for place in places:
        if not (is_supported and place.startswith("on ")):
            yield place
        is_supported |= place.startswith("on ")


def _relations(pairs: Pairs, labels: Sequence[str]) -> dict[str, np.ndarray]:
    """Where each plainly holds, (M, K). Left and right are those of someone who faces a wall."""
    room, rows, columns, apart = pairs.room, pairs.rows, pairs.columns, pairs.apart[..., :2]

    def are(*kinds: str) -> np.ndarray:
        return np.array([is_a(label, *kinds) for label in labels])

    can_carry, is_table = ~are(*_UPRIGHT), are("table")
    # A pillow lies well below the top of its bed's box, and a book within its shelf's.
    holds_things = is_table | are("bed", "couch", "shelf")

    def over(some: Pairs) -> np.ndarray:
        is_smaller = room.areas[some.rows] < room.areas[some.columns]
        return (some.overhangs < 0).all(-1) & is_smaller & can_carry[some.columns]

    def on(some: Pairs) -> np.ndarray:
        least = room.bottoms + np.where(is_table, 0.6, 0.25)
        is_raised = room.bottoms[some.rows] > least[some.columns]
        is_level = (some.lifts < 0.1) & ((some.lifts > -0.15) | holds_things[some.columns])
        return over(some) & is_raised & is_level & can_carry[some.rows]

    def above(some: Pairs) -> np.ndarray:
        is_high = (some.lifts > 0.05) & (room.bottoms[some.rows] > 0.12)
        return is_high & (apart.max(-1) < 0.05) & (apart.min(-1) < -0.25) & ~on(some)

    is_seat = are("chair", "stool") & (room.bottoms < 0.5)
    at = is_seat[rows] & is_table[columns] & (pairs.plan_gaps < 0.2)
    is_lower = room.tops[rows] < room.tops[columns] - 0.05
    beneath = over(pairs) & is_table[columns] & is_lower & ~on(pairs) & ~at
    is_within = (apart < -0.5 * np.minimum(room.sizes[rows], room.sizes[columns])[..., :2]).all(-1)
    beside = (pairs.apart[..., 2] < 0) & (pairs.plan_gaps < 0.4) & ~is_within
    at_one_wall = (room.backs[rows] * room.backs[columns]).sum(-1) > 0.35
    across = (unit(pairs.offsets) * rightward(unit(room.backs[rows] + room.backs[columns]))).sum(-1)
    return {
        "on": on(pairs),
        "at": at,
        "under": above(pairs.swapped) | beneath,
        "above": above(pairs),
        "to the left of": beside & at_one_wall & (across < -0.75),
        "to the right of": beside & at_one_wall & (across > 0.75),
        "next to": beside,
    }
