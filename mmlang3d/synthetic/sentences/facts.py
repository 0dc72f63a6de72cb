"""What is true of each object of a room. Lengths are metres. Shapes: K objects.

Every rule has a ``slack`` from 0 to 1. At 0 a fact is plain enough to state. At 1 it is only
arguable, which is enough to make another object a rival reading of the sentence.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import shapely

from mmlang3d.geometry.placement import Placement, unit
from mmlang3d.language.kinds import is_a
from mmlang3d.synthetic.assets.catalog import KINDS
from mmlang3d.synthetic.labelling import LabelledRoom
from mmlang3d.synthetic.sketch import RoomSketch

_SEATS = ("chair", "couch")
UNNAMED = ("others", "object")
_MAY_BE_TALL = ("cabinet", "shelf", "lamp", "plant", "refrigerator")
_ORDINALS = ("second", "third", "fourth")
_LIKE_COLORS = (
    {"brown", "dark brown"}, {"brown", "tan"}, {"tan", "beige"}, {"beige", "white"},
    {"gray", "silver"}, {"black", "dark brown"}, {"silver", "white"},
)  # fmt: skip


class Fact(NamedTuple):
    """``anchors`` are the indices of the other objects in it. ``word`` is an adjective or
    ordinal."""

    relation: str
    anchors: tuple[int, ...] = ()
    word: str = ""


class RoomFacts:
    def __init__(self, room: LabelledRoom | RoomSketch) -> None:
        self.objects = room.objects
        self.labels = np.array([item.label for item in room.objects], dtype=object)
        boxes = np.reshape([item.box for item in room.objects], (-1, 6))
        angles = np.array([item.item.heading for item in room.objects])
        placement = Placement(boxes, angles + np.pi / 2)  # a generated thing faces +y at first
        self.centers, self.sizes = placement.places, placement.sizes
        self.bottoms, self.tops = placement.bottoms, placement.tops
        self.headings, self.middle = placement.headings, np.array(room.outline.centroid.coords[0])
        # In each (K, K) array, the row is the object described and the column is its anchor.
        self.pairs = pairs = placement.all_pairs
        self.offsets, self.apart, self.gaps = pairs.offsets, pairs.apart[..., :2], pairs.plan_gaps
        corners = np.array(room.outline.exterior.coords)
        walls = shapely.linestrings(np.stack([corners[:-1], corners[1:]], axis=1))
        plans = shapely.box(
            *(self.centers - self.sizes[:, :2] / 2).T, *(self.centers + self.sizes[:, :2] / 2).T
        )
        distances = shapely.distance(plans[:, None], walls[None])
        runs_along_x = np.abs(np.diff(corners, axis=0)).argmax(1) == 0
        self.wall_gaps = np.column_stack(
            [distances[:, way].min(1) for way in (runs_along_x, ~runs_along_x)]
        )

    def of_objects(self, slack: float = 0.0) -> list[list[Fact]]:
        facts: list[list[Fact]] = [list(self._own(i, slack)) for i in range(len(self.objects))]
        for relation, holds in self._pairs(slack).items():
            np.fill_diagonal(holds, False)
            for index, anchor in np.argwhere(holds).tolist():
                facts[index].append(Fact(relation, (anchor,)))
        for index, fact in (*self._betweens(slack), *self._comparisons(slack)):
            facts[index].append(fact)
        return facts

    def _are(self, *kinds: str) -> np.ndarray:
        return np.array([is_a(label, *kinds) for label in self.labels], bool)

    def _own(self, index: int, slack: float) -> Iterator[Fact]:
        item, gaps = self.objects[index], self.wall_gaps[index]
        if item.color:
            yield Fact("color", word=item.color)
            alike = (pair - {item.color} for pair in _LIKE_COLORS if slack and item.color in pair)
            yield from (Fact("color", word=other) for (other,) in alike)
        long, short = sorted(item.item.size[:2], reverse=True)
        if shape := KINDS[item.item.kind].shape:
            yield Fact("shape", word=shape)
        elif is_a(item.label, "table", "cabinet", "ottoman", "bed", "counter"):
            if long < (1.15 + 0.2 * slack) * short:
                yield Fact("shape", word="square")
            if long > (1.35 - 0.2 * slack) * short:
                yield Fact("shape", word="rectangular")
        if long > 1.9 - 0.4 * slack and long > 1.8 * short and item.label != "bed":
            yield Fact("size", word="long")
        if is_a(item.label, *_MAY_BE_TALL) and item.item.height > 1.5 - 0.3 * slack:
            yield Fact("size", word="tall")
        if is_a(item.label, "table", "cabinet", "couch", "shelf"):
            if long > 1.9 - 0.4 * slack:
                yield Fact("size", word="large")
            if long < 0.8 + 0.3 * slack:
                yield Fact("size", word="small")
        if gaps.max() < 0.4 + 0.4 * slack:
            yield Fact("corner")
        if gaps.min() < 0.2 + 0.2 * slack:
            yield Fact("hung" if item.item.place[2] > 0.9 and gaps.min() < 0.1 else "wall")
        if (
            gaps.min() > 0.8 - 0.3 * slack
            and np.linalg.norm(self.centers[index] - self.middle) < 1 + 0.6 * slack
        ):
            yield Fact("middle")

    def _pairs(self, slack: float) -> dict[str, np.ndarray]:
        gaps, rise, areas = self.gaps, self.pairs.lifts, self.pairs.room.areas
        level = np.maximum(rise, rise.T) < 0.1 + 0.3 * slack
        over = (self.pairs.overhangs < 0.1 * slack).all(-1)
        soft = self._are("bed", "couch")[None] & (self.bottoms > 0.3)[:, None] & (rise < 0)
        on = over & (areas[:, None] < 1.3 * areas[None]) & ((np.abs(rise) < 0.12) | soft)
        on &= ~self._are("picture", "window", "curtain", "mirror", "door", "board")[:, None]
        above = (
            (rise > 0.05) & (self.apart.max(-1) < 0.12 + 0.2 * slack) & (self.apart.min(-1) < -0.25)
        )
        at_worktop = self._are("table")[None] & (gaps < 0.15 + 0.3 * slack)
        beneath = over & at_worktop & (self.tops[:, None] < self.tops[None])
        stacked = on | on.T | beneath | beneath.T
        distances = np.linalg.norm(self.offsets, axis=-1).clip(1e-6)
        ahead = (self.offsets * self.headings[None]).sum(-1)
        # As seen by someone who faces the anchor's front.
        rightward = (
            self.offsets[..., 1] * self.headings[None, :, 0]
            - self.offsets[..., 0] * self.headings[None, :, 1]
        )
        has_front = (
            (self.wall_gaps.min(1) < 0.35)[None] & level & (gaps < 0.9 + 0.6 * slack) & ~stacked
        )
        sideways = has_front & (np.abs(rightward) > (0.75 - 0.35 * slack) * distances)
        return {
            "on": on,
            "carries": on.T.copy(),
            "above": above & ~on,
            "under": (above.T & ~on.T) | beneath,
            "next": level & ~stacked & (gaps < 0.3 + 0.4 * slack),
            "near": (gaps < 0.8 + 0.6 * slack) & ~stacked,
            "at": at_worktop & self._are("chair", "stool")[:, None],
            "seats": at_worktop.T & self._are("chair")[None],
            "facing": self._are(*_SEATS)[:, None]
            & ((0.9 - 0.25 * slack) * distances < ahead.T)
            & (gaps < 2 + slack),
            "front": has_front & (ahead > (0.85 - 0.3 * slack) * distances),
            "behind": self._are(*_SEATS)[None]
            & (gaps < 0.8 + slack)
            & (ahead < (0.3 * slack - 0.85) * distances),
            "left": sideways & (rightward < 0),
            "right": sideways & (rightward > 0),
        }

    def _betweens(self, slack: float) -> Iterator[tuple[int, Fact]]:
        grounded = self.bottoms < 0.5
        directions = unit(self.offsets)
        for index in np.flatnonzero(grounded).tolist():
            close = np.flatnonzero(grounded & (self.gaps[index] < 0.6 + 0.6 * slack))
            cosines = directions[index, close] @ directions[index, close].T
            for a, b in combinations(range(len(close)), 2):
                if cosines[a, b] < 0.35 * slack - 0.85:
                    yield index, Fact("between", (int(close[a]), int(close[b])))

    def _comparisons(self, slack: float) -> Iterator[tuple[int, Fact]]:
        """Among the objects of one class, by size and by where they stand to a unique anchor."""
        by_label = defaultdict(list)
        for index, label in enumerate(self.labels):
            by_label[label].append(index)
        unique = [
            rows[0] for label, rows in by_label.items() if len(rows) == 1 and label not in UNNAMED
        ]
        margin = 0.25 * (1 - 2 * slack)
        for rows in (rows for rows in by_label.values() if len(rows) > 1):
            bulk = np.log(self.sizes[rows].prod(1)) / 2
            rankings: list[tuple[str, str, tuple[int, ...], np.ndarray]] = [
                ("smallest", "largest", (), bulk)
            ]
            for anchor in unique:
                distances = np.linalg.norm(self.offsets[rows, anchor], axis=1)
                rankings.append(("closest", "farthest", (anchor,), distances))
                if self.gaps[rows, anchor].min() < 0.3 + 0.4 * slack:
                    apart = (row for row in rows if self.gaps[row, anchor] > 1 - 0.7 * slack)
                    yield from ((row, Fact("apart", (anchor,))) for row in apart)
                yield from _ordinals(rows, distances, "from", (anchor,), margin)
                if self.wall_gaps[anchor].min() < 0.35 and self.sizes[anchor].max() > 0.8:
                    across = self.centers[rows] @ (
                        -self.headings[anchor, 1],
                        self.headings[anchor, 0],
                    )
                    rankings.append(("view left", "view right", (anchor,), across))
            headings = self.headings[rows]
            if (
                headings @ headings[0] > 0.85
            ).all():  # they stand in a row, and are seen from the front
                across = self.centers[rows] @ (-headings[0, 1], headings[0, 0])
                rankings.append(("leftmost", "rightmost", (), across))
                yield from _ordinals(rows, across, "from left", (), margin)
                yield from _ordinals(rows, -across, "from right", (), margin)
            for least, most, anchors, values in rankings:
                for relation, signed in ((least, values), (most, -values)):
                    first, second = np.argsort(signed)[:2]
                    lead = signed[second] - signed[first]
                    leaders = [first] * int(lead > margin) + [second] * int(-lead > margin)
                    yield from ((rows[leader], Fact(relation, anchors)) for leader in leaders)


def _ordinals(
    rows: list[int], values: np.ndarray, relation: str, anchors: tuple[int, ...], margin: float
) -> Iterator[tuple[int, Fact]]:
    order = np.argsort(values)
    steps = np.diff(values[order])
    for rank, word in zip(range(1, len(rows) - 1), _ORDINALS, strict=False):
        if steps[: rank + 1].min() > margin:
            yield rows[order[rank]], Fact(relation, anchors, word)
