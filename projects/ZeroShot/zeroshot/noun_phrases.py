"""Gather tokens into noun phrases, such as "the two small office chairs"."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from mmlang3d.language.kinds import SURFACES, singular

from .naming import PARTS, WIDER, RoomNames, is_part_of, name_of
from .request import Constraint, Phrase
from .tokens import Token

_OPENERS = ("determiner", "all", "one of", "group", "number", "ordinal", "adjective", "named")
_HEADS = ("noun", "word", "generic")
_DESCRIBING = ("adjective", "word", "verb")
_NOT_TOOLS = ("together", "either", "later", "ever", "however", "rather", "after")
_OF_A_MODIFIER = ("mounted", "installed", "hung", "shaped", "sized", "colored", "like", "topped")


@dataclass(eq=False)
class NounPhrase:
    """A ``phrase`` with how it was introduced. It has no noun in "the red one" or a bare "red".

    Attributes:
        determiner: "the", "this", "which", "a", "any", "other", "its" or "".
        generic: "one", "something" or "everything", where that stands in the noun's place.
        is_known: its noun is a known kind, or fits a label of the room.
        is_named: it is said to be the target, as in "the correct lamp".
        is_narrowed: one of it is meant, as in "the lamps. it is the larger".
        modifier: another object in its name, as in "the window chair".
        role: what it is in its clause, once ``links`` has read that: "subject", "asked" (of a
            command), "predicate", "listed", "anchor", "had", "part", "denied", "looking at" or
            "looking from". A pronoun is "it" or, after a relation, "pronoun".
        sentence: how many full stops come before it.
        same_as: the subject that it is the predicate of.
        listed_with: the first of its list, as in "the bed and the desk".
    """

    phrase: Phrase = field(default_factory=Phrase)
    determiner: str = ""
    generic: str = ""
    is_known: bool = False
    means_all: bool = False
    means_one: bool = False
    is_named: bool = False
    is_narrowed: bool = False
    modifier: NounPhrase | None = None
    role: str = ""
    sentence: int = 0
    same_as: NounPhrase | None = None
    listed_with: NounPhrase | None = None
    tag = "phrase"
    text = ""

    @property
    def root(self) -> NounPhrase:
        """The phrase that stands for it and for all that are the ``same_as`` it."""
        return self if self.same_as is None else self.same_as.root

    @property
    def surface(self) -> str:
        """ "Wall", "floor" or "ceiling", if it is one."""
        kind = name_of(self.phrase.name).kind
        return kind if kind in SURFACES else ""

    @property
    def is_object(self) -> bool:
        """Not a loose word, such as the "robot" of "robot the bed please"."""
        return bool(self.is_known or self.determiner or self.generic or self.role == "it")

    @property
    def is_question(self) -> bool:
        return self.determiner == "which" or self.generic == "everything"


def with_noun_phrases(tokens: list[Token], names: RoomNames) -> Iterator[Token | NounPhrase]:
    place = 0
    while place < len(tokens):
        if tokens[place].tag in (*_OPENERS, *_HEADS) or _ranks_a_noun(tokens, place):
            found, place = _read_phrase(tokens, place, names)
            yield found
        else:
            yield tokens[place]
            place += 1


def _tag_at(tokens: list[Token], place: int) -> str:
    return tokens[place].tag if place < len(tokens) else "stop"


def _ranks_a_noun(tokens: list[Token], place: int) -> bool:
    """ "Closest chair to the door", but not "chair nearest door"."""
    opens = place == 0 or tokens[place - 1].tag in ("command", "stop", *_OPENERS)
    leads_on = _leads_to_head(tokens, place + 1) or _tag_at(tokens, place + 1) == "of"
    return tokens[place].tag == "ranking" and opens and leads_on


def _leads_to_head(tokens: list[Token], place: int) -> bool:
    """Whether only words that describe a noun stand between here and one."""
    for token in tokens[place : place + 8]:
        if token.tag in ("noun", "generic"):
            return True
        if token.tag not in (*_DESCRIBING, "filler", "comma", "and", "group", "number"):
            return False
    return False


def _leads_to_noun(tokens: list[Token], place: int) -> bool:
    tags = (token.tag for token in tokens[place : place + 4] if token.tag not in _DESCRIBING)
    return next(tags, "") == "noun"


def _read_phrase(tokens: list[Token], place: int, names: RoomNames) -> tuple[NounPhrase, int]:
    found, first, is_negated = NounPhrase(), place, False
    heads: list[Token] = []
    while place < len(tokens):
        token, has_head = tokens[place], any(head.tag != "word" for head in heads)
        if token.tag in _HEADS and (not has_head or _extends_noun(tokens, place)):
            heads.append(token)
        elif token.tag == "number" and heads and not _leads_to_noun(tokens, place + 1):
            heads.append(token._replace(text=token.value))  # "pallet 7"
        elif has_head and _counts_parts(heads, tokens, place):
            heads.clear()  # "a two drawer brown nightstand"
            continue
        elif heads and heads[-1].text == "one" and token.tag == "adjective" and place == first + 1:
            heads.clear()  # "one black bag"
            continue
        elif has_head and token.value == "something":
            pass  # "a basket object"
        elif heads and token.text in _OF_A_MODIFIER and _leads_to_noun(tokens, place + 1):
            heads.clear()  # "a floor mounted dryer"
        elif has_head or (heads and not _leads_to_head(tokens, place)):
            break
        elif token.tag in _OPENERS or (token.tag == "ranking" and _ranks_a_noun(tokens, place)):
            _note_opener(found, token, is_negated)
            is_negated = False
        elif token.tag == "of" and not heads:
            found.means_one = not found.phrase.count  # "the larger of the two tables"
        elif token.tag == "not" and not heads and _leads_to_head(tokens, place + 1):
            is_negated = True
        elif token.tag == "place" and found.determiner and _leads_to_head(tokens, place + 1):
            found.phrase.constraints.append(Constraint(token.value))  # "the corner desk"
        elif token.tag == "verb" and _is_unknown_noun(tokens, place, found):
            heads.append(token._replace(tag="word"))  # "the awning"
        elif token.tag not in ("verb", "filler", "comma", "and") or not (
            (found.determiner or not heads) and _leads_to_head(tokens, place)
        ):
            break
        place += 1
    _note_heads(found, heads, names)
    return found, max(place, first + 1)


def _counts_parts(heads: list[Token], tokens: list[Token], place: int) -> bool:
    is_described = tokens[place].tag == "adjective" and _tag_at(tokens, place + 1) == "noun"
    return is_described and heads[-1].text in PARTS


def _is_unknown_noun(tokens: list[Token], place: int, found: NounPhrase) -> bool:
    is_last = _tag_at(tokens, place + 1) not in (*_HEADS, "adjective", "verb", "comma", "and")
    return tokens[place - 1].tag == "determiner" and tokens[place].value != "known" and is_last


def _extends_noun(tokens: list[Token], place: int) -> bool:
    """ "The box cutter" goes on, and "the door leads outside" does not."""
    token, after = tokens[place], _tag_at(tokens, place + 1)
    if tokens[place - 1].tag == "generic":
        return tokens[place - 1].value == "one" and token.tag == "noun"
    if token.tag == "word":
        is_tool = token.text.endswith(("er", "or")) and token.text not in _NOT_TOOLS
        return after == "noun" or ((is_tool or len(token.text) == 1) and after != "word")
    return token.tag == "noun"


def _note_opener(found: NounPhrase, token: Token, is_negated: bool) -> None:
    if token.tag == "determiner":
        is_kept = found.determiner in ("other", "which")  # "which of the chairs"
        found.determiner = found.determiner if is_kept else token.value
    elif token.tag == "named":
        found.is_named = True
    elif token.tag == "all":
        found.means_all = True
    elif token.tag in ("one of", "group"):
        found.means_one = True
    elif token.tag == "number":
        found.phrase.count = int(token.value)
    elif token.tag == "ordinal":
        found.phrase.constraints.append(Constraint("ordinal", rank=int(token.value)))
    else:
        found.phrase.constraints.append(Constraint(token.value, negated=is_negated))


def _note_heads(found: NounPhrase, heads: list[Token], names: RoomNames) -> None:
    phrase = found.phrase
    nouns = [place for place, token in enumerate(heads) if token.tag == "noun"]
    if nouns:
        # A label of the room outweighs a noun that only follows it: "the laptop computer".
        own = [place for place in nouns if names.is_label(heads[place].value.split())]
        last = nouns[-1]
        pair = [token.value for token in heads[last - 1 : last + 1]]
        is_whole = last - 1 in nouns and (pair[1] == "machine" or is_part_of(pair[1], pair[0]))
        if is_whole and not names.is_label(pair):
            return _note_heads(found, heads[:last], names)  # "the oven door", "a dryer machine"
        start = last - 1 if last - 1 in nouns and own[-1:] != [last] else last
        words = [t.value if t.tag == "noun" else t.text for t in heads[start:]]
        phrase.nouns, found.is_known = [" ".join(words)], True
        spoken = heads[last].value.split()[-1]
        if last - 1 in nouns:
            found.modifier = NounPhrase(Phrase([heads[last - 1].value]), is_known=True)
    elif heads and heads[-1].tag == "generic":
        found.generic, spoken = heads[-1].value, heads[-1].text
        found.means_all |= spoken == "everything"
    elif heads:
        phrase.nouns, spoken = [" ".join(token.text for token in heads[-3:])], heads[-1].text
        found.is_known = names.fits(phrase.name).max(initial=0) >= WIDER
    else:
        return
    is_many = found.generic == "everything" or found.means_all or spoken == "furniture"
    is_plural = is_many or singular(spoken) != spoken
    phrase.is_plural = is_plural and not (
        found.means_one and not found.means_all and spoken != "things"
    )
    phrase.count *= phrase.is_plural
