"""From a sentence to its ``Request``: tokens, noun phrases, links, and then constraints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .links import Link, read_links
from .naming import RoomNames
from .noun_phrases import NounPhrase, with_noun_phrases
from .request import Constraint, Phrase, Request, inverse_of
from .targets import choose_target, is_alike, same_object
from .tokens import tokens_of

_AWAY_FROM = ("far", "farthest", "beyond")
_NOT_AT = ("facing", "opposite", "between", "above")  # said of a wall or the floor
_BYSTANDERS = ("subject", "asked", "listed")
_FROM_A_START = {"ordinal": "closest", "closest": "closest", "farthest": "farthest"}


def parse(sentence: str, names: RoomNames) -> Request:
    items = with_noun_phrases(tokens_of(sentence, names), names)
    phrases, links = read_links([item for item in items if item.tag != "filler"])
    chosen = choose_target(phrases, links)
    request = _Assembler(chosen or NounPhrase(), phrases, links).request()
    target = request.target
    if not (target.nouns or target.constraints or (chosen and chosen.generic)):
        target.nouns = [sentence.strip()]  # it names nothing, and so nothing is found
    return request


class _Assembler:
    """Turns each link into a constraint of the target, or of one of its anchors."""

    def __init__(
        self, chosen: NounPhrase, phrases: Sequence[NounPhrase], links: Sequence[Link]
    ) -> None:
        self.chosen, self.phrases, self.links = chosen, phrases, links
        self.same = same_object(chosen, phrases, links)
        self.target = Phrase(chosen.phrase.nouns)
        self.listed = [found for found in phrases if found.listed_with is chosen]
        self.listed = [found for found in self.listed if found.is_known or not found.sentence]

    def request(self) -> Request:
        for link in self.links:
            self._add(link)
        self._add_bystanders()
        own = [found for found in self.phrases if self._is_target(found) and found.role != "part"]
        self._count(own)
        request = Request(
            self.target,
            any(found.means_all or found.generic == "everything" for found in own),
            self._looked("at"),
            self._looked("from"),
        )
        for phrase in [self.target, *(found.phrase for found in self.phrases)]:
            _count_ordinals(phrase, request.looking_from)
        request.also = [replace(request, target=found.phrase, also=[]) for found in self.listed]
        return request

    def _is_target(self, found: NounPhrase) -> bool:
        return found.root in self.same or found.root.role in ("it", "implied", "pronoun")

    def _phrase_of(self, found: NounPhrase) -> Phrase:
        if self._is_target(found):
            return self.target
        if not found.phrase.nouns and (found.generic == "one" or found.determiner == "other"):
            found.phrase.nouns = self.target.nouns
        return found.root.phrase

    def _add(self, link: Link) -> None:
        owner, others = self._phrase_of(link.owner), [o for o in link.others if o.role != "part"]
        if link.others and not others:
            return
        if owner is self.target:
            others = [self._earlier(o) if o.role == "pronoun" else o for o in others]
        if surface := next((other for other in others if other.surface), None):
            self._add_surface(link, owner, surface)
            others = [other for other in others if not other.surface]
            if not others:
                return
            link = replace(link, relation="next")  # "between the wall and the bed"
        if any(map(self._is_target, others)):
            if owner is not self.target and link.may_be_of is None:
                self._add_inverse(link, link.relation)
        elif owner is not self.target and link.relation in ("leftmost", "rightmost"):
            self._add_side(link, owner)
        else:
            owner.constraints.append(self._constraint(link, others))

    def _constraint(self, link: Link, others: list[NounPhrase]) -> Constraint:
        relation, anchors = link.relation, [self._phrase_of(other) for other in others]
        is_group = len(others) == 1 and others[0].phrase.is_plural
        is_of_target = self._is_target(link.owner)
        if is_of_target and is_group and is_alike(others[0], self.chosen):
            # "The left of the three chairs", "in the middle of three chairs"
            ranks = {"left": "leftmost", "right": "rightmost"}
            ranks |= {"amid": "middle"} if others[0].phrase.count else {}
            if relation in ranks:
                relation, anchors = ranks[relation], []
        follows = link.may_be_of
        may_be_of = self._phrase_of(follows) if follows and not follows.surface else None
        said = Constraint(relation, anchors, link.negated, link.rank, link.limit, may_be_of)
        return replace(said, of_group=is_of_target and link.owner.root.phrase.is_plural)

    def _earlier(self, pronoun: NounPhrase) -> NounPhrase:
        """ "Find the door, then the chair next to it"."""
        before = self.phrases[: self.phrases.index(self.chosen)] if self.chosen.role else []
        things = [p for p in before if p.is_known and not self._is_target(p) and p.role != "part"]
        subjects = [p for p in things if p.role in _BYSTANDERS]
        return (subjects[-1:] or things or [pronoun])[0]

    def _add_surface(self, link: Link, owner: Phrase, found: NounPhrase) -> None:
        if link.relation in _NOT_AT or link.relation in ("with", "mentioned", "same"):
            return
        hangs = found.surface == "wall" and link.relation in ("on", "in")
        said = self._constraint(link, [])
        said.relation = "hung" if hangs else found.surface
        said.negated ^= link.relation in _AWAY_FROM
        owner.constraints.append(said)

    def _add_inverse(self, link: Link, relation: str) -> None:
        """ "A lamp is on it" says that it carries a lamp, as does "a lamp and a cup are on it"."""
        last = link.owner.root
        first = last.listed_with
        for found in [p for p in self.phrases if p is last or first in (p, p.listed_with or 0)]:
            is_thing = (found.is_known or found.generic) and found.role != "part"
            if is_thing and not found.surface and not self._is_target(found):
                said = Constraint(inverse_of(relation), [self._phrase_of(found)], link.negated)
                self.target.constraints.append(replace(said, limit=link.limit))

    def _add_side(self, link: Link, owner: Phrase) -> None:
        """ "There is a door on the left" is left of the target."""
        found = link.owner.root
        is_new = found.role == "subject" and found.determiner not in ("the", "this")
        if is_new and self.chosen in self.phrases[: self.phrases.index(found)]:
            self._add_inverse(link, link.relation.removesuffix("most"))
        else:
            owner.constraints.append(self._constraint(link, []))

    def _add_bystanders(self) -> None:
        """What the sentence names, and does not tie to the target, is likely near it."""
        tied = [anchor.nouns for item in self.target.constraints for anchor in item.anchors]
        for found in self.phrases:
            is_apart = found.role in _BYSTANDERS and not self._is_target(found)
            is_apart &= found not in self.listed and found.phrase.nouns not in tied
            if is_apart and found.is_known and not found.surface:
                self.target.constraints.append(Constraint("mentioned", [found.phrase]))

    def _count(self, own: list[NounPhrase]) -> None:
        """ "There are two beds. Pick the one ..." means one."""
        target, said = self.target, self.chosen.phrase
        target.is_plural = said.is_plural or self.chosen.root.means_all
        target.count = said.count
        if self.chosen.generic and any(item.is_ranking for item in target.constraints):
            target.is_plural = bool(said.count)  # "what is closest to the door?"
        for found in own:
            is_one = not found.phrase.is_plural and found.role != "predicate"
            is_thing = found.generic == "one" or found.determiner or found.phrase.nouns
            is_stand_in = found.role == "it" and self.chosen.role != "subject"
            is_single = found is not self.chosen and is_one and (is_thing or is_stand_in)
            if found.is_narrowed or is_single:
                target.is_plural, target.count = False, 0

    def _looked(self, how: str) -> Phrase | None:
        found = next((p for p in reversed(self.phrases) if p.role == f"looking {how}"), None)
        if found is None or not found.surface:
            return found.phrase if found else None
        # "Facing the wall with the clock"
        return next((a for item in found.phrase.constraints for a in item.anchors), None)


def _count_ordinals(phrase: Phrase, start: Phrase | None) -> None:
    """Joins "second" to what it counts: "from the left", "largest"; or to where one stands."""
    for place, item in enumerate(phrase.constraints):
        counted = next((later for later in phrase.constraints[place:] if later.is_ranking), None)
        if item.relation == "ordinal" and counted:
            counted.rank = item.rank
        elif start and start is not phrase and item.relation in _FROM_A_START and not item.anchors:
            item.relation, item.anchors = _FROM_A_START[item.relation], [start]
    phrase.constraints = [item for item in phrase.constraints if item.relation != "ordinal"]
