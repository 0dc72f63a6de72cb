"""Sentence matching: which of an anchor's candidate sentences stands for the query?"""

from __future__ import annotations

import math
from collections.abc import Sequence

from mmlang3d.language.mentions import words_of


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
