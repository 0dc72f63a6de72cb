"""Sentences that follow from a room's geometry. Objects are named by their index in ``pieces``."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from .layout import Piece, Room, floor_gap

AT_WALL = 0.25  # metres from box to wall
NEXT_TO = 0.7  # metres between footprints
CLEAR_MARGIN = 0.4  # metres by which a closest or farthest object beats its runner-up

_OPENINGS = ("this is a {}.", "there is a {}.", "a {}.", "it is a {}.")
_WORDINGS = {
    "corner": ("in the corner", "in a corner of the room"),
    "wall": ("against the wall", "along the wall"),
    "open": ("away from the walls", "out in the room"),
    "next": ("next to a {}", "beside the {}", "close to the {}"),
    "facing": ("facing the {}", "turned towards a {}"),
    "closest": ("closest to", "nearest to", "near"),
    "farthest": ("farthest from", "far from", "far away from"),
    "between": ("between", "in the middle of", "in the center of"),
}
_COMMANDS = ("the {} that is", "find the {} that is", "select the {} that is", "choose the {}")


@dataclass(frozen=True)
class Relation:
    """A sentence that picks one of several objects with the same label, as in Sr3D."""

    target: int
    distractors: list[int]
    anchors: list[int]
    kind: str
    text: str


def describe(room: Room, index: int, rng: np.random.Generator) -> str:
    """A caption in ScanRefer's manner: what the object is, then where."""
    piece = room.pieces[index]
    walls = int((room.half_size - np.abs(piece.box[:2]) - piece.box[3:5] / 2 < AT_WALL).sum())
    facts = [rng.choice(_WORDINGS[("open", "wall", "corner")[walls]])]
    others = [other for other in room.pieces if other is not piece]
    nearest = min(others, key=lambda other: floor_gap(piece.box, other.box), default=None)
    if nearest is not None and floor_gap(piece.box, nearest.box) < NEXT_TO:
        facing = piece.label in ("chair", "couch") and _faces(piece, nearest)
        wording = rng.choice(_WORDINGS["facing" if facing else "next"]).format(nearest.label)
        if nearest.label == piece.label:
            wording = wording.replace(" a ", " another ").replace(" the ", " the other ")
        facts.append(wording)
    chosen = rng.permutation(facts)[: rng.integers(1, 3)]
    opening = rng.choice(_OPENINGS).format(f"{piece.color} {piece.label}")
    subject = rng.choice(("it is", "it is", f"the {piece.label} is", "it stands"))
    return f"{opening} {subject} {', '.join(chosen)}."


def relate(room: Room, rng: np.random.Generator) -> list[Relation]:
    """Every clear closest, farthest and between sentence whose anchors are unique in the room."""
    labels = [piece.label for piece in room.pieces]
    centers = np.array([piece.box[:2] for piece in room.pieces])
    counts = Counter(labels)
    anchors = [index for index, label in enumerate(labels) if counts[label] == 1]
    relations = []
    for label in (label for label, count in counts.items() if count > 1):
        group = [index for index, other in enumerate(labels) if other == label]
        found = []
        for anchor in anchors:
            distances = np.linalg.norm(centers[group] - centers[anchor], axis=1)
            for kind, ranked in (("closest", distances), ("farthest", -distances)):
                first, second = np.argsort(ranked)[:2]
                if ranked[second] - ranked[first] > CLEAR_MARGIN:
                    found.append((group[first], [anchor], kind))
        for pair in map(list, combinations(anchors, 2)):
            inside = [index for index in group if _is_between(centers[index], *centers[pair])]
            if len(inside) == 1:
                found.append((inside[0], pair, "between"))
        for target, used, kind in found:
            named = " and ".join(f"the {labels[anchor]}" for anchor in used)
            text = f"{rng.choice(_COMMANDS).format(label)} {rng.choice(_WORDINGS[kind])} {named}"
            relations.append(Relation(target, [i for i in group if i != target], used, kind, text))
    return relations


def _faces(piece: Piece, other: Piece) -> bool:
    towards = other.box[:2] - piece.box[:2]
    front = np.array([-np.sin(piece.heading), np.cos(piece.heading)])
    return bool(front @ towards > 0.8 * np.linalg.norm(towards))


def _is_between(point: np.ndarray, start: np.ndarray, end: np.ndarray) -> bool:
    line = end - start
    share = (point - start) @ line / (line @ line)
    return bool(0.2 < share < 0.8 and np.linalg.norm(start + share * line - point) < 0.5)
