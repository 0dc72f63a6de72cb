"""Read a sentence's noun phrases, clause by clause, into what it says of each.

Which of them is the target is not known yet; ``targets`` decides that afterwards.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from mmlang3d.language.kinds import singular

from .naming import COVERINGS, PARTS, is_part_of
from .noun_phrases import NounPhrase
from .request import inverse_of
from .tokens import SIDES, Token

Item = Token | NounPhrase

_BREAKS = ("stop", "comma", "and")
_AFTER_SUBJECT = ("be", "verb", "has", "of it")
_IN_A_PLACE = ("relation", "phrase", "pronoun", "place", "of it", "of")


@dataclass(eq=False)
class Link:
    """Something said of ``owner``. The other attributes are those of a ``Constraint``."""

    owner: NounPhrase
    relation: str
    others: list[NounPhrase] = field(default_factory=list)
    negated: bool = False
    rank: int = 1
    limit: float = 0.0
    may_be_of: NounPhrase | None = None


def read_links(items: Sequence[Item]) -> tuple[list[NounPhrase], list[Link]]:
    """The noun phrases, each with its ``role``, and the links. Both are in the text's order."""
    reader = _Reader(items)
    for place, item in enumerate(items):
        reader.place = place
        if isinstance(item, NounPhrase):
            reader.read_phrase(item)
        else:
            reader.read_token(item)
    reader.close_relation()
    return reader.phrases, reader.links


