"""Find the classes that a sentence names."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from inflection import pluralize

from mmlang3d.structures.classes import plain_label

# Everyday words for ScanNet's labels. A word that is itself a label keeps its own meaning.
_SYNONYMS = {
    "backpack": ("rucksack", "back pack"),
    "bathtub": ("tub", "bath tub"),
    "bookshelf": ("bookcase", "book shelf", "book case"),
    "couch": ("sofa", "loveseat"),
    "monitor": ("computer screen", "computer monitor"),
    "nightstand": ("night stand", "bedside table"),
    "picture": ("painting", "photo"),
    "refrigerator": ("fridge",),
    "trash can": ("trashcan", "garbage can", "garbage bin", "wastebasket", "waste basket"),
    "tv": ("television",),
    "whiteboard": ("white board",),
}


@dataclass(frozen=True)
class Mention:
    """``phrase`` is the sentence's own wording of the class ``label``."""

    label: str
    phrase: str


def words_of(text: str) -> tuple[str, ...]:
    """Lower-case words, without punctuation."""
    return tuple(re.findall(r"[^\W_]+", text.lower()))


class MentionFinder:
    """Matches labels, their plurals and their synonyms, longest phrase first."""

    def __init__(self, labels: Iterable[str]) -> None:
        known = sorted({plain_label(label) for label in labels})
        names = [(label, label) for label in known]
        names += [(name, label) for label in known for name in _SYNONYMS.get(label, ())]
        names += [(pluralize(name), label) for name, label in names]
        # Reversed, so that a label outranks a synonym, and both outrank a plural.
        self._labels = {words_of(name): label for name, label in reversed(names)}
        self._longest = max(map(len, self._labels), default=0)

    def find(self, sentence: str) -> list[Mention]:
        """Mentions that do not overlap, in the order of the text."""
        words = words_of(sentence)
        free, found = [True] * len(words), {}
        for length in range(min(self._longest, len(words)), 0, -1):
            for start in range(len(words) - length + 1):
                span = slice(start, start + length)
                if words[span] in self._labels and all(free[span]):
                    found[start] = Mention(self._labels[words[span]], " ".join(words[span]))
                    free[span] = [False] * length
        return [found[start] for start in sorted(found)]

    def target_and_anchors(
        self, sentence: str, target_label: str, max_anchors: int = 7
    ) -> tuple[Mention, list[Mention]]:
        """The target's mention, and the first mention of each class named elsewhere.

        Failing its own name, the target is the first mention with the same last word, as "chair"
        is for "office chair". Failing that too, its phrase is the label itself.
        """
        label, mentions = plain_label(target_label), self.find(sentence)
        named = [m for m in mentions if m.label == label]
        named += [m for m in mentions if head_word(m.label) == head_word(label)]
        anchors: dict[str, Mention] = {}
        for mention in mentions:
            # "The chair ... this chair" names one object twice far more often than two chairs.
            if not named or mention.label != named[0].label:
                anchors.setdefault(mention.label, mention)
        target = Mention(label, named[0].phrase if named else label)
        return target, list(anchors.values())[:max_anchors]


def head_word(label: str) -> str:
    """A label's last word without a final "s": "cabinet" for "kitchen cabinets"."""
    return label.rpartition(" ")[2].removesuffix("s")
