"""Sentence matching: which of an anchor's candidate sentences stands for the query?"""

from __future__ import annotations

import math
from collections.abc import Sequence

from mmlang3d.language.mentions import words_of

from .rules import ANOTHER_OBJECT

# The words for each kind of relation. "On" is left out, since it also opens "on the left".
_RELATION_WORDS = (
    {"close", "closer", "closest", "near", "nearer", "nearest", "next", "beside", "by"},
    {"far", "farther", "farthest", "further", "furthest", "away"},
    {"between", "middle", "center", "centre"},
    {"above", "over", "top"},
    {"below", "beneath", "under", "underneath", "supporting"},
    {"behind", "back"},
    {"front"},
    {"left", "leftmost"},
    {"right", "rightmost"},
)


def is_good_enough(reply: str, query: str, target: str, anchor: str, others: Sequence[str]) -> bool:
    """Whether a reply relates the target to this anchor alone, in a way that the query does.

    ``others`` are the phrases of the query's other anchors.
    """
    said = f" {' '.join(words_of(reply))} "
    head, has_anchor, tail = said.partition(f" {anchor} ")
    if not has_anchor or f" {target} " not in f"{head} ":
        return False
    if any(f" {other} " in f"{head} {tail}".replace(f" {target} ", " ", 1) for other in others):
        return False
    stated, asked = _relations(reply), _relations(query)
    needs_two = " between " in f"{head} " or ANOTHER_OBJECT in query
    if needs_two and "and" not in said.split():
        return False  # nothing is between one thing
    return stated <= asked and bool(stated or not asked) and (bool(others) or stated == asked)


def _relations(text: str) -> set[int]:
    words = set(words_of(text))
    return {kind for kind, own in enumerate(_RELATION_WORDS) if own & words}


def length_weight(words: int, query_words: int, anchors: int) -> float:
    """1 at one anchor's share of the query, and falling off evenly on both sides."""
    ideal = math.ceil(query_words / anchors)
    return max(0.0, 1 - abs(words - ideal) / (ideal + 1))


def similarity(query: Sequence[str], candidate: Sequence[str]) -> float:
    """TextRank's. The floor keeps two one-word sentences from dividing by zero."""
    return len(set(query) & set(candidate)) / math.log(max(2, len(query) * len(candidate)))


def best_candidate(
    query: str, candidates: Sequence[str], keeps_class: Sequence[bool], anchors: int
) -> str:
    """Ties go to the more similar candidate, and then to the earlier one."""
    asked = words_of(query)

    def rank(index: int) -> tuple[float, float]:
        words = words_of(candidates[index])
        shared = similarity(asked, words)
        return length_weight(len(words), len(asked), anchors) * shared + keeps_class[index], shared

    return candidates[max(range(len(candidates)), key=rank)]
