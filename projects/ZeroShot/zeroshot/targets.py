"""Which of a sentence's noun phrases it asks for, and which others mean the same object."""

from __future__ import annotations

from collections.abc import Sequence

from .links import Link
from .naming import INTERCHANGEABLE, kinship, name_of
from .noun_phrases import NounPhrase

# How strongly each role claims to be the target. Of equal claims, the first wins.
_CLAIMS = {"asked": 4.0, "subject": 3.0, "predicate": 3.0, "listed": 1.0, "had": 0.2, "anchor": 0.0}
_CLAIMS |= {"looking at": -0.2, "looking from": -3.0, "denied": -4.0, "it": 3.0}
_BARE_PRONOUN, _BARE_ONE = 2.5, 1.5
_SPEAK_OF_IT = ("subject", "asked", "predicate")
_DEFINITE = ("the", "this")


def choose_target(phrases: Sequence[NounPhrase], links: Sequence[Link]) -> NounPhrase | None:
    """It may be a word such as "it" or "something", which has no noun."""
    able = [found for found in phrases if found.role in _CLAIMS]
    denied = {
        found.sentence: place for place, found in enumerate(phrases) if found.role == "denied"
    }
    # In "not the chair by the door", the door only says which chair.
    able = [
        found
        for found in able
        if found.role != "anchor" or phrases.index(found) < denied.get(found.sentence, len(phrases))
    ]
    chosen = max(able, key=lambda found: _claim(found, phrases, links), default=None)
    if chosen is not None and _is_stand_in(chosen):
        earlier = [p for p in phrases[: phrases.index(chosen)] if p.is_known and not p.surface]
        groups = [p for p in earlier if p.phrase.is_plural or p.means_one]
        seen = [p for p in earlier if p.role == "looking at"]
        denied_ones = [p for p in earlier if p.role == "denied"]
        others = [p for p in phrases if p.determiner == "other" and p.is_known]
        if lender := next(reversed(denied_ones or groups or seen or others), None):
            chosen.phrase.nouns, chosen.is_known = lender.phrase.nouns, True
    return chosen


def _is_stand_in(found: NounPhrase) -> bool:
    """ "It", "the one" or "the larger", which may take their noun from an earlier phrase."""
    is_picked = found.generic == "something" and found.determiner == "the"
    return not found.phrase.nouns and (found.generic in ("", "one") or is_picked)


def _claim(found: NounPhrase, phrases: Sequence[NounPhrase], links: Sequence[Link]) -> float:
    place = phrases.index(found)
    if not found.phrase.nouns:
        if found.role not in (*_SPEAK_OF_IT, "it"):
            return -5.0
        is_loose = found.generic in ("", "one") and found.role != "it"
        claim = _BARE_ONE if is_loose else _BARE_PRONOUN
        return claim - 0.01 * place - (found.sentence > 0 and not _is_stand_in(found))
    claim = _CLAIMS[found.role] - 0.01 * place
    if found.role == "asked":
        claim += 0.02 * place  # "go to the desk and pick up the lamp"
    elif found.role == "predicate":
        claim += _of_predicate(found, phrases)
    elif found.sentence and found.role == "subject" and found.determiner not in _DEFINITE:
        claim -= 1.0  # "it is white. there is a lamp on it"
    if found.is_named and found.role in _SPEAK_OF_IT:
        claim += 3.0
    if found.determiner == "this" and _is_shown_by_another(found, links):
        claim += 3.5
    elif found.determiner == "this" and found.role == "subject" and found.sentence == 1:
        claim += 0.5
    if not found.is_known:
        claim -= 0.3 if found.determiner else 1.4
    return (
        claim
        - 2.0 * bool(found.surface)
        + _of_repeats(found, phrases)
        + 1.5 * _ends_a_way(found, phrases)
    )


