"""Captions that say only what was measured: a colour, a label, and what an object stands by.

Lengths are metres, with the floor at z = 0. Shapes: M objects. In each (M, M) array, the row is
the object described and the column is its anchor.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from mmlang3d.geometry.placement import Placement, rightward, unit
from mmlang3d.language.sentences import with_article

_PLURAL = ("books", "shoes", "clothes", "blinds", "stairs")
_TABLES = ("table", "desk")
# Nothing lies on these, or under them.
_UPRIGHT = ("door", "doorframe", "window", "curtain", "picture", "mirror", "whiteboard", "blinds")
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
_SURE_ANCHOR = 0.25


def describe_objects(
    placement: Placement, labels: Sequence[str], colors: Sequence[str], sureness: np.ndarray
) -> list[str]:
    """One caption for each object, in lower case and with its full stops set apart.

    Args:
        colors: a word for each, or "".
        sureness: (M,) from 0 to 1, that each is there and rightly labelled. Only the surer ones
            are named as anchors.
    """
    relations = _relations(placement, np.array(labels))
    faces = np.sort(placement.sizes, axis=1)[:, 1:].prod(1)
    # People pick out a thing by something large and close.
    salience = sureness * (sureness >= _SURE_ANCHOR) * faces.clip(max=1.5) ** 0.4
    salience = salience * (np.array(labels) != "object") / (1 + 2 * placement.distances)
    salience = salience * (placement.distinct > 0.9)
    worths = np.stack([_WORTH[name] * holds * salience for name, holds in relations.items()], 1)
    captions = []
    for row, (label, color) in enumerate(zip(labels, colors, strict=True)):
        nearby = [*_by_anchors(worths[row], list(relations), labels, label)]
        places = [*nearby[:1], *_in_room(placement, row), *nearby[1:]][:2]
        name = f"{color} {label}".strip()
        if label in _PLURAL:
            clauses = [f"these are {name}", *(f"they are {place}" for place in places)]
        else:
            clauses = [f"this is {with_article(name)}", *(f"it is {place}" for place in places)]
        captions.append(" ".join(f"{clause} ." for clause in clauses))
    return captions


def _relations(placement: Placement, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Where each plainly holds, (M, M). Left and right are those of someone who faces a wall."""
    sizes, offsets = placement.sizes, placement.offsets
    apart = np.abs(offsets) - (sizes[:, None, :2] + sizes[:, :2]) / 2
    gaps = np.linalg.norm(apart.clip(0), axis=-1)
    lift = placement.bottoms[:, None] - placement.tops
    areas, can_carry = sizes[:, :2].prod(1), ~np.isin(labels, _UPRIGHT)
    is_over = (np.abs(offsets) < sizes[:, :2] / 2).all(-1) & (areas[:, None] < areas) & can_carry
    is_soft, is_table = np.isin(labels, ("bed", "sofa")), np.isin(labels, _TABLES)
    # A pillow lies well below the top of its bed's box, and a book within its shelf's.
    holds_things = is_soft | is_table | np.isin(labels, ("shelf", "bookshelf"))
    is_raised = placement.bottoms[:, None] > placement.bottoms + np.where(is_table, 0.6, 0.25)
    on = is_over & is_raised & (lift < 0.1) & ((lift > -0.15) | holds_things) & can_carry[:, None]
    is_seat = np.array([label.endswith(("chair", "stool")) for label in labels])
    at = is_seat[:, None] & is_table & (gaps < 0.2)
    above = (lift > 0.05) & (apart.max(-1) < 0.05) & (apart.min(-1) < -0.25) & ~on
    beneath = is_over & is_table & (placement.tops[:, None] < placement.tops - 0.05) & ~on & ~at
    is_within = (apart < -0.5 * np.minimum(sizes[:, None, :2], sizes[:, :2])).all(-1)
    beside = (np.maximum(lift, lift.T) < 0) & (gaps < 0.4) & ~is_within
    backs = placement.backs
    at_one_wall = backs @ backs.T > 0.35
    across = (unit(offsets) * rightward(unit(backs[:, None] + backs))).sum(-1)
    return {
        "on": on,
        "at": at,
        "under": (above.T & ~on.T) | beneath,
        "above": above,
        "to the left of": beside & at_one_wall & (across < -0.75),
        "to the right of": beside & at_one_wall & (across > 0.75),
        "next to": beside,
    }


def _by_anchors(
    worths: np.ndarray, relations: list[str], labels: Sequence[str], own_label: str
) -> Iterator[str]:
    """From ``worths`` (relations, M): the most telling first, and each label once."""
    named: set[str] = set()
    for anchor in np.argsort(-worths.max(0), kind="stable")[: np.count_nonzero(worths.max(0))]:
        label = labels[anchor]
        if label not in named:
            named.add(label)
            article = "another" if label == own_label and label not in _PLURAL else "the"
            yield f"{relations[worths[:, anchor].argmax()]} {article} {label}"


def _in_room(placement: Placement, row: int) -> Iterator[str]:
    gaps = np.minimum(placement.wall_gaps[row, :2], placement.wall_gaps[row, 2:])
    is_raised = placement.bottoms[row] > 0.5
    if gaps.max() < 0.4:
        yield "in the corner of the room"
    if gaps.min() < 0.25:
        yield (
            "on the wall"
            if is_raised and placement.sizes[row, :2].min() < 0.4
            else "against the wall"
        )
    elif gaps.min() > 0.8 and np.linalg.norm(placement.places[row] - placement.middle) < 1.2:
        yield "in the middle of the room"
    if placement.bottoms[row] < 0.12 and placement.tops[row] < 0.8:
        yield "on the floor"
