"""Cut a sentence into nouns, relations and the words between them."""

from __future__ import annotations

from typing import NamedTuple

from mmlang3d.language.kinds import SURFACES

from . import grammar
from .naming import RoomNames

_LEADS_TO_NOUN = ("determiner", "adjective", "all", "number", "ordinal", "group", "one of")
_ALSO_ENGLISH = ("stand", "can", "light", "set", "print", "display", "step", "switch", "exit")
_VERB_ENDINGS = ("ed", "ing", "ly")


class Token(NamedTuple):
    tag: str  # one of the grammar's; or "noun", or "word" for any other
    value: str
    text: str

    @property
    def limit(self) -> float:
        """The metres of "within 2 m of"; 0 for any other token."""
        return grammar.metres_in(self.text) if self.value in ("within", "beyond") else 0.0


def tokens_of(sentence: str, names: RoomNames) -> list[Token]:
    """The longest reading wins, so a label such as "left luggage" stays whole."""
    words = [names.mended(word) for word in grammar.split_sentence(sentence)]
    text, place, start = " ".join(words), 0, 0
    tokens: list[Token] = []
    while place < len(words):
        tag, value, length = grammar.pattern_at(text, start)
        if cut := next(
            (n for n in range(1, length) if _opens_label(words, place, n, length, names)), 0
        ):
            tag, value, length = grammar.pattern_at(" ".join(words[place : place + cut]), 0)
        if tag == "place" and "the" in words[place + 1 : place + 2] and length > 2:
            after = words[place + length : place + length + names.longest]
            if _opens_thing(after, names):  # "on | the left table"
                tag, value, length = grammar.pattern_at(words[place], 0)
        ahead = words[place : place + names.longest]
        noun = next((n for n in range(len(ahead), 0, -1) if names.is_noun(ahead[:n])), 0)
        if noun > 1 and tag in ("determiner", "be", "to") and not names.is_label(ahead[:noun]):
            noun = 0  # "a c" is no air conditioner
        is_doubtful = noun == 1 and (length == 1 or ahead[0] in _ALSO_ENGLISH)
        if is_doubtful and not _reads_as_noun(tag, ahead, tokens, names):
            tag, length = tag or "verb", length or 1
        elif noun and noun >= length:
            tag, value, length = "noun", " ".join(ahead[:noun]), noun
        elif not length:
            is_verb = len(ahead[0]) > 4 and ahead[0].endswith(_VERB_ENDINGS)
            tag, value, length = "verb" if is_verb else "word", ahead[0], 1
        tokens.append(Token(tag, value, " ".join(words[place : place + length])))
        place, start = place + length, start + len(tokens[-1].text) + 1
    return tokens


def _opens_label(words: list[str], place: int, skipped: int, length: int, names: RoomNames) -> bool:
    """Whether a label begins inside a pattern and runs past it: "from the | left luggage"."""
    ends = range(place + length + 1, min(place + skipped + names.longest, len(words)) + 1)
    return any(
        names.is_label(words[place + skipped : end]) for end in ends if words[end - 1].isalnum()
    )


def _opens_thing(words: list[str], names: RoomNames) -> bool:
    is_noun = any(names.is_noun(words[:end]) for end in range(1, len(words) + 1))
    return is_noun and words[0].isalpha() and words[0] not in (*SURFACES, *_ALSO_ENGLISH, "a")


def _reads_as_noun(tag: str, ahead: list[str], before: list[Token], names: RoomNames) -> bool:
    """For a word that is a noun and something else: "the stand", but "it stands by the bed"."""
    if tag == "generic" or names.is_noun(ahead[1:2]):
        return False
    if tag == "filler" and ahead[0] == "light":
        return False  # "light blue"
    if not before:
        return len(ahead) == 1 or (not tag and ahead[1] not in ("the", "a", "all", "me"))
    if tag == "adjective":
        return len(ahead) == 1 and before[-1].tag == "determiner"
    if before[-1].tag == "noun":
        return tag != "verb" and not ahead[0].endswith("s")
    return before[-1].tag in (*_LEADS_TO_NOUN, "word") or not tag or len(ahead) == 1