def _ends_a_way(found: NounPhrase, phrases: Sequence[NounPhrase]) -> bool:
    """ "Facing the door, there is a table. On the table is a mug" leads step by step to the mug."""
    own = [other for other in phrases if other.sentence == found.sentence]
    if found.role != "subject" or not found.sentence or own[0].role != "anchor":
        return False
    sets_scene = phrases[0].role in ("anchor", "looking at", "looking from")
    steps = (p for p in phrases if p.sentence < found.sentence and p.role == "subject")
    return sets_scene and any(p.determiner == "a" and is_alike(own[0], p) for p in steps)


def _of_predicate(found: NounPhrase, phrases: Sequence[NounPhrase]) -> float:
    """ "The object is the lamp" names the target, and "the bin is a grey box" does not."""
    subject = found.root
    if subject.phrase.nouns:
        return -3.0 if subject.is_known else -0.1
    if subject.role not in (*_SPEAK_OF_IT, "it"):
        return -3.0
    if subject.is_named or (subject.generic and found.determiner == "the"):
        return 3.0
    earlier = phrases[: phrases.index(found)]
    follows_scene = not found.sentence or phrases[0].role != "subject"
    is_picked = follows_scene or any(is_alike(found, other) for other in earlier)
    return 1.0 * (found.determiner == "the" and is_picked)


def _is_shown_by_another(found: NounPhrase, links: Sequence[Link]) -> bool:
    """ "There is a radiator under this curtain"."""
    owners = (link.owner.root for link in links if found in link.others)
    return not found.sentence and any(p.is_known and p.determiner not in _DEFINITE for p in owners)


def _of_repeats(found: NounPhrase, phrases: Sequence[NounPhrase]) -> float:
    """ "Left of the sink is a bin. Above the sink is a mirror" is about the sink."""
    if found.role != "anchor" or found.determiner not in _DEFINITE or found is not phrases[0]:
        return 0.0
    later = [other for other in phrases if other.sentence == 1]
    return 3.2 * bool(later and later[0].role == "anchor" and is_alike(found, later[0]))


def same_object(
    target: NounPhrase, phrases: Sequence[NounPhrase], links: Sequence[Link]
) -> set[NounPhrase]:
    """The roots of the phrases that mean the target."""
    same = {target.root} if target.role != "denied" else set()
    for found in phrases:
        if found.role in (*_SPEAK_OF_IT, "it") and _repeats(found, target):
            same.add(found.root)
        elif found.role == "had" and found.sentence < target.sentence and is_alike(found, target):
            same.add(found.root)  # "a shelf with a radio on it. The radio is red"
    for link in links:
        # "A desk is left of the chair", but not "it is left of the chair".
        if link.owner.root not in same and link.owner.root.role != "implied":
            same |= {
                other
                for other in link.others
                if other.determiner in _DEFINITE
                and other.role == "anchor"
                and link.owner.root.role in ("subject", "listed", "had")
                and link.relation != "between"
                and is_alike(other, target)
            }
    return same


def _repeats(found: NounPhrase, target: NounPhrase) -> bool:
    if not found.phrase.nouns:
        is_earlier = found.sentence < target.sentence and found.generic == "everything"
        return found.role != "predicate" and not is_earlier and found.determiner != "a"
    is_group = found.phrase.is_plural and found.sentence <= target.sentence
    is_known_before = found.determiner in (*_DEFINITE, "") or found.sentence < target.sentence
    return is_alike(found, target) and (is_group or is_known_before)


def is_alike(found: NounPhrase, target: NounPhrase) -> bool:
    """Whether their nouns can be said of one object."""
    if not (found.phrase.nouns and target.phrase.nouns) or found.determiner == "other":
        return False
    said, meant = name_of(found.phrase.nouns[0]), name_of(target.phrase.nouns[0])
    if said.words[-1:] == meant.words[-1:]:
        return said.mark == meant.mark
    return bool(said.kind and meant.kind) and kinship(said.kind, meant.kind) > INTERCHANGEABLE
