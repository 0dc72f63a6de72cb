"""Read a sentence into its target and what is said of it, clause by clause."""

from __future__ import annotations

from dataclasses import replace

from .kinds import PARTS
from .naming import INTERCHANGEABLE, RoomNames, kinship, name_of, singular
from .noun_phrases import NounPhrase, with_noun_phrases
from .request import Constraint, Phrase, Request
from .tokens import Token, tokens_of

# "A lamp is on it" says that it carries a lamp. The other relations hold both ways.
_OPPOSITES = [("left", "right"), ("front", "behind"), ("above", "under"), ("on", "carries")]
_OPPOSITES += [("facing", "faced")]
_INVERSE = {a: b for pair in _OPPOSITES for a, b in (pair, pair[::-1])}
_INVERSE |= {"in": "carries", "between": "next"}
_SURFACES = ("wall", "floor", "ceiling")


def parse(sentence: str, names: RoomNames) -> Request:
    reader = _Reader()
    items = list(with_noun_phrases(tokens_of(sentence, names), names))
    items = [item for item in items if item.tag != "filler"]
    for item, following in zip(items, [*items[1:], None], strict=False):
        reader.read(item, following.tag if following else "stop")
    request = reader.finish()
    if not (request.target.nouns or request.target.constraints or reader.target_is_generic):
        request.target.nouns = [sentence.strip()]  # it names nothing, and so nothing is found
    return request


