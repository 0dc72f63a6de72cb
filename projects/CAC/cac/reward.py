"""CIDEr-D as a training reward."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from mmdet3d.registry import TASK_UTILS

from .vocabulary import END, SPECIAL_WORDS, Sentence, clean

_ORDERS = (1, 2, 3, 4)

Gram = tuple[str, ...]


class _Vector(NamedTuple):
    weights: dict[Gram, float]
    norms: list[float]  # by n-gram order
    length: int


@TASK_UTILS.register_module()
class CiderReward:
    """CIDEr-D from 0 to 10, with an end mark on both sides and references at full length.

    It equals pycocoevalcap's score, but that recounts document frequencies and references on every
    call. Here the first are fixed by :meth:`fit`, and each reference is parsed once.

    Args:
        sigma: the width, in words, of CIDEr-D's penalty on a caption's length.
    """

    def __init__(self, sigma: float = 6.0) -> None:
        self.sigma = sigma
        self._documents = 0
        self._frequency: Counter[Gram] = Counter()
        self._references: dict[Gram, _Vector] = {}

    def fit(self, documents: Sequence[Sequence[Sentence]]) -> None:
        """A document is all the training sentences of one object."""
        self._documents, self._references = len(documents), {}
        self._frequency = Counter(
            gram for group in documents for gram in {g for words in group for g in _grams(words)}
        )

    def __call__(self, candidate: Sentence, references: Sequence[Sentence]) -> float:
        if not self._documents:
            raise RuntimeError("The reward has no training sentences: train with Lang3DRunner.")
        vector = self._vector(candidate)
        for words in map(tuple, references):
            if words not in self._references:
                self._references[words] = self._vector(words)
        total = sum(self._similarity(vector, self._references[tuple(w)]) for w in references)
        return 10 * total / len(references)

    def _vector(self, words: Sentence) -> _Vector:
        weights = {
            gram: count * math.log(self._documents / max(1, self._frequency[gram]))
            for gram, count in Counter(_grams(words)).items()
        }
        norms = [math.hypot(*(w for g, w in weights.items() if len(g) == n)) for n in _ORDERS]
        return _Vector(weights, norms, len(clean(words)))

    def _similarity(self, candidate: _Vector, reference: _Vector) -> float:
        total = 0.0
        for gram, weight in candidate.weights.items():
            if weight and (other := reference.weights.get(gram)):
                order = len(gram) - 1
                total += (
                    min(weight, other) * other / candidate.norms[order] / reference.norms[order]
                )
        penalty = math.exp(-((candidate.length - reference.length) ** 2) / (2 * self.sigma**2))
        return total * penalty / len(_ORDERS)


def _grams(sentence: Sentence) -> list[Gram]:
    words = (*clean(sentence), SPECIAL_WORDS[END])
    return [words[start : start + n] for n in _ORDERS for start in range(len(words) - n + 1)]
