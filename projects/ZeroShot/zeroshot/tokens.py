"""Cut a sentence into nouns, relations and the words between them.

Fixed phrases come from the lexicon. Each ``_read_...`` function reads one kind of phrase that has
too many forms to list, and gives its token if one begins at ``start``.
"""

from __future__ import annotations

from typing import NamedTuple

from .lexicon import GRAMMAR, LISTS, NUMBERS, REGIONS, USES, Words, split_sentence
from .naming import RoomNames

SIDES = ("left", "right", "leftmost", "rightmost")
_LEADS_TO_NOUN = ("determiner", "adjective", "all", "number", "ordinal", "group", "one of")
_ALSO_ENGLISH = ("stand", "can", "light", "set", "print", "display", "step", "switch", "exit")
_PASSED_OVER = ("when", "standing", "filler", "verb")  # on the way to a viewpoint
_METRES = {"cm": 0.01, "centimeter": 0.01, "centimetre": 0.01, "m": 1, "meter": 1, "metre": 1}
_METRES |= {"ft": 0.3048, "foot": 0.3048, "feet": 0.3048, "inch": 0.0254, "inche": 0.0254}
_AMOUNTS = {"a": 1, "an": 1} | {word: n for n, word in enumerate(NUMBERS)}


class Token(NamedTuple):
    tag: str  # a section of the lexicon; or "noun", "of it", or "word" for any other
    value: str
    text: str
    limit: float = 0.0  # the metres of "within 2 m of"


def tokens_of(sentence: str, names: RoomNames) -> list[Token]:
    words, start = [names.mended(word) for word in split_sentence(sentence)], 0
    tokens: list[Token] = []
    while start < len(words):
        tokens.append(_token_at(words, start, tokens[-1] if tokens else None, names))
        start += len(tokens[-1].text.split())
    apart = [token._replace(value=value) for token in tokens for value in token.value.split("+")]
    return _without_destinations(_with_viewpoints(apart))


def _token_at(words: Words, start: int, before: Token | None, names: RoomNames) -> Token:
    """The longest reading wins, so a label such as "left luggage" stays whole."""
    readers = (_read_region, _read_room, _read_length, _read_use)
    found = [_token(*reading, words, start) for reading in GRAMMAR.readings(words, start)]
    found += filter(None, (read(words, start, names) for read in readers))
    found = [token for token in found if not _cuts_noun(token, words, start, names)]
    word = words[start]
    is_verb = len(word) > 4 and word.endswith(("ed", "ing", "ly"))
    other = "number" if word.isdecimal() and len(word) < 10 else "verb" if is_verb else "word"
    best = max(found, key=lambda token: len(token.text), default=Token(other, word, word))
    noun = " ".join(words[start : names.noun_end(words, start)])
    if " " not in best.text + noun and _is_command(best, words[start + 1 : start + 3], before):
        return Token("command", "act", word)
    if len(noun) < len(best.text):
        return best
    if " " in noun:  # "a c" is no air conditioner
        is_noun = best.tag not in ("determiner", "be", "to") or names.is_label(noun.split())
    else:
        is_noun = _reads_as_noun(best, words[start + 1 : start + 2], before, names)
    if is_noun:
        return Token("noun", noun, noun)
    return best._replace(tag="verb", value="known") if best.tag == "word" else best


def _token(tag: str, value: str, end: int, words: Words, start: int) -> Token:
    return Token("adjective" if tag == "color" else tag, value, " ".join(words[start:end]))


def _cuts_noun(token: Token, words: Words, start: int, names: RoomNames) -> bool:
    """As "at the end" would in "at the end table"."""
    end = start + len(token.text.split())
    return any(names.noun_end(words, inside) > end for inside in range(start + 1, end))


def _is_command(token: Token, after: Words, before: Token | None) -> bool:
    """Whatever word opens a clause and has an article after it is a verb: "iron the shirt"."""
    opens = before is None or before.text in LISTS["before a command"].words
    may_act = token.tag in ("word", "adjective") or token.value == "known"
    has_object = LISTS["after a command"].skip(after, 0) > 0
    return opens and may_act and has_object and not token.text.endswith("s")


