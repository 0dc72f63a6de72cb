"""Look phrases up in ``words/grammar.ini``, whose first lines give its notation."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path

from mmlang3d.language.word_lists import read_word_lists

Words = Sequence[str]

_TABLES = read_word_lists(Path(__file__).parent / "words/grammar.ini")
_LISTS, _USES = _TABLES.pop("lists"), _TABLES.pop("uses")
REGIONS = {word: row for words, row in _TABLES.pop("regions").items() for word in words.split()}
COLORS, NUMBERS, ORDINALS = tuple(_TABLES["color"]), _LISTS["number"], _LISTS["ordinal"]
# Each is a pattern, with what it is written out as.
_SHORT_FORMS = [
    (r"\bcan ?'?t\b|\bcannot\b", "can not"),
    (r"\b(is|are|does|do|was|has) ?n'?t\b", r"\1 not"),
    (r"\b(?:ain|won|shouldn|wouldn|mustn|couldn|didn|haven)'?t\b", "do not"),
    (r"\b(it|that|there|what|where|which|here) ?' ?s\b|\b(that|there|what|where)s\b", r"\1\2 is"),
    (r"\bits(?= (?:an?|the|in|on|to|next|near|by|not|under|above|behind|between)\b)", "it is"),
    (r"\b(to|on|at) it is(?= left| right)", r"\1 its"),
    (r"\bthe (\w+)'s (closest|nearest) ", r"next to the \1 the \2 "),
    (r" ?' ?re\b", " are"),
    (r" ?' ?(?:s|m|d|ll|ve)\b|\b(?:number|no\.|nr\.?)(?= ?\d)", ""),
    (r" [&+] ", " and "),
    (r"\bnor\b", "and not"),
    (r"\ba ?/ ?c\b", "ac"),
    (r"\bclosets?(?= to (?:the|this) (?!left|right))", "closest"),
    (r"\b(?:with|has|have|having|there is) nothing\b", "without anything"),
    (r"\b(?:the )?contents of\b", "everything on"),
    (
        r"\bwhat (?:does|is) (the [\w ]{1,40}?) (?:have on \w+|hold(?:ing)?)\b",
        r"what is on \1",
    ),
    (r"\b(\w+) count$", r"all \1"),
    (r"\b(\w+s) (\d+) and (\d+)\b", r"\1 \2 and \1 \3"),
]


def split_sentence(text: str) -> list[str]:
    """Words, numbers and the marks that end a clause, with short forms written out."""
    text = text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    for pattern, long_form in _SHORT_FORMS:
        text = re.sub(pattern, long_form, text)
    return re.findall(r"\d+(?:st|nd|rd|th)\b|\d+(?:\.\d+)?|[^\W\d_]+|[.,;:!?()]", text)


def spellings(phrase: str) -> list[tuple[str, ...]]:
    """Each run of words that a phrase stands for: "near [to/by]" stands for three."""
    slots = []
    for optional, choices in re.findall(r"\[(.*?)\]|(\S+)", phrase):
        slot = [(), *spellings(optional)] if optional else []
        for choice in filter(None, choices.split("/")):
            listed = (_LISTS | _TABLES["color"])[choice[1:]] if choice[0] == "$" else ()
            slot += [words for own in listed for words in spellings(own)] or [(choice,)]
        slots.append(slot)
    return [sum(chosen, ()) for chosen in product(*slots)]


class Table:
    """Phrases, each with a tag and a value."""

    def __init__(self, rows: Iterable[tuple[str, str, Sequence[str]]]) -> None:
        self._entries: dict[tuple[str, ...], list[tuple[str, str, set[str], bool]]] = {}
        for tag, value, phrases in rows:
            for phrase in phrases:
                own, _, after = phrase.partition(" > ")
                followers = {w[0] for w in spellings(after.removeprefix("not ")) if w}
                is_needed = bool(after) and not after.startswith("not ")
                for words in spellings(own):
                    self._entries.setdefault(words, []).append((tag, value, followers, is_needed))
        self._longest = max(map(len, self._entries))
        self.words = {word for words in self._entries for word in words}

    def readings(self, words: Words, start: int = 0) -> Iterator[tuple[str, str, int]]:
        """The tag, value and end of each phrase that begins at ``start``, the best first."""
        for end in range(min(start + self._longest, len(words)), start, -1):
            for tag, value, followers, is_needed in self._entries.get(tuple(words[start:end]), ()):
                following = words[end] if end < len(words) and words[end].isalnum() else "."
                if (following in followers) == is_needed:
                    yield tag, value, end

    def skip(self, words: Words, start: int) -> int:
        """The end of the phrase that begins at ``start``; or ``start``, if none does."""
        return next((end for _, _, end in self.readings(words, start)), start)


LISTS = {name: Table([("", "", phrases)]) for name, phrases in _LISTS.items()}
USES = Table(("noun", noun, phrases) for noun, phrases in _USES.items())
GRAMMAR = Table(
    [
        ("comma", "", [",", "(", ")"]),
        *((tag, *row) for tag, section in _TABLES.items() for row in section.items()),
        *(("ordinal", str(n), [f"{word}/{n}{word[-2:]}"]) for n, word in enumerate(ORDINALS, 1)),
        *(("number", str(n), [word]) for n, word in enumerate(NUMBERS)),
    ]
)
KNOWN_WORDS = GRAMMAR.words.union(REGIONS, *(table.words for table in LISTS.values()))