class _Reader:
    """What follows describes the ``subject`` of its clause, or the ``anchor`` just before it."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items, self.place, self.sentence = items, 0, 0
        self.phrases: list[NounPhrase] = []
        self.links: list[Link] = []
        self.it = NounPhrase(role="it")
        self._start_clause()

    def _start_clause(self) -> None:
        # "By the door is a chair" says something of its subject before it names it.
        self.subject = NounPhrase(role="implied")
        self.anchor: NounPhrase | None = None
        self.predicate: NounPhrase | None = None
        self.open: list[Token] = []  # the relations that wait for their noun
        self.latest: list[Link] = []  # what the last relation added
        self.negated = self.is_asking = False

    def _tag(self, offset: int) -> str:
        place = self.place + offset
        return self.items[place].tag if 0 <= place < len(self.items) else "stop"

    def _before(self) -> Item:
        """The last item that is no verb or denial."""
        earlier = (self.items[place] for place in range(self.place - 1, -1, -1))
        return next((i for i in earlier if i.tag not in ("verb", "not")), Token("stop", "", ""))

    @property
    def _has_subject(self) -> bool:
        return self.subject.role != "implied"

    @property
    def _is_loose(self) -> bool:
        """After "with a lamp", which may go on to say where that lamp is."""
        return bool(self.latest) and self.latest[0].relation == "with"

    def read_token(self, token: Token) -> None:
        tag = token.tag
        if tag in ("relation", "ranking", "of it", "place") and self._is_fronted():
            self.close_relation()
            self._start_clause()
        if tag == "has" and token.value == "has" and not self._has_subject and not self.sentence:
            self.close_relation()  # "the left side has a bed"
        elif token.value == "amid" and not self._has_subject and not self.sentence:
            self.open = [token._replace(tag="of")]  # "among the chairs, the red one"
        elif tag in ("relation", "ranking", "view", "has", "without"):
            self._open_relation(token)
        elif tag in ("to", "of"):
            self.open = self.open or [token]
        elif tag == "pronoun" and self.open:
            self._relate_back(NounPhrase(role="pronoun"))
        elif tag == "of it":
            self.open = [token]
            self._relate_back(self.it)
        elif tag == "place":
            self.close_relation()
            self._place(token.value)
        elif tag == "viewpoint":
            door = NounPhrase(role="looking from")
            door.phrase.nouns = [token.value]
            self.phrases.append(door)
        elif tag in ("not", "except"):
            self.negated = True
        elif tag == "act on it":  # "there is a radio on it, switch that off"
            self.subject.is_named |= self._has_subject
        elif tag == "command":
            self._command(token)
        elif tag != "verb" and not (tag == "and" and self.open and self._tag(1) == "relation"):
            self.close_relation()
            self._join(token)

    def _is_fronted(self) -> bool:
        """Whether a new clause opens with this place: "..., and on its left is a door"."""
        if self._tag(-1) not in ("and", "comma") or not self._has_subject:
            return False
        length = next(n for n in range(1, len(self.items) + 1) if self._tag(n) not in _IN_A_PLACE)
        if self._tag(length) not in ("be", "there") or self._tag(length + 1) != "phrase":
            return False
        subject = self.items[self.place + length + 1]
        return isinstance(subject, NounPhrase) and subject.is_known

    def _open_relation(self, token: Token) -> None:
        if self.open and self.open[0].tag == "view":
            return  # "facing the foot of the bed"
        if self._tag(-1) not in ("and", "relation"):
            self.close_relation()
        self.is_asking = False
        self.open = [*self.open, token] if self._tag(-1) == "and" else [token]

    def _command(self, token: Token) -> None:
        self.close_relation()
        is_under_way = self.subject.is_known or self.subject.role == "it"
        if is_under_way and token.text in ("where", "see") and self._tag(1) == "phrase":
            self.open = [token._replace(tag="has")]  # "the desk where the lamp is"
            return
        if is_under_way and self._tag(1) != "phrase" and self._tag(-1) not in _BREAKS:
            self.subject.is_named = token.text != "see"  # "the desk that you want is ..."
            return
        is_denied = token.value == "ignore" or (self.negated and token.value != "find")
        if self._has_subject:
            self._start_clause()
        self.anchor, self.is_asking, self.negated = None, True, is_denied

    def _join(self, token: Token) -> None:
        """The words that say whom the next thing is about."""
        if token.tag == "stop":
            self.sentence += 1
            self._start_clause()
        elif token.tag == "there":
            if self._has_subject or self._tag(-1) == "and":
                self._start_clause()
        elif token.tag == "pronoun":
            self._set_subject(NounPhrase(role="it"))
        elif token.tag in ("and", "comma"):
            self.anchor = None
            if token.tag == "comma" and self.subject.role.startswith("looking"):
                self._start_clause()
            elif token.value == "or" and self.links:
                self.negated |= self.links[-1].negated  # "not red or blue"
            elif token.text == "but" and self._tag(1) == "phrase":
                self.negated |= self.subject.means_all or self.subject.determiner == "any"
        elif token.tag == "be" and self._before().tag != "that":
            self.anchor = None
            if self.subject.role.startswith("looking"):
                self._start_clause()

    def _set_subject(self, found: NounPhrase) -> None:
        if not self._has_subject:
            self.subject.same_as = found
        self.subject, self.anchor, self.predicate, self.latest = found, None, None, []
        self._add(found, found.role)

    def _add(self, found: NounPhrase, role: str) -> None:
        """Takes the phrase in, with its adjectives."""
        found.role, found.sentence = "part" if found.determiner == "its" else role, self.sentence
        self.phrases.append(found)
        for said in found.phrase.constraints:
            self.links.append(Link(found, said.relation, [], said.negated, said.rank))
        found.phrase.constraints = []
        if found.modifier:
            self._add(found.modifier, "anchor")
            self.links.append(Link(found, "mentioned", [found.modifier]))

    def read_phrase(self, found: NounPhrase) -> None:
        is_thing = bool(found.generic or found.is_known or found.determiner)
        if self.open and (found.generic or found.phrase.nouns or found.determiner == "other"):
            self._governed(found, is_thing)
        elif self.open or (not is_thing and (self._has_subject or self.sentence)):
            self.open = []
            self._describe(found)  # "it is red", "it sets under", "on the far left side"
        elif self._continues_list(found):
            self._listed(found)
        elif self.negated and not self._is_described_only(found):
            self._denied(found)
        elif self._before().tag == "be" and self._has_subject:
            self._predicate(found)
        elif self._has_subject and self._before().tag in ("phrase", "that", "pronoun"):
            self._after_noun(found)
        else:
            self._new_subject(found)

    def _is_described_only(self, found: NounPhrase) -> bool:
        return not (found.phrase.nouns or found.generic) and self._has_subject

    def _new_subject(self, found: NounPhrase) -> None:
        found.role = "asked" if self.is_asking else "subject"
        self.is_asking = False
        self._set_subject(found)

    def _predicate(self, found: NounPhrase) -> None:
        if self._is_described_only(found):
            self._describe(found)
            self.subject.is_named |= found.is_named  # "the radio is the target"
            self.subject.is_narrowed |= bool(found.determiner)  # "it is the larger"
        else:
            found.same_as, self.predicate = self.anchor or self.subject, found
            self._add(found, "predicate")

    def _after_noun(self, found: NounPhrase) -> None:
        """It opens a relative clause, is the object of a verb, or starts anew with no mark."""
        if self._is_described_only(found):
            self._describe(found)
        elif self.subject.role.startswith("looking") or not self.subject.is_object:
            self._new_subject(found)
        elif self._before().tag == "that" or self._tag(1) in _AFTER_SUBJECT:
            self._relate(Token("has", "with", ""), found)  # "the desk that the lamp is on"
        elif self._tag(-1) == "verb" or found.determiner != "the":
            self._relate(Token("relation", "mentioned", ""), found)  # "it covers a window"
        else:
            self._new_subject(found)

    def _denied(self, found: NounPhrase) -> None:
        if self._tag(-1) == "verb" and self._has_subject:
            self._relate(Token("relation", "next", ""), found)  # "it does not block the door"
            return
        self.links.append(Link(self.it, "same", [found], negated=True))
        self._start_clause()
        found.role = "denied"
        self._set_subject(found)

    def _governed(self, found: NounPhrase, is_thing: bool) -> None:
        tokens, self.open = self.open, []
        if tokens[0].tag == "view":
            self._look(found, tokens[0].value)
        elif tokens[0].tag in ("to", "of"):
            self._after_to_or_of(tokens[0], found)
        elif not is_thing and tokens[0].tag != "has":
            self.negated = False
            self._add(found, "part")  # "on wheels"
            self.anchor, self.latest = found, []
        else:
            owner = self.anchor
            for token in tokens:  # "left of and below the desk"
                self.anchor = owner
                self._relate(token, found)

    def _look(self, found: NounPhrase, how: str) -> None:
        self._start_clause()
        found.role = f"looking {how}"
        self._set_subject(found)

    def _after_to_or_of(self, token: Token, found: NounPhrase) -> None:
        owner = self.anchor or self.subject
        if waiting := self._waiting_rank():
            waiting.relation = "closest" if waiting.relation == "ordinal" else waiting.relation
            waiting.others.append(found)
            self._add(found, "anchor")
            self.anchor, self.latest = found, [waiting]
        elif not self.subject.is_object and token.tag == "to" and token.value != "from":
            self._new_subject(found)  # "hurry to the door"
        elif not self._has_subject and not self.sentence:
            if token.value == "from":
                self._look(found, "from")
            else:
                self._new_subject(found)  # "of the three cups, the closest"
        elif token.tag == "of" and found.is_known and _stands_for(owner, found):
            found.same_as = owner
            owner.phrase.nouns, owner.is_known = found.phrase.nouns, True
            owner.phrase.is_plural |= owner.means_all
            self._add(found, "part")
        elif found.is_known and token.text != "than" and (found.determiner or token.tag == "to"):
            self._relate(token._replace(value="mentioned"), found)  # "hanging from the stove"
        else:
            self._add(found, "part")  # "a box of shoes"

    def _waiting_rank(self) -> Link | None:
        """The "closest" or "second" of "the closest chair to ...", "the second chair from ..."."""
        owners = (self.subject, self.predicate, self.anchor)
        for link in reversed(self.links[-8:]):
            is_rank = link.relation in ("closest", "farthest", "ordinal")
            if is_rank and link.owner in owners and not link.others:
                return link
        return None

    def _relate(self, token: Token, found: NounPhrase) -> None:
        is_had = token.tag in ("has", "without")
        self.negated ^= token.tag == "without"
        is_placed = self._tag(1) in ("relation", "of it", "be")
        is_part = singular(found.phrase.name) in PARTS and not is_placed
        is_part = is_had and (is_part or not (found.is_known or found.generic))
        if is_part and singular(found.phrase.name) in COVERINGS:
            self._describe(found)  # a chair with a blue seat is blue
        if not found.role:
            self._add(found, "part" if is_part else "had" if is_had else "anchor")
        self._attach("with" if is_had else token.value, [found], token.limit)
        self.anchor = found

    def _continues_list(self, found: NounPhrase) -> bool:
        before = self._before()
        if before.tag not in ("and", "comma") or not found.phrase.nouns:
            return False
        if self.negated:
            return before.text == "or"
        if self._open_between():
            return before.tag == "and"
        if self._tag(1) in _AFTER_SUBJECT and (self.latest or self.sentence):
            return False
        if before.tag == "comma":
            is_short = self._tag(1) in ("and", "comma") or not found.determiner
            return found.is_known and is_short and self.subject.is_known and self._tag(1) in _BREAKS
        return bool(self.latest) or self.subject.is_object

    def _open_between(self) -> Link | None:
        """The "between" that has only one of its two anchors."""
        for link in reversed(self.links[-8:]):
            if link.relation == "between" and len(link.others) == 1:
                first = link.others[0]
                is_whole = first.phrase.is_plural and first.phrase.count
                return None if is_whole or first.sentence != self.sentence else link
        return None

    def _listed(self, found: NounPhrase) -> None:
        before = self._before()
        is_choice = isinstance(before, Token) and before.value == "or"
        if between := self._open_between():
            between.others.append(found)  # its copy for the subject shares the list
            self._add(found, "anchor")
        elif is_choice:
            first = self.latest[0].others[0] if self.latest else self.predicate or self.subject
            first.phrase.nouns = [*first.phrase.nouns, *found.phrase.nouns]
            self.negated = False
            return
        elif self.latest:
            first = self.latest[0].others[0]
            is_part = not found.is_known or singular(found.phrase.name) in PARTS
            role = "had" if self._is_loose else first.role
            self._add(found, "part" if is_part and role != "anchor" else role)
            # Both share what follows: "with a lamp and a clock on it".
            added = [replace(link, others=[found]) for link in self.latest if first in link.others]
            self.links += added
            self.latest += added
        else:
            first = self.predicate or self.subject
            found.listed_with = first.listed_with or first
            found.role = "listed"
            self._set_subject(found)
            return
        self.anchor = found

    def close_relation(self) -> None:
        """A relation that gets no noun: "with a lamp on top", "the one that is closest"."""
        if not self.open or self.open[0].tag not in ("relation", "ranking"):
            self.open = []
        elif self.predicate and self.subject.is_question and not self.latest:
            # "What is the lamp on?"
            found, self.predicate = self.predicate, None
            found.same_as, found.role = None, "anchor"
            self._attach(inverse_of(self.open.pop().value), [found])
            self.open = []
        elif self.open[0].tag == "ranking" and not (self._is_loose and self._tag(-1) == "to"):
            relation, self.open = self.open[0].value, []
            self._attach(relation, [])
        else:
            self._relate_back(self.it)

    def _relate_back(self, pronoun: NounPhrase) -> None:
        """The open relation's noun is one that came before."""
        token, self.open = self.open[-1], []
        if token.tag in ("relation", "ranking", "of it"):
            if self._is_loose:
                self._tighten(token.value)
            else:
                pronoun.sentence = self.sentence
                self._attach(token.value, [pronoun])
        self.anchor, self.latest = None, []

    def _tighten(self, relation: str) -> None:
        """From "with a lamp" to "with a lamp on it"."""
        for link in self.latest:
            link.relation, link.negated = inverse_of(relation), link.negated ^ self.negated
        self.negated = False

    def _place(self, name: str) -> None:
        if self._is_loose and name in (*SIDES, "highest"):  # "with a chair on the left"
            self._tighten("on" if name == "highest" else name.removesuffix("most"))
            return
        if self.subject.role.startswith("looking") and name in SIDES:
            self._start_clause()  # "facing the door on the left" is seldom of the door
        self._attach(name, [])

    def _describe(self, found: NounPhrase) -> None:
        is_negated = self.negated
        for said in found.phrase.constraints:
            self.negated = is_negated ^ said.negated
            self._attach(said.relation, [], rank=said.rank)

    def _attach(
        self, relation: str, others: list[NounPhrase], limit: float = 0.0, rank: int = 1
    ) -> None:
        added = [Link(self.anchor or self.subject, relation, others, self.negated, rank, limit)]
        if self.anchor is not None and self.anchor.role != "part" and not self.anchor.surface:
            added.append(replace(added[0], owner=self.subject, may_be_of=self.anchor))
        elif self.anchor is not None and (others or self.anchor.surface):
            added[0].owner = self.subject
        self.negated = False
        self.links += added
        if others:
            self.latest = added


def _stands_for(owner: NounPhrase, whole: NounPhrase) -> bool:
    """ "A bank of cabinets" is the cabinets, and "the leg of the table" is found with the table."""
    if owner.generic == "one":
        return whole.phrase.is_plural
    if owner.is_known or not owner.phrase.nouns:
        return is_part_of(owner.phrase.name, whole.phrase.name)
    return not whole.determiner or singular(owner.phrase.name) in PARTS
