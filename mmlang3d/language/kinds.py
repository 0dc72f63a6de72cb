"""The kinds of things in a room, with their synonyms and wider kinds, as ``kinds.ini`` has them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from inflection import singularize

from .word_lists import read_word_lists

_TABLE = read_word_lists(Path(__file__).with_suffix(".ini"))
NAMES = {kind: (kind, *others) for kinds in _TABLE.values() for kind, others in kinds.items()}
_PARENTS = {kind: wider for wider, kinds in _TABLE.items() for kind in kinds if wider != "things"}

SURFACES = ("wall", "floor", "ceiling")
# Too wide for two of their kinds to be mistaken for each other.
BROAD = frozenset(("furniture", "appliance", "electronics", "container", "decoration", "seat"))
BROAD |= {"instrument", "vehicle", "animal", "tool", "bedding"}
# As the last word of a longer name, these say little: a sewing machine is no coffee machine.
_VAGUE = ("machine", "stand", "rack", "case", "board", "can", "paper", "bar", "tower")

_IRREGULAR = ("mice", "people", "feet", "children", "men", "women")
_NO_PLURAL = ("ss", "us", "canvas", "lens", "atlas", "gas")
# The inflection package mangles "stoves", "vases" and "cookies".
_PLAIN_PLURAL = re.compile(r"(?:(?<![lr])(?<!kni|lea|loa)ves|ases|kies)$")


@lru_cache(maxsize=2**14)
def singular(word: str) -> str:
    if word.endswith(_NO_PLURAL):
        return word
    if _PLAIN_PLURAL.search(word):
        return word[:-1]
    return singularize(word) if word in _IRREGULAR or (len(word) > 2 and word[-1] == "s") else word


def key_of(words: Sequence[str]) -> str:
    """The same for "night stands" and "nightstand"."""
    return "".join(map(singular, words))


KIND_OF_KEY = {key_of(name.split()): kind for kind, names in NAMES.items() for name in names}


@lru_cache(maxsize=2**14)
def kind_of(label: str) -> str:
    """The kind of a label's longest known ending, or "": "couch" for "leather sofas"."""
    words = re.findall(r"[^\W_]+", label.lower())
    endings = [words[start:] for start in range(len(words))]
    if len(words) > 1 and singular(words[-1]) in _VAGUE:
        endings.pop()
    return next((KIND_OF_KEY[key] for key in map(key_of, endings) if key in KIND_OF_KEY), "")


def lineage(kind: str) -> tuple[str, ...]:
    """A kind and the wider ones that it belongs to: desk, table, furniture."""
    return (kind, *lineage(_PARENTS.get(kind, ""))) if kind else ()


def is_a(label: str, *wider: str) -> bool:
    """Whether a label names one of these kinds, or a kind of one: an office chair is a seat."""
    return not set(wider).isdisjoint(lineage(kind_of(label)))