class _Reader:
    """Takes tokens and noun phrases from left to right.

    The first noun that no preposition governs is the target. What follows describes the
    ``subject`` of its clause, or the ``anchor`` just before it.
    """

    def __init__(self) -> None:
        self.request = Request()
        self.target = self.request.target
        self.target_is_known = self.target_is_generic = self.target_is_bare = False
        self.has_pronoun = self.opens_clause = self.follows_verb = self.asks_what = False
        self.previous = "stop"
        self._start_clause()

    def _start_clause(self) -> None:
        self.subject = self.target
        self.anchor: Phrase | None = None  # the phrase just read, if it is not the subject
        self.open: Token | None = None  # a relation that waits for its noun
        self.latest: list[Constraint] = []  # what the last relation added
        self.latest_owner = self.target
        self.inverse = ""  # "to its left is ..." waits for its noun
        self.negated = self.has_subject = False
        self.conjunction = ""

    def read(self, item: Token | NounPhrase, following: str) -> None:
        if isinstance(item, NounPhrase):
            self._phrase(item, following)
        else:
            self._token(item, following)
        self.follows_verb = item.tag == "verb"
        if item.tag != "not" and (item.tag != "verb" or self.previous == "stop"):
            self.previous = item.tag

    def finish(self) -> Request:
        self._close_relation()
        request, target = self.request, self.target
        if self.target_is_generic and any(item.is_ranking for item in target.constraints):
            self._mean_one()  # "what is closest to the door?"
        if not target.nouns and not self.target_is_generic:
            self._borrow_target()
        if request.looking_from and (waiting := self._waiting_rank(target)):
            waiting.relation = "closest" if waiting.relation == "ordinal" else waiting.relation
            waiting.anchors.append(request.looking_from)
        for phrase in [request.target, *(anchor for _, anchor in request.relations())]:
            _count_ordinals(phrase)
        return request

    def _token(self, token: Token, following: str) -> None:
        tag = token.tag
        if tag == "command":
            self.negated &= bool(self.target.nouns)  # "I can't find my keys"
        if tag == "pronoun" and self.open:
            self._relate_back()
        elif tag in ("relation", "ranking", "view", "has", "without"):
            self._close_relation()
            self.opens_clause = self.previous in ("stop", "comma", "and")
            is_view = token.value == "facing" and self.opens_clause and not self.target.nouns
            self.open = token._replace(tag="view", value="at") if is_view else token
        elif tag in ("to", "of"):
            self.open = self.open or token
        elif tag == "of it":
            self._close_relation()
            self.open = token
            self._relate_back()
        elif tag == "place":
            self._close_relation()
            side = token.value.removesuffix("most")
            is_fronted = following in ("be", "there") and self.previous in ("stop", "and", "comma")
            if side in _INVERSE and is_fronted and self.target.nouns:
                self.inverse = _INVERSE[side]  # "on the left is a door"
            else:
                self._describe([Constraint(token.value)])
        elif tag == "viewpoint":
            self.request.looking_from = Phrase([token.value])
        elif tag in ("not", "except"):
            self.negated = True
            if tag == "except":
                self.anchor = None
        elif tag != "verb":
            self._close_relation()
            self._join(token)

    def _join(self, token: Token) -> None:
        """The words that say whom the next thing is about."""
        if token.tag in ("stop", "there"):
            inverse = self.inverse if token.tag == "there" else ""
            self._start_clause()
            self.inverse = inverse
        elif token.tag == "pronoun":
            self.subject, self.anchor, self.has_subject, self.latest = self.target, None, True, []
            self.has_pronoun = True
        elif token.tag in ("and", "comma", "command"):
            self.anchor, self.conjunction = None, token.value
        elif token.tag == "be" and self.previous != "that":
            self.anchor = None

    def _phrase(self, found: NounPhrase, following: str) -> None:
        phrase = found.phrase
        is_thing = bool(phrase.nouns or found.generic)
        if self.open and self.open.tag in ("to", "of") and not self._waiting_rank(self.subject):
            is_of = self.open.tag == "of"
            is_detail = self.target_is_known or self.target_is_generic
            is_detail |= is_of and bool(self.target.nouns) and not self.target_is_bare
            if self.open.value == "from" and not self.target.nouns:
                self.request.looking_from, is_detail = phrase, True
            self.open = None
            phrase.is_plural &= not is_of  # "of the three cups, the closest"
            phrase.count *= not is_of
            if is_detail:
                return  # "a picture of a dog", "the door to the hall"
        if self.open and is_thing:
            self._governed(found, following)
        elif self.open:
            self.open = None
            self._describe(phrase.constraints)  # "on the far left side"
        elif not phrase.nouns:
            self._without_noun(found)
        elif self._continues_list(found, following):
            self._listed(found)
        else:
            self._ungoverned(found, following)

    def _governed(self, found: NounPhrase, following: str) -> None:
        assert self.open is not None
        token, phrase = self.open, found.phrase
        if token.tag == "relation" and self._is_target(found) and found.determiner == "the":
            is_fronted = following in ("be", "there") and self.opens_clause
            if is_fronted:
                self._start_clause()
                self.open = token
            if is_fronted or self.subject is not self.target:
                return self._relate_back()
        self.open = None
        if found.generic == "one" or (found.determiner == "other" and not phrase.nouns):
            phrase.nouns = self.target.nouns
        if token.tag == "view":
            setattr(self.request, f"looking_{token.value}", phrase)
        elif token.tag in ("to", "of"):
            self._complete_rank(phrase)
        elif surface := _surface_of(phrase):
            sides = [item for item in phrase.constraints if item.relation.endswith("most")]
            lies_there = token.value not in ("facing", "opposite", "far", "farthest", "between")
            hangs = surface == "wall" and token.value in ("on", "in")
            self.anchor = self.anchor if surface == "wall" else None
            self._describe([Constraint("hung" if hangs else surface), *sides] * lies_there)
            self.anchor = None
            if token.value == "between":
                self._attach(Constraint("next"))  # its anchor is still to come
        elif token.tag in ("has", "without"):
            self.negated ^= token.tag == "without"
            is_part = singular(phrase.name) in PARTS and following not in ("relation", "of it")
            if (found.is_known and not is_part and found.determiner != "its") or found.generic:
                self._attach(Constraint("with", [phrase]))
            self.anchor = phrase
        else:
            self._relate(token.value, found)

    def _relate(self, relation: str, found: NounPhrase) -> None:
        phrase = found.phrase
        if relation in ("left", "right") and phrase.is_plural and self._is_target(found):
            self._describe([Constraint(f"{relation}most")])  # "left of the three chairs"
        elif found.determiner != "its" and (found.is_known or found.determiner or found.generic):
            self._attach(Constraint(relation, [phrase]))
        self.anchor = phrase

    def _without_noun(self, found: NounPhrase) -> None:
        """ "It is red", "the one on the left", or "what"."""
        if found.generic in ("something", "everything") and not self.target.nouns:
            self.target_is_generic, self.asks_what = True, found.generic == "everything"
            self.target.is_plural |= found.phrase.is_plural
            self.request.wants_all |= found.phrase.is_plural
        self.has_subject |= bool(found.generic)
        if found.generic:
            self.anchor = None
        if found.generic == "one" and not found.phrase.is_plural and not self.negated:
            self._mean_one()
        self._describe(found.phrase.constraints)

    def _mean_one(self) -> None:
        """ "There are two beds. Pick the one ..."."""
        self.target.is_plural, self.target.count = False, 0

    def _continues_list(self, found: NounPhrase, following: str) -> bool:
        if self.previous not in ("and", "comma") or not (self.target.nouns or self.latest):
            return False
        if self.latest and not (self.target.nouns or self.target_is_generic):
            return self.latest[0].relation == "between" and self.previous == "and"
        if self.latest:
            wants_second = self.latest[0].relation == "between" and len(self.latest[0].anchors) < 2
            is_subject = following in ("be", "verb", "has", "of it")
            return wants_second or (self.previous == "and" and not is_subject)
        is_short = following in ("stop", "and", "comma") or self.target.is_plural
        return found.is_known and self.subject is self.target and is_short and not self.negated

    def _listed(self, found: NounPhrase) -> None:
        phrase = found.phrase
        if not self.latest:
            if not self._is_target(found) or self.previous == "and":
                self.target.nouns = [*self.target.nouns, *phrase.nouns]
                self.target.is_plural |= self.conjunction == "and"
            return
        first = self.latest[0]
        is_negated, self.negated = first.negated or self.negated, False
        if surface := _surface_of(phrase):
            self.latest_owner.constraints.append(Constraint(surface, negated=is_negated))
            return
        if first.relation == "between" or not first.anchors:
            first.anchors.append(phrase)  # its copy for the target shares the list
        elif self.conjunction == "or":
            first.anchors[0].nouns = [*first.anchors[0].nouns, *phrase.nouns]
        elif found.is_known:
            self.latest = [Constraint(first.relation, [phrase], is_negated)]
            self.latest_owner.constraints += self.latest
        self.anchor = phrase

    def _ungoverned(self, found: NounPhrase, following: str) -> None:
        phrase, target = found.phrase, self.target
        is_predicate = self.previous == "be" and self.subject is target and not self.inverse
        if self.negated and self.previous == "stop" and not target.nouns and following != "comma":
            target.nouns = phrase.nouns  # "not the chair by the door, the other one"
            self.target_is_known = found.is_known
            self._describe(phrase.constraints)
        elif self.negated and (target.nouns or self.target_is_generic or self.previous == "stop"):
            if self.follows_verb:
                self._bystander(found)  # "it does not block the door"
            elif self._is_target(found) and (phrase.constraints or following != "stop"):
                self._describe(phrase.constraints)  # "not the red chair", "not the chair by ..."
            else:
                target.excluded += phrase.nouns * found.is_known
                self.negated = False
        elif self._names_target(found, is_predicate):
            target.nouns, target.is_plural = phrase.nouns, phrase.is_plural
            target.count, target.constraints = phrase.count, target.constraints + phrase.constraints
            self.request.wants_all = found.means_all
            self.target_is_known = found.is_known and not _surface_of(phrase)
            self.target_is_generic = False
            self.target_is_bare = not found.determiner
            self.subject, self.anchor, self.has_subject, self.latest = target, None, True, []
            self.negated = False
        elif is_predicate or (self._is_target(found) and found.determiner in ("the", "")):
            self.subject, self.anchor, self.has_subject, self.latest = target, None, True, []
            self._describe(phrase.constraints)
            if self._is_target(found) and not phrase.is_plural:
                self._mean_one()
        elif found.is_known or found.determiner:
            self._bystander(found)

    def _names_target(self, found: NounPhrase, is_predicate: bool) -> bool:
        if not self.target.nouns:
            is_sure = found.is_known or bool(found.determiner and not self.target_is_generic)
            return not self.inverse and (is_sure or not (self.target_is_generic or is_predicate))
        is_better = found.is_known or (self.target_is_bare and bool(found.determiner))
        is_asked_for = is_predicate or self.previous == "command" or self.target_is_bare
        return is_better and not self.target_is_known and is_asked_for

    def _bystander(self, found: NounPhrase) -> None:
        """Another object, of which the sentence may go on to say where it lies to the target."""
        phrase = found.phrase
        is_object = found.is_known and found.determiner != "its" and not _surface_of(phrase)
        self.latest, self.latest_owner = [], self.target
        if is_object:
            self.latest = [Constraint(self.inverse or "mentioned", [phrase], self.negated)]
            self.target.constraints += self.latest
        if self.previous == "phrase" or self.previous == "pronoun":
            self.anchor = phrase  # the object of a verb
        else:
            self.subject, self.anchor, self.has_subject = phrase, None, True
        self.inverse, self.negated = "", False

    def _close_relation(self) -> None:
        """A relation that gets no noun: "with a lamp on top", "the one that is closest"."""
        if self.open and self.open.tag == "ranking":
            relation, self.open = self.open.value, None
            self._describe([Constraint(relation)])
        elif self.open and self.open.tag == "relation" and self._loose_mention():
            self._relate_back()
        elif self.open and self.open.tag == "relation" and self.asks_what and self.target.nouns:
            # "What is the lamp on?"
            anchor, relation = replace(self.target), self.open.value
            self.target.nouns, self.target_is_generic = [], True
            self.target.constraints = [Constraint(_INVERSE.get(relation, relation), [anchor])]
        self.open = None

    def _loose_mention(self) -> bool:
        return bool(self.latest) and self.latest[0].relation in ("with", "mentioned")

    def _relate_back(self) -> None:
        """The open relation's noun is the target, so it says where another object lies."""
        assert self.open is not None
        token, self.open = self.open, None
        if token.tag not in ("relation", "ranking", "of it"):
            return
        relation = "near" if token.tag == "ranking" else _INVERSE.get(token.value, token.value)
        if self._loose_mention():
            for item in self.latest:
                item.relation, item.negated = relation, item.negated ^ self.negated
            self.negated = False
        elif not self.has_subject or self.previous in ("and", "comma"):
            self.inverse = relation

    def _describe(self, constraints: list[Constraint]) -> None:
        for item in constraints:
            side = item.relation.removesuffix("most")
            if side in ("left", "right") and self._loose_mention():
                for mention in self.latest:  # "there is a chair on the left"
                    mention.relation = _INVERSE[side]
            else:
                self._attach(item, keeps_latest=True)

    def _attach(self, item: Constraint, keeps_latest: bool = False) -> None:
        item.negated ^= self.negated
        self.negated = False
        owner, added = self.anchor or self.subject, [item]
        owner.constraints.append(item)
        if self.anchor is not None and not self._loose_mention():
            added.append(replace(item, may_be_of=self.anchor))
            self.subject.constraints.append(added[-1])
        if not keeps_latest:
            self.latest, self.latest_owner = added, owner

    def _is_target(self, found: NounPhrase) -> bool:
        if not (found.phrase.nouns and self.target.nouns) or found.determiner == "other":
            return False
        said, meant = name_of(found.phrase.nouns[0]), name_of(self.target.nouns[0])
        if said.words[-1:] == meant.words[-1:]:
            return said.mark == meant.mark
        return bool(said.kind and meant.kind) and kinship(said.kind, meant.kind) > INTERCHANGEABLE

    def _waiting_rank(self, phrase: Phrase) -> Constraint | None:
        """The "closest" or "second" of "the closest chair to ...", "the second chair from ..."."""
        waiting = (item for item in reversed(phrase.constraints) if not item.anchors)
        return next((i for i in waiting if i.relation in ("closest", "farthest", "ordinal")), None)

    def _complete_rank(self, anchor: Phrase) -> None:
        if item := self._waiting_rank(self.subject):
            item.relation = "closest" if item.relation == "ordinal" else item.relation
            item.anchors.append(anchor)
            self.anchor, self.latest, self.latest_owner = anchor, [item], self.subject

    def _borrow_target(self) -> None:
        """ "Sit on the chair", or "facing the windows, the one on the left"."""
        request, target = self.request, self.target
        if request.looking_at is not None:
            target.nouns = request.looking_at.nouns
        elif (relations := request.relations()) and not self.has_pronoun:
            first, anchor = relations[0]
            kept = [i for i in target.constraints if i is not first and i.may_be_of is not anchor]
            request.target = replace(anchor, constraints=anchor.constraints + kept)


def _surface_of(phrase: Phrase) -> str:
    kind = name_of(phrase.name).kind
    return kind if kind in _SURFACES else ""


def _count_ordinals(phrase: Phrase) -> None:
    """Joins "second" to what it counts: "from the left", "largest"."""
    ordinals = [item for item in phrase.constraints if item.relation == "ordinal"]
    for ordinal in ordinals:
        later = phrase.constraints[phrase.constraints.index(ordinal) :]
        if counted := next((item for item in later if item.is_ranking), None):
            counted.rank = ordinal.rank
    phrase.constraints = [item for item in phrase.constraints if item not in ordinals]