def _reads_as_noun(other: Token, after: Words, before: Token | None, names: RoomNames) -> bool:
    """For a word that may be something else too: "the stand", but "it stands by the bed"."""
    is_plain = other.value == other.text and other.tag in ("word", "verb")
    if is_plain and other.text not in _ALSO_ENGLISH:
        return True
    if other.tag in ("generic", "filler") or names.is_noun(after):
        return False
    if before is None or other.tag == "adjective":
        return is_plain or (not after and (before is None or before.tag == "determiner"))
    if before.tag == "noun":
        return other.tag != "verb" or (other.text == "stand" and not before.text.endswith("s"))
    return before.tag in (*_LEADS_TO_NOUN, "word") or is_plain or not after


def _word(words: Words, place: int) -> str:
    return words[place] if place < len(words) else "."


def _skip_all(name: str, words: Words, place: int) -> int:
    for _ in range(3):
        place = LISTS[name].skip(words, place)
    return place


def _room_end(words: Words, start: int, names: RoomNames) -> int:
    """The end of "the kitchen", but not in "the kitchen door". It is ``start`` if there is none."""
    first = LISTS["article"].skip(words, start)
    end = LISTS["room"].skip(words, first)
    return end if end > first and not _opens_noun(words, end, names) else start


def _opens_noun(words: Words, place: int, names: RoomNames) -> bool:
    is_english = _word(words, place).removesuffix("s") in (*_ALSO_ENGLISH, "a")
    return names.noun_end(words, place) > place and not is_english


def _read_room(words: Words, start: int, names: RoomNames) -> Token | None:
    """The room itself is no object: "in the kitchen" says nothing, and "the room has" opens."""
    first = start + (words[start] in ("in", "of", "inside", "within", "into", "around", "to"))
    end = _room_end(words, first, names)
    if end == first:
        return None
    if first == start and _word(words, end) in ("has", "have", "contains", "contain", "got"):
        return _token("there", "is", end + 1, words, start)
    return _token("filler", "room", end, words, start)


def _read_region(words: Words, start: int, names: RoomNames) -> Token | None:
    """Such as "to the far left of", "in the corner of the room", "on its right" and "top".

    The value of "in the top left corner" is three places, with a plus between them.
    """
    article = LISTS["toward"].skip(words, start)
    degree = LISTS["which"].skip(words, article)
    place = _skip_all("degree", words, degree)
    if _word(words, place) not in REGIONS:
        return None
    relation, alone, in_room, adjective = REGIONS[words[place]]
    end = _skip_all("extent", words, place + 1)
    following, is_side = _word(words, end), relation in SIDES
    is_side_wall = is_side and following == "wall"
    if following == "of" and (room := _room_end(words, end + 1, names)) > end + 1:
        tag, value, end = "place", in_room, room
    elif following == "of" and article == start and _ranks_a_group(words, place, end):
        return _token("adjective", adjective, end, words, start) if degree == start else None
    elif following == "of" or (is_side and following == "to" and _word(words, end + 1) == "the"):
        is_part = article == 0 and not is_side and relation != "amid"  # "the top of the desk"
        tag, value, end = "relation", "-" if is_part else relation, end + 1
    elif degree > start and _opens_noun(words, end, names) and not is_side_wall:
        return None  # "on the | left table"
    elif words[article] in ("its", "their") and relation in (*SIDES, "front"):
        tag, value = "of it", relation
    elif article > start or (degree > start and following in ("has", "have")):
        tag, value = "place", alone
    elif degree == start and (alone, adjective) != ("-", "-"):
        tag, value = ("place", alone) if adjective == "-" else ("adjective", adjective)
    else:
        return None
    if tag == "place" and is_side:
        regions = [word for word in words[degree:end] if word in ("top", "bottom", "corner")]
        value = "+".join([value, *(REGIONS[word][1] for word in regions)])
    return _token("filler" if value == "-" else tag, value, end, words, start)


