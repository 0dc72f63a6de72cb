"""Which of a room's objects a noun can mean, and how confidently. Shapes: M objects, L labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from mmlang3d.language.kinds import SURFACES
from mmlang3d.structures.room import CONFIDENT_SCORE

from . import naming
from .naming import RoomNames, WordMeanings
from .request import Phrase
from .sizes import Sizes

_TEMPER = 0.75  # a detector that learned on generated rooms is overconfident in real ones
_MIN_ANCHOR = 0.02  # how present a detection must be to serve as an anchor
_SIZE_TRUST = 0.4  # the power to which the fit of its size counts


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
        labels = sorted({label for probs in label_probs for label in probs})
        self.names, self.scores = RoomNames(labels, meanings), scores.clip(1e-3, 1)
        columns = {label: column for column, label in enumerate(labels)}
        probs = np.zeros((len(scores), len(labels)))
        for row, own in zip(probs, label_probs, strict=True):
            row[[columns[label] for label in own]] = list(own.values())
        self._labels = probs.argmax(1)
        tempered = probs**_TEMPER
        self._probs = tempered / tempered.sum(1, keepdims=True).clip(1e-9)
        # A user's own labels are taken at their word, and a detector's as guesses.
        is_given = (self._probs.max(1) == 1) & (scores == 1)
        self.is_certain, self._is_given = bool(is_given.all()), self._probs[is_given].any(0)
        self._sizes, self._size_trust = sizes, np.where(is_given, 0, _SIZE_TRUST)
        self._is_surface = np.isin([naming.name_of(label).kind for label in labels], SURFACES)
        self._of_nouns = lru_cache(maxsize=256)(self._presence)

    def of(self, phrase: Phrase) -> np.ndarray:
        """(M,) how likely each is an object, and of the phrase's kind."""
        return self._of_nouns(tuple(phrase.nouns))

    def _presence(self, nouns: Sequence[str]) -> np.ndarray:
        named = (self._probs @ self._fits(nouns)).clip(1e-4)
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

    def listed(self, phrase: Phrase) -> np.ndarray:
        """(M,) those that the room's list shows under the noun, a synonym or a narrower name."""
        is_called = self._fits(phrase.nouns) >= naming.NARROWER
        if phrase.nouns:  # "armchairs" are not all chairs, but "chargers" may be charging docks
            is_called &= np.any([self._is_named(noun) for noun in phrase.nouns], axis=0)
        return is_called[self._labels] & (self.scores >= CONFIDENT_SCORE)

    def _is_named(self, noun: str) -> np.ndarray:
        least = naming.NARROWER if naming.name_of(noun).kind else naming.WIDER
        return self.names.fits(noun) >= least
