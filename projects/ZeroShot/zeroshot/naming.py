"""Which of a room's labels a noun can mean. Neither need be in any list."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from mmlang3d.language import kinds
from mmlang3d.language.kinds import KIND_OF_KEY, key_of, singular
from mmlang3d.language.word_lists import read_word_lists

from . import lexicon

# How readily a noun is said of a label, by how the two are related.
SAME, SAME_WORD, SYNONYM, NARROWER, WIDER, INTERCHANGEABLE = 1.0, 0.95, 0.9, 0.7, 0.4, 0.25
_SIBLING, _ALIKE, _UNRELATED = 0.12, 0.03, 0.0005
_SYNONYM_COSINE = 0.68
_STEM = 5  # letters

NOUNS = read_word_lists(Path(__file__).parent / "words/nouns.ini")
PARTS, COVERINGS = NOUNS["parts"]["parts"], NOUNS["parts"]["coverings"]
_INTERCHANGEABLE_KINDS = [{a, b} for a, others in NOUNS["interchangeable"].items() for b in others]
_ALIKE_KINDS = [{first, *others} for first, others in NOUNS["alike"].items()]


class WordMeanings(Protocol):
    """What a text encoder knows of words."""

    def is_word(self, word: str) -> bool:
        """Whether it is common English, and so hardly a typo."""

    def meanings(self, phrases: Sequence[str]) -> np.ndarray:
        """(phrases, channels) unit vectors, close for like meanings."""


class Name(NamedTuple):
    """A noun or a label, taken apart. "Red office chairs 2" has the mark "2"."""

    words: tuple[str, ...]  # singular, and without the mark
    mark: str
    kind: str  # of the longest known ending, or ""


_KNOWN_WORDS = sorted({w for names in kinds.NAMES.values() for name in names for w in name.split()})
_MENDABLE = [
    *lexicon.COLORS,
    *lexicon.ORDINALS,
    *sorted(lexicon.LISTS["mendable"].words),
    *_KNOWN_WORDS,
]
# Words that tell like labels apart, as in "chair, red" and "lamp left".
_MARKS = {"left", "right", "middle", "top", "bottom"} | {
    word
    for word in lexicon.GRAMMAR.words
    if any(tag in ("color", "adjective") for tag, _, _ in lexicon.GRAMMAR.readings([word]))
}


@lru_cache(maxsize=2**14)
def name_of(text: str) -> Name:
    words = [singular(word) for word in lexicon.split_sentence(text) if word.isalnum()]
    marks: list[str] = []
    while len(words) > 1 and key_of(words[-1:]) not in KIND_OF_KEY and _is_mark(words[-1]):
        marks.insert(0, words.pop().lstrip("0") or "0")
    return Name(tuple(words), " ".join(marks), kinds.kind_of(" ".join(words)))


def _is_mark(word: str) -> bool:
    return word.isdigit() or len(word) == 1 or word in _MARKS


@lru_cache(maxsize=2**16)
def kinship(said: str, found: str) -> float:
    """How readily the kind ``said`` is said of a thing of the kind ``found``."""
    of_said, of_found = kinds.lineage(said), kinds.lineage(found)
    if said == found:
        return SYNONYM
    if said in of_found:
        return NARROWER
    if found in of_said:
        return _SIBLING if found in kinds.BROAD else WIDER
    if any(said in group and found in group for group in _INTERCHANGEABLE_KINDS):
        return INTERCHANGEABLE
    if set(of_said) & set(of_found) - kinds.BROAD:
        return _SIBLING
    is_alike = any(group & set(of_said) and group & set(of_found) for group in _ALIKE_KINDS)
    return _ALIKE if is_alike else 0.0


def is_part_of(part: str, whole: str) -> bool:
    """As the door is of an oven, and not of a closet, whose door is an object of its own."""
    wholes = NOUNS["wholes"].get(singular(part), ())
    return kinds.is_a(whole, *wholes) and key_of([*whole.split(), part]) not in KIND_OF_KEY


class RoomNames:
    """The labels of one room, with the nouns that any room may be asked for."""

    def __init__(self, labels: Iterable[str] = (), meanings: WordMeanings | None = None) -> None:
        self.labels = list(labels)
        self._meanings, self._names = meanings, [name_of(label) for label in self.labels]
        if meanings is not None:
            self._vectors = meanings.meanings([" ".join(name.words) for name in self._names])
        spelled = [lexicon.split_sentence(label) for label in self.labels]
        self._own_words = sorted({word for words in spelled for word in words})
        self._own_keys = {key_of(words) for words in spelled}
        self._own_keys |= {key_of(n.words[at:]) for n in self._names for at in (0, -1)}
        self._longest = max([4, *map(len, spelled)])
        self.fits = lru_cache(maxsize=1024)(self._fits)
        self.mended = lru_cache(maxsize=4096)(self._mended)

    def is_label(self, words: Sequence[str]) -> bool:
        """Whether they are a label of this room, or its last word."""
        return key_of(words) in self._own_keys

    def is_noun(self, words: Sequence[str]) -> bool:
        key = key_of(words)
        return key in self._own_keys or key in KIND_OF_KEY

    def noun_end(self, words: Sequence[str], start: int) -> int:
        """The end of the longest noun that begins at ``start``; or ``start``, if none does."""
        ends = range(min(start + self._longest, len(words)), start, -1)
        return next((end for end in ends if self.is_noun(words[start:end])), start)

    def _mended(self, word: str) -> str:
        """``word``, or the one that it is a typo for. The room's own come first."""
        if len(word) < 3 or not word.isalpha() or self.is_noun([word]) or word in self._own_words:
            return word
        if self._meanings is None or word in _KNOWN_WORDS or word in lexicon.KNOWN_WORDS:
            return word
        is_english = self._meanings.is_word(word) or self._meanings.is_word(singular(word))
        choices = self._own_words + ([] if is_english else _MENDABLE)
        for typed in dict.fromkeys((word, singular(word))):
            edits = 2 if len(typed) > 7 else 1
            for meant, _, _ in process.extract(
                typed, choices, scorer=OSA.distance, score_cutoff=edits
            ):
                if _is_likely_typo(typed, meant, is_english):
                    return meant + "s" * (typed != word)
        return word

    def _fits(self, noun: str) -> np.ndarray:
        """(labels,) from 0 to 1: how readily ``noun`` is said of each label."""
        said = name_of(noun)
        if self._meanings is None:
            return np.array([self._fit(said, name, 0.0) for name in self._names])
        cosines = self._vectors @ self._meanings.meanings([" ".join(said.words)])[0]
        fits = [self._fit(said, *pair) for pair in zip(self._names, cosines, strict=True)]
        return np.maximum(fits, _UNRELATED * np.exp(3 * cosines.clip(0, 1)))

    def _fit(self, said: Name, label: Name, cosine: float) -> float:
        if said.mark and label.mark and said.mark != label.mark:
            return _ALIKE
        if key_of(said.words) == key_of(label.words):
            return SAME if said.mark == label.mark else SAME_WORD
        if said.words and label.words[-len(said.words) :] == said.words:
            return SAME_WORD
        is_wider = bool(label.words) and said.words[-len(label.words) :] == label.words
        if is_wider and key_of(said.words) not in KIND_OF_KEY:
            return NARROWER if said.kind == label.kind else WIDER  # "old chairs" for a chair
        if said.kind and label.kind:
            return kinship(said.kind, label.kind)
        if is_wider:
            return WIDER
        stems, label_stems = ({word[:_STEM] for word in name.words} for name in (said, label))
        if stems & label_stems:
            # "The charger" is a charging dock, but "the toilet" is no toilet flush button.
            return WIDER if not said.kind and stems <= label_stems else _ALIKE
        return WIDER if cosine >= _SYNONYM_COSINE else 0.0


def _is_likely_typo(typed: str, meant: str, is_english: bool) -> bool:
    """A real word is mended only for swapped letters or a lost one: "cable" is no "table"."""
    is_swap = sorted(typed) == sorted(meant)
    if is_english:
        return len(typed) > 3 and (is_swap or (len(meant) == len(typed) + 1 and typed not in meant))
    is_rhyme = typed[0] != meant[0] and typed[1:] == meant[1:] and len(typed) < 6  # mower, tower
    return is_swap or (max(len(typed), len(meant)) > 3 and not is_rhyme)