def _ranks_a_group(words: Words, place: int, end: int) -> bool:
    """As in "the left of the two chairs"."""
    count = _word(words, LISTS["article"].skip(words, end + 1))
    is_named = not place or words[place - 1] == "the"
    return is_named and REGIONS[words[place]][3] != "-" and (count in NUMBERS or count.isdecimal())


def _read_length(words: Words, start: int, names: RoomNames) -> Token | None:
    """ "Within two feet of" is a relation. Any other length says nothing."""
    bound = max(("within", "beyond"), key=lambda name: LISTS[name].skip(words, start))
    first = LISTS[bound].skip(words, start)
    is_half = _word(words, first) == "half"
    amount, unit = _word(words, first + is_half), _word(words, first + is_half + 1)
    if unit.removesuffix("s") not in _METRES or not (amount in _AMOUNTS or amount[-1].isdecimal()):
        return None
    end = first + is_half + 2
    end += _word(words, end) in ("away", "long", "wide", "tall", "high")
    if first == start or _word(words, end) not in ("of", "from"):
        return _token("filler", "length", end, words, start)
    metres = float(_AMOUNTS.get(amount, amount)) * _METRES[unit.removesuffix("s")] / (1 + is_half)
    return _token("relation", bound, end + 1, words, start)._replace(limit=metres)


def _read_use(words: Words, start: int, names: RoomNames) -> Token | None:
    """ "Somewhere to sit" is a seat. A use that is not listed is a noun that no label fits."""
    verb = LISTS["for a use"].skip(words, start)
    if verb == start:
        return None
    for tag, noun, end in USES.readings(words, verb):
        has_object = _word(words, end) in LISTS["article"].words  # "where can I watch the TV?"
        return None if has_object else _token(tag, noun, end, words, start)
    is_unlisted = words[start] != "i" and words[verb - 1] == "to" and _word(words, verb).isalpha()
    if not is_unlisted or words[verb] in LISTS["which"].words or words[verb] in REGIONS:
        return None
    end = verb + 1 + (_word(words, verb + 1) in ("with", "on", "in") and verb + 2 >= len(words))
    return _token("noun", " ".join(words[start : verb + 1]), end, words, start)


def _with_viewpoints(tokens: list[Token]) -> list[Token]:
    """After "if you are" or "standing", a relation tells where the speaker is. So does a "facing"
    that opens the text, or a clause of one that names a side."""
    last_side = max((n for n, token in enumerate(tokens) if token.value in SIDES), default=-1)
    first_look = next((n for n, token in enumerate(tokens) if token.value == "look"), len(tokens))
    kept: list[Token] = []
    is_speaker, is_standing, opens = False, False, True
    for place, token in enumerate(tokens):
        is_standing |= token.tag == "standing" and (is_speaker or opens)
        is_speaker |= token.tag == "when" or is_standing or (opens and token.value == "facing")
        if token.tag in ("filler", "verb"):
            kept.append(token)
        if token.tag in _PASSED_OVER or (is_standing and token.tag in ("and", "place")):
            continue
        opens = token.tag in ("stop", "comma", "and", "command") and last_side >= 0
        is_facing = token.value in ("facing", "look", *(("front", "end") if is_standing else ()))
        if (is_speaker and is_facing) or (place == first_look < last_side):
            kept.append(token._replace(tag="view", value="at"))
        elif is_standing and token.value in ("at", "in", "near", "on", "next"):
            kept.append(token._replace(tag="view", value="from"))
        else:
            kept.append(token)
        is_speaker = is_standing = False
    return kept


def _without_destinations(tokens: list[Token]) -> list[Token]:
    """In "put the mug in the sink", the mug is not in the sink yet."""
    kept: list[Token] = []
    is_moving, destination = False, None
    for token in [*tokens, Token("stop", "", "")]:
        if token.tag in ("stop", "and", "command"):
            del kept[len(kept) if destination is None else destination :]
            is_moving, destination = token.value == "move", None
        elif is_moving and token.tag in ("relation", "to", "place"):
            is_goal = token.value in ("on", "in", "under", "to") or destination is None
            destination = len(kept) if is_goal else destination
        kept.append(token)
    return kept[:-1]
