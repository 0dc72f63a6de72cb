"""Words and their ids."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

PAD, UNKNOWN, START, END = range(4)
SPECIAL_WORDS = ("pad_", "unk", "sos", "eos")

Sentence = Sequence[str]


def clean(sentence: Sentence) -> list[str]:
    """Without white space, which some of ScanRefer's tokens consist of."""
    return " ".join(sentence).split()


class Vocabulary:
    """The four special words, then ``words``."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.words = tuple(dict.fromkeys([*SPECIAL_WORDS, *clean(list(words))]))
        # A sentence that spells out a special word must not end or pad itself.
        self._ids = {word: i for i, word in enumerate(self.words) if word not in SPECIAL_WORDS}

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sentence], max_words: int) -> Vocabulary:
        """By falling frequency, ties alphabetical, over the first ``max_words`` of each."""
        counts = Counter(word for sentence in sentences for word in clean(sentence)[:max_words])
        return cls(sorted(counts, key=lambda word: (-counts[word], word)))

    def __len__(self) -> int:
        return len(self.words)

    @property
    def is_empty(self) -> bool:
        return not self._ids

    def encode(self, sentence: Sentence, max_length: int) -> list[int]:
        """At most ``max_length`` ids, of which the last is always ``END``."""
        return [*(self._ids.get(word, UNKNOWN) for word in clean(sentence)[: max_length - 1]), END]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.words[index] for index in ids if index not in (PAD, END)]
