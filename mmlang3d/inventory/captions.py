"""Keep captions true to a correction.

A caption does not record which neighbour it names, so it is taken to mean the nearest sure one
with that label. A sentence that can no longer be made true is dropped.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from inflection import pluralize

from mmlang3d.language.sentences import with_article
from mmlang3d.structures.room import Instance

_STRAY = 0.5  # metres; an object that moves further is no longer where captions put it
_DOUBT = 0.5  # metres that a score of 0 adds


def after_renaming(items: Sequence[Instance], old: Instance, label: str) -> list[Instance]:
    """The ``items``, with captions that call ``old`` by its new ``label``."""
    if label == old.label:
        return list(items)
    names = _Names(items, old)
    return [
        replace(item, caption=names.own(label) if item.id == old.id else names.other(item, label))
        for item in items
    ]


def after_deleting(items: Sequence[Instance], old: Instance) -> list[Instance]:
    """The ``items`` but ``old``, with captions that do not name it."""
    names = _Names(items, old)
    return [replace(item, caption=names.other(item, None)) for item in items if item.id != old.id]


def after_moving(items: Sequence[Instance], old: Instance, new: Instance) -> list[Instance]:
    """The ``items`` with ``new`` for ``old``. If it went far, nothing says where it is."""
    if np.linalg.norm(new.box[:3] - old.box[:3]) <= _STRAY:
        return [new if item.id == old.id else item for item in items]
    names = _Names(items, old)
    new = replace(new, caption=names.sentences(new.caption)[0])
    return [
        new if item.id == old.id else replace(item, caption=names.other(item, None))
        for item in items
    ]


class _Names:
    """Finds where captions name the object ``old``, one of the ``items``."""

    def __init__(self, items: Sequence[Instance], old: Instance) -> None:
        self._old, self._alike = old, [item for item in items if item.label == old.label]
        self._name = "object" if old.label == "others" else old.label.lower()
        self._plural = pluralize(self._name)
        # Longest first, so that "coffee table" does not pass for "table".
        labels = {item.label.lower() for item in items} | {self._name, self._plural}
        choices = "|".join(map(re.escape, sorted(filter(None, labels), key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<!\w)(?:(an?|another|the other) )?({choices})(?!\w)", re.I)

    def own(self, label: str) -> str:
        """What compared it with others of its old kind is dropped."""
        opening, *rest = self.sentences(self._old.caption)
        found = self._mentions(opening)
        if not found or self._old.caption == self._old.label:
            return label
        kept = (sentence for sentence in rest if not self._mentions(sentence))
        if opening.startswith("these are "):  # the new label is taken for one thing
            opening = f"this is {with_article(label.lower()).split()[0]} {label} ."
            return " ".join([opening, *(re.sub("^they are ", "it is ", text) for text in kept)])
        return " ".join([_renamed(opening, found[0], label), *kept])

    def other(self, item: Instance, label: str | None) -> str:
        """The caption of another ``item``. Without a ``label``, the object is gone."""
        opening, *rest = self.sentences(item.caption)
        if not any(map(self._mentions, rest)):
            return item.caption
        alike = [other for other in self._alike if other.id != item.id]
        is_meant = min(alike, key=lambda other: _remoteness(item, other)).id == self._old.id
        kept = [opening]
        for sentence in rest:
            found = self._mentions(sentence)
            counts_them = any(match[2].lower() != self._name for match in found)
            if not found or not (is_meant or counts_them):
                kept.append(sentence)
            elif (
                label and len(found) == 1 and not counts_them and self._is_neighbour(found[0], item)
            ):
                kept.append(_renamed(sentence, found[0], label))
        return " ".join(kept)

    def sentences(self, caption: str) -> list[str]:
        """The first says what the object is. A full stop within a label ends none."""
        masked = self._pattern.sub(lambda match: "x" * len(match[0]), caption)
        starts = [0, *(stop.end() for stop in re.finditer(r"\. ", masked)), len(caption) + 1]
        return [caption[start : end - 1] for start, end in pairwise(starts)]

    def _is_neighbour(self, match: re.Match[str], item: Instance) -> bool:
        """A chair's "it is the largest chair" speaks of itself, and "by another chair" does not."""
        return item.label != self._old.label or bool(match[1])

    def _mentions(self, sentence: str) -> list[re.Match[str]]:
        forms = (self._name, self._plural)
        return [match for match in self._pattern.finditer(sentence) if match[2].lower() in forms]


def _renamed(sentence: str, match: re.Match[str], label: str) -> str:
    article = (match[1] or "").lower()
    if article:
        article = "the" if article == "the other" else with_article(label.lower()).split()[0]
    return sentence[: match.start()] + f"{article} {label}".lstrip() + sentence[match.end() :]


def _remoteness(item: Instance, neighbour: Instance) -> float:
    """Metres between their boxes, and more for a neighbour that a caption would hardly trust."""
    apart = np.abs(item.box[:3] - neighbour.box[:3]) - (item.box[3:] + neighbour.box[3:]) / 2
    return float(np.linalg.norm(apart.clip(min=0))) + _DOUBT * (1 - neighbour.score)
