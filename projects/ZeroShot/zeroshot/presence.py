"""Which of a room's objects a noun can mean, and how surely. Shapes: M objects, L labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from mmlang3d.language.kinds import SURFACES

from . import naming
from .naming import RoomNames, WordMeanings
from .request import Phrase
from .sizes import Sizes

_TEMPER = 0.6  # a detector that learned on generated rooms is too sure of its labels in real ones
# How present a detection must be to serve as an anchor, and as the answer. For the answer, a
# relation that holds of it counts as so many times its presence again.
_MIN_ANCHOR, _MIN_TARGET, _CONFIRMATION = 0.03, 0.075, 4.0
_MISSING_ANCHOR = 0.4  # what is left of that presence for each anchor that the room lacks
_LISTED_SCORE = 0.5  # from here on a user sees the object with its label, and may ask for it
_SIZE_TRUST = 0.7  # the power to which the fit of its size counts


class Presence:
    """Made once for a room.

    Args:
        label_probs: for each object, its labels with their probabilities.
        scores: (M,) how likely each is an object at all.
    """

    def __init__(
        self,
        label_probs: Sequence[Mapping[str, float]],
        scores: np.ndarray,
        sizes: Sizes,
        meanings: WordMeanings,
    ) -> None:
        labels = sorted({label for chances in label_probs for label in chances})
        self.names, self.scores = RoomNames(labels, meanings), scores.clip(1e-3, 1)
        columns = {label: column for column, label in enumerate(labels)}
        chances = np.zeros((len(scores), len(labels)))
        for row, own in zip(chances, label_probs, strict=True):
            row[[columns[label] for label in own]] = list(own.values())
        tempered = chances**_TEMPER
        self._chances = tempered / tempered.sum(1, keepdims=True).clip(1e-9)
        # A user's own labels are taken at their word, and a detector's as guesses.
        is_given = (self._chances.max(1) == 1) & (scores == 1)
        self.is_certain, self._is_given = bool(is_given.all()), self._chances[is_given].any(0)
        self._sizes, self._size_trust = sizes, np.where(is_given, 0, _SIZE_TRUST)
        self._is_surface = np.isin([naming.name_of(label).kind for label in labels], SURFACES)
        self._of_nouns = lru_cache(maxsize=256)(self._presence)

    def of(self, phrase: Phrase) -> np.ndarray:
        """(M,) how likely each is an object, and of the phrase's kind."""
        return self._of_nouns(tuple(phrase.nouns))

    def _presence(self, nouns: Sequence[str]) -> np.ndarray:
        named = (self._chances @ self._fits(nouns)).clip(1e-4)
        sized = np.max([self._sizes.fit(noun) for noun in nouns], axis=0) if nouns else 1.0
        return named * sized**self._size_trust * self.scores

    def _fits(self, nouns: Sequence[str]) -> np.ndarray:
        """(L,) how readily one of the nouns is said of each label."""
        if not nouns:
            return 1 - 0.99 * self._is_surface
        return np.max([self._label_fits(noun) for noun in nouns], axis=0)

    def _label_fits(self, noun: str) -> np.ndarray:
        fits = self.names.fits(noun)
        best = fits.max()
        is_own_word = best == naming.SAME and self._is_given[fits == best].any()
        if is_own_word or (self.is_certain and best >= naming.INTERCHANGEABLE):
            # Who labels chairs and armchairs apart means chairs by "chair".
            if best == naming.SAME and naming.name_of(noun).mark:
                return np.where(fits == best, 1, 0.1 * fits)
            is_close, is_synonym = fits >= 0.94 * best, fits >= 0.85 * best
            return np.select([is_close, is_synonym], [1, 0.55], 0.1 * fits)
        return fits

    def is_found(self, anchor: Phrase) -> bool:
        least = naming.INTERCHANGEABLE if self.is_certain else _MIN_ANCHOR
        return bool(self.of(anchor).max() >= least)

    def has_kind(self, target: Phrase, confirmed: np.ndarray, missing_anchors: int) -> bool:
        """Whether the room has anything of the target's kind.

        Args:
            confirmed: (M,) from 0 to 1, that each stands where the sentence puts it.
            missing_anchors: how many of the sentence's other things were not found.
        """
        if self.is_certain:
            return self.is_found(target)
        sureness = self.of(target) * (1 + _CONFIRMATION * confirmed)
        sureness *= _MISSING_ANCHOR**missing_anchors
        is_listed = (self.scores >= _LISTED_SCORE) | (self._chances.max(1) == 1)
        return bool((is_listed & self._is_called(target)).any() or sureness.max() >= _MIN_TARGET)

    def counted(self, phrase: Phrase) -> np.ndarray:
        """(M,) those that a plural takes in: what a user sees listed, or else the likeliest."""
        is_listed = (self.scores >= _LISTED_SCORE) & self._is_called(phrase)
        if is_listed.any() and not self.is_certain:
            return is_listed
        return self.of(phrase) >= 0.6 * self.of(phrase).max()

    def _is_called(self, phrase: Phrase) -> np.ndarray:
        return self._fits(phrase.nouns)[self._chances.argmax(1)] >= naming.NARROWER
