"""Keep captions true to a correction.

A caption does not record which neighbour it names, so it is taken to mean the nearest confident one
with that label. A sentence that can no longer be made true is dropped, and ``completed`` then says
anew where the object is. An item whose caption stays is returned itself.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from inflection import pluralize
from scipy.spatial import KDTree

from mmlang3d.language.sentences import is_plural, with_article
from mmlang3d.structures.classes import SHOWN_LABELS
from mmlang3d.structures.room import Instance, Room

from .templates import Templates, is_nameable, opening

_MOVED = 0.5  # metres; an object that moves further is no longer where captions put it
_LOW_CONFIDENCE = 1.0  # metres that count against a neighbour which a caption would hardly name
_NEAREST = 8  # by their centres, among which the nearest box is sought


def after_renaming(items: Sequence[Instance], old: Instance, label: str) -> list[Instance]:
    """The ``items``, with captions that call ``old`` by its new ``label``."""
    if label == old.label:
        return list(items)
    names = _Names(items, [old])
    return [
        replace(item, caption=names.own(old, label))
        if item.id == old.id
        else names.other(item, label)
        for item in items
    ]


def after_deleting(items: Sequence[Instance], *gone: Instance) -> list[Instance]:
    """The ``items`` but those that are ``gone``, with captions that do not name these."""
    names, ids = _Names(items, gone), {item.id for item in gone}
    return [names.other(item, None) for item in items if item.id not in ids]


def after_moving(items: Sequence[Instance], old: Instance, new: Instance) -> list[Instance]:
    """The ``items`` with ``new`` for ``old``. If it went far, nothing says where it was."""
    if np.linalg.norm(new.box[:3] - old.box[:3]) <= _MOVED:
        return [new if item.id == old.id else item for item in items]
    names = _Names(items, [old])
    new = replace(new, caption=names.sentences(new.caption)[0])
    return [new if item.id == old.id else names.other(item, None) for item in items]


def completed(items: Sequence[Instance], room: Room) -> list[Instance]:
    """The corrected ``items`` of a ``room`` that still has the old ones.

    A caption that the correction left as a bare label, or without any place, is filled up from the
    templates. A room whose objects have only labels keeps them so.
    """
    before, items = {item.id: item.caption for item in room.instances}, list(items)
    changed = [row for row, item in enumerate(items) if item.caption != before.get(item.id)]
    if not changed or all(item.caption == item.label for item in room.instances):
        return items
    names = _Names(items, [])
    short = [row for row in changed if len(names.sentences(items[row].caption)) == 1]
    if not short:
        return items
    templates = Templates(items, room.scan, room.floors)
    for row in short:
        item = items[row]
        first = templates.opening(row) if item.caption == item.label else item.caption
        first += "" if first.endswith(".") else " ."
        items[row] = replace(item, caption=" ".join([first, *templates.places(row)]))
    return items


def _name_of(item: Instance) -> str:
    return SHOWN_LABELS.get(item.label, item.label.lower())


class _Names:
    """Finds where the captions of the ``items`` name one of those that are ``changed``."""

    def __init__(self, items: Sequence[Instance], changed: Sequence[Instance]) -> None:
        self._changed = {item.id for item in changed}
        self._alike: dict[str, list[Instance]] = defaultdict(list)
        for item in items:
            self._alike[_name_of(item)].append(item)
        names = set(map(_name_of, changed))
        self._forms = names | set(map(pluralize, names))
        self._trees = {name: KDTree([i.box[:3] for i in self._alike[name]]) for name in names}
        # Longest first, so that "coffee table" does not pass for "table".
        labels = sorted(filter(None, self._forms | set(self._alike)), key=len, reverse=True)
        choices = "|".join(map(re.escape, labels))
        self._pattern = re.compile(rf"(?<!\w)(?:(an?|another|the other) )?({choices})(?!\w)", re.I)

    def own(self, old: Instance, label: str) -> str:
        """The caption of the renamed object. What compared it with its old kind is dropped."""
        first, *rest = self.sentences(old.caption)
        found = self._mentions(first)
        if old.caption == old.label:
            return label
        rest = [sentence for sentence in rest if not self._mentions(sentence)]
        if found and is_plural(label) == first.startswith("these are "):
            return " ".join([_renamed(first, found[0], label), *rest])
        subject = "they are " if is_plural(label) else "it is "
        rest = [re.sub("^(?:they are|it is) ", subject, sentence) for sentence in rest]
        return " ".join([opening(label), *rest])

    def other(self, item: Instance, label: str | None) -> Instance:
        """Another object. Without a ``label``, the changed ones are gone."""
        if item.caption == item.label:
            return item
        first, *rest = self.sentences(item.caption)
        mended = (self._mended(sentence, item, label) for sentence in rest)
        caption = " ".join([first, *filter(None, mended)])
        return item if caption == item.caption else replace(item, caption=caption)

    def sentences(self, caption: str) -> list[str]:
        """The first says what the object is. A full stop within a label ends none."""
        masked = self._pattern.sub(lambda match: "x" * len(match[0]), caption)
        starts = [0, *(stop.end() for stop in re.finditer(r"\. ", masked)), len(caption) + 1]
        return [caption[start : end - 1] for start, end in pairwise(starts)]

    def _mended(self, sentence: str, item: Instance, label: str | None) -> str:
        found = self._mentions(sentence)
        names = [match[2].lower() for match in found]
        if not self._trees.keys() >= set(names):
            return ""  # a plural, which counts them
        if not any(self._means_changed(item, name) for name in names):
            return sentence
        # A chair's "it is the largest chair" speaks of itself, and "by another chair" does not.
        is_neighbor = _name_of(item) != names[0] or bool(found[0][1])
        is_clear = is_neighbor and len(found) == 1
        return _renamed(sentence, found[0], label) if label and is_clear else ""

    def _means_changed(self, item: Instance, name: str) -> bool:
        alike = self._alike[name]
        rows = self._trees[name].query(item.box[:3], range(1, min(len(alike), _NEAREST) + 1))[1]
        near = [alike[row] for row in rows if alike[row].id != item.id]
        return bool(near) and min(near, key=lambda i: _remoteness(item, i)).id in self._changed

    def _mentions(self, sentence: str) -> list[re.Match[str]]:
        return [m for m in self._pattern.finditer(sentence) if m[2].lower() in self._forms]


def _renamed(sentence: str, match: re.Match[str], label: str) -> str:
    article = (match[1] or "").lower()
    if article == "the other" or (article and is_plural(label)):
        name = f"the {label}"
    else:
        name = with_article(label) if article else label
    return sentence[: match.start()] + name + sentence[match.end() :]


def _remoteness(item: Instance, neighbor: Instance) -> float:
    """Metres between their boxes, and more for a low-confidence neighbour."""
    apart = np.abs(item.box[:3] - neighbor.box[:3]) - (item.box[3:] + neighbor.box[3:]) / 2
    return float(np.linalg.norm(apart.clip(min=0))) + _LOW_CONFIDENCE * (not is_nameable(neighbor))
