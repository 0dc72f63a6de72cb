"""What a sentence asks for, once it is parsed."""

from __future__ import annotations

from dataclasses import dataclass, field

# How each relation is put in a decoupled sentence, where that is not its name.
_WORDING = {
    "next": "next to",
    "left": "left of",
    "right": "right of",
    "front": "in front of",
    "far": "far from",
    "closest": "closest to",
    "farthest": "farthest from",
    "carries": "holding",
    "amid": "among",
    "mentioned": "near",
    "faced": "faced by",
    "end": "at the end of",
    "within": "near",
    "beyond": "far from",
}
_OPPOSITES = [("left", "right"), ("front", "behind"), ("above", "under"), ("on", "carries")]
_OPPOSITES += [("facing", "faced"), ("larger than", "smaller than")]
_OPPOSITES += [("taller than", "shorter than"), ("higher than", "lower than")]
_INVERSE = {a: b for pair in _OPPOSITES for a, b in (pair, pair[::-1])}
_INVERSE |= {"in": "carries", "between": "next", "end": "next", "amid": "next", "closest": "near"}
_INVERSE |= {"farthest": "far"}
PLACES = {
    "corner": "in a corner",
    "wall": "at a wall",
    "hung": "on a wall",
    "floor": "on the floor",
    "ceiling": "at the ceiling",
    "middle of room": "in the middle of the room",
}


@dataclass(eq=False)
class Constraint:
    """One thing said of an object: an adjective, a place, or a relation to ``anchors``.

    Attributes:
        rank: 2 for "second closest".
        limit: the metres of "within 2 m of".
        may_be_of: the anchor that it follows, and may describe instead, as in "the chair by the
            table near the door".
        of_group: it is said of a group that the object is one of.
    """

    relation: str
    anchors: list[Phrase] = field(default_factory=list)
    negated: bool = False
    rank: int = 1
    limit: float = 0.0
    may_be_of: Phrase | None = None
    of_group: bool = False

    @property
    def is_ranking(self) -> bool:
        """Whether it compares the objects of a kind with each other."""
        return self.relation.endswith(("est", "most")) or self.relation in ("middle", "alone")

    def wording(self) -> str:
        """As in "not red", or "between the bed and the desk"."""
        anchors = " and ".join(f"the {anchor.name}" for anchor in self.anchors)
        return f"{_said(self)} {anchors}".strip()


@dataclass(eq=False)
class Phrase:
    """An object that is spoken of.

    Attributes:
        nouns: what it may be; none for any object.
        count: as in "two chairs"; 0 if not said.
    """

    nouns: list[str] = field(default_factory=list)
    constraints: list[Constraint] = field(default_factory=list)
    is_plural: bool = False
    count: int = 0

    @property
    def name(self) -> str:
        return " or ".join(self.nouns) or "object"


@dataclass(eq=False)
class Request:
    """Attributes:
    wants_all: it asks for whatever fits, as "how many" does, so none is a fair answer.
    looking_at, looking_from: where the speaker says that left and right are seen from.
    also: one for each further target, as in "the bed and the red chair".
    """

    target: Phrase = field(default_factory=Phrase)
    wants_all: bool = False
    looking_at: Phrase | None = None
    looking_from: Phrase | None = None
    also: list[Request] = field(default_factory=list)

    def relations(self) -> list[tuple[Constraint, Phrase]]:
        """The target's anchors in the order of the text, each with what ties it to the target."""
        tied = (item for item in self.target.constraints if item.relation != "same")
        return [(item, anchor) for item in tied for anchor in item.anchors]

    def decoupled(self) -> list[str]:
        """One simple sentence for each anchor: ViewSRD's relation decoupling, by rules."""
        return [f"the {self.target.name} is {_tie(*pair)}" for pair in self.relations()]

    def wording(self) -> str:
        """What is asked for, as in "red chairs next to the desk"."""
        plain = [item for item in self.target.constraints if not item.anchors]
        before = [_said(item) for item in plain if item.relation not in PLACES]
        after = [_said(item) for item in plain if item.relation in PLACES]
        after += [item.wording() for item in dict.fromkeys(tie for tie, _ in self.relations())]
        return " ".join([*before, self.target.name, " and ".join(after)]).strip()


def inverse_of(relation: str) -> str:
    """How the anchor lies to the object. Most relations hold both ways."""
    return _INVERSE.get(relation, relation)


def _said(item: Constraint) -> str:
    words = (_WORDING | PLACES).get(item.relation, item.relation)
    return "not " * item.negated + (words if item.anchors or not item.is_ranking else item.relation)


def _tie(item: Constraint, anchor: Phrase) -> str:
    has_other_end = item.relation == "between" and len(item.anchors) > 1
    return f"{_said(item)} the {anchor.name}" + " and another object" * has_other_end
