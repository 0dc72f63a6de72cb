"""Captions and referring sentences, put together from a room's facts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np
from inflection import pluralize

from mmlang3d.language.kinds import BROAD, NAMES, is_a, kind_of, lineage
from mmlang3d.language.sentences import with_article
from mmlang3d.synthetic.assets.catalog import LABELS
from mmlang3d.synthetic.labelling import LabelledRoom
from mmlang3d.synthetic.sketch import RoomSketch

from . import phrases
from .facts import UNNAMED, Fact, RoomFacts

Option = TypeVar("Option")

# A caption takes the first of these that holds, since each says less than the one before.
_CAPTION_RELATIONS = ("on", "next", "under", "above", "between")
_CAPTION_PLACES = ("corner", "hung", "wall", "middle")
_ADJECTIVES = ("largest", "smallest", "size", "shape", "color")
_FURNITURE = ("furniture", "refrigerator", "toilet")
_CASEWORK = ("cabinet", "table", "shelf", "door")
_WOOD = ("brown", "dark brown", "tan")
# How readily people use a relation, where that is not 1.
_FAVOR = {"next": 2, "left": 2.5, "right": 2.5, "corner": 2, "color": 2, "near": 0.7, "from": 0.2}
_FAVOR |= {"view left": 0.4, "view right": 0.4, "farthest": 0.3, "closest": 0.8, "between": 0.7}


@dataclass(frozen=True)
class Sentence:
    """It means the objects ``targets``, all of class ``label``, and names ``anchors`` in order."""

    text: str
    label: str
    targets: list[int]
    anchors: list[int]


class TemplateGenerator:
    """Says true things about one room."""

    def __init__(self, room: LabelledRoom | RoomSketch, rng: np.random.Generator) -> None:
        self._objects, self._rng, self._room = room.objects, rng, RoomFacts(room)
        self._facts = [
            [
                fact
                for fact in facts
                if all(room.objects[a].label not in UNNAMED for a in fact.anchors)
            ]
            for facts in self._room.of_objects()
        ]
        self._arguable = [
            set(map(self._meaning, facts)) for facts in self._room.of_objects(slack=1)
        ]

    def reseed(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def caption(self, index: int) -> str:
        """What the object is, and where. A large neighbour is named more often than a small one."""
        item, facts = self._objects[index], self._facts[index]
        own = {fact.relation: fact.word for fact in facts if not fact.anchors}
        shape = own.get("shape", "") if own.get("shape") == "round" else ""
        noun = "object" if item.label in UNNAMED else item.label
        noun = (
            item.item.kind
            if item.item.kind in ("office chair", "armchair", "coffee table")
            else noun
        )
        places = [phrases.PLACES[name][0] for name in _CAPTION_PLACES if name in own][:1]
        for relation in _CAPTION_RELATIONS:
            if options := [fact for fact in facts if fact.relation == relation]:
                weights = [self._prominence(index, fact.anchors[0]) for fact in options]
                fact = self._weighted(options, weights)
                names = [self._caption_name(index, anchor) for anchor in fact.anchors]
                places = [phrases.PLACES[relation][0].format(a=names[0], b=names[-1])]
                break
        opening = with_article(" ".join(filter(None, (shape, item.color, noun))))
        return f"this is {opening}." + "".join(f" it is {place}." for place in places)

    def sentences(self, count: int) -> Iterator[Sentence]:
        """Up to ``count``. Most mean one object, and some several or none."""
        named = [i for i, item in enumerate(self._objects) if item.label not in UNNAMED]
        weights = [3 if is_a(self._objects[i].label, *_FURNITURE) else 1 for i in named]
        for _ in range(count if named else 0):
            index, style = self._weighted(named, weights), self._rng.random()
            write = (
                self._about_one
                if style < 0.86
                else self._about_all
                if style < 0.91
                else self._about_none
            )
            if sentence := write(index):
                yield sentence

    def puzzles(self, count: int) -> Iterator[Sentence]:
        """Up to ``count``, each about one object, and mostly one that has others of its kind."""
        named = [i for i, item in enumerate(self._objects) if item.label not in UNNAMED]
        rivals = [len(self._called(self._objects[i].label)) - 1 for i in named]
        weights = [min(others, 2) + 0.05 for others in rivals]
        for _ in range(count if named else 0):
            if sentence := self._about_one(self._weighted(named, weights)):
                yield sentence

    def _about_one(self, index: int) -> Sentence | None:
        """Facts are added until no other object fits them all."""
        noun = self._noun(index)
        chosen: list[Fact] = []
        rivals = set(self._called(noun)) - {index}
        wanted = self._pick((1, 1, 2, 2, 2, 3)) if rivals or self._rng.random() < 0.92 else 0
        while len(chosen) < (4 if rivals else wanted):
            used = {fact.relation for fact in chosen}
            options = [fact for fact in self._facts[index] if fact.relation not in used]
            if rivals and chosen:
                options = [
                    f
                    for f in options
                    if any(self._meaning(f) not in self._arguable[r] for r in rivals)
                ]
            if not options:
                break
            chosen.append(self._draw_fact(index, options))
            rivals = {r for r in rivals if self._meaning(chosen[-1]) in self._arguable[r]}
        if rivals:
            return None
        text, anchors = self._describe(index, noun, chosen)
        return Sentence(text, self._objects[index].label, [index], anchors)

    def _about_all(self, index: int) -> Sentence | None:
        item = self._objects[index]
        noun = self._noun(index)
        options = [
            f for f in self._facts[index] if f.relation in ("color", "at", "next", "wall", "on")
        ]
        facts = [self._draw_fact(index, options)] if options and self._rng.random() < 0.4 else []
        wanted, targets = set(map(self._meaning, facts)), []
        for other in self._called(noun):
            if wanted <= set(map(self._meaning, self._facts[other])):
                targets.append(other)
            elif wanted <= self._arguable[other]:
                return None
        adjectives = [self._adjective(fact) for fact in facts if fact.relation == "color"]
        places = [self._place(index, fact) for fact in facts if fact.relation != "color"]
        head = ["every", *adjectives, noun] if self._rng.random() < 0.15 else [
            self._pick(phrases.QUANTIFIERS), *adjectives, pluralize(noun)
        ]  # fmt: skip
        return Sentence(" ".join(head + places), item.label, targets, self._anchors(index, facts))

    def _about_none(self, index: int) -> Sentence | None:
        """One object's description, with the name of something that the room lacks."""
        label = self._pick([name for name in LABELS if name not in UNNAMED])
        noun = self._pick(NAMES.get(kind_of(label), (label,)))
        if self._called(noun) or self._rng.random() < 0.1:
            label, noun = "others", self._pick(phrases.STRANGERS)
        options = self._facts[index]
        facts = {
            self._draw_fact(index, options) for _ in range(self._rng.integers(3) if options else 0)
        }
        text, anchors = self._describe(index, noun, sorted(facts), is_real=False)
        return Sentence(text, label, [], anchors)

    def _describe(
        self, index: int, noun: str, facts: list[Fact], is_real: bool = True
    ) -> tuple[str, list[int]]:
        """The text, and its anchors in order."""
        rng, adjectives, afterwards, places = self._rng, [], [], []
        for fact in sorted(
            facts, key=lambda fact: (*_ADJECTIVES, fact.relation).index(fact.relation)
        ):
            is_side = fact.relation in ("leftmost", "rightmost") and rng.random() < 0.4
            if fact.relation in ("color", "shape", "size") and rng.random() < 0.2:
                afterwards.append(self._adjective(fact))
            elif fact.relation in _ADJECTIVES or is_side:
                adjectives.append(self._adjective(fact))
            else:
                places.append(fact)
        item = self._objects[index]
        if is_real and is_a(item.label, *_CASEWORK) and item.color in _WOOD and rng.random() < 0.25:
            adjectives.append(self._pick(("wooden", "wooden", "wood")))
        name = " ".join([*adjectives, noun])
        is_superlative = any(fact.relation.endswith(("est", "most")) for fact in facts)
        indefinite = f"the {name}" if is_superlative else with_article(name)
        style, inline = rng.random(), places[:1]
        if style < 0.3:
            start = self._pick(phrases.COMMANDS) + self._pick(
                (f"the {name}",) * 5 + (indefinite, name)
            )
            inline = places[: self._pick((1, 2))]
            parts = [" ".join([start, self._attached(index, inline)]).strip()]
        elif style < 0.55 and inline and inline[0].relation not in ("carries", "seats"):
            subject = self._pick((f"the {name}", f"this {name}", indefinite))
            parts = [f"{subject} {self._predicate(index, inline[0])}"]
        elif (
            style < 0.6
            and inline
            and inline[0].relation in ("next", "left", "right", "under", "on", "corner")
        ):
            parts = [
                f"{self._place(index, inline[0])} {self._pick(('is', 'there is'))} {indefinite}"
            ]
        else:
            inline = inline if rng.random() < 0.25 else []
            opening = self._pick(phrases.OPENINGS).format(indefinite)
            parts = [f"{opening} {self._attached(index, inline)}".strip()]
        parts += [self._clause(index, noun, fact) for fact in places[len(inline) :]]
        parts += [f"{self._subject(noun)} is {word}" for word in afterwards]
        if is_real and rng.random() < 0.2:
            asides = phrases.ASIDES[""] + 2 * phrases.ASIDES.get(kind_of(item.label) or "?", ())
            parts.insert(rng.integers(1, len(parts) + 1), self._pick(asides))
        text = parts[0] + "".join(
            self._pick((". ", ". ", ". ", ", ", " and ")) + part for part in parts[1:]
        )
        return text + "." * (len(parts) > 1), self._anchors(index, places)

    def _clause(self, index: int, noun: str, fact: Fact) -> str:
        inversions = phrases.INVERSIONS.get(fact.relation)
        if inversions and (fact.relation in ("carries", "seats") or self._rng.random() < 0.25):
            return self._pick(inversions).format(a=self._anchor_name(index, fact, 0))
        return f"{self._subject(noun)} {self._predicate(index, fact)}"

    def _predicate(self, index: int, fact: Fact) -> str:
        place = self._place(index, fact)
        return f"{'is' if place.startswith('the ') else self._pick(phrases.VERBS)} {place}"

    def _attached(self, index: int, facts: Sequence[Fact]) -> str:
        """Places that follow a noun directly."""
        places = (self._place(index, fact) for fact in facts)
        return " and ".join(f"that is {p}" if p.startswith("the ") else p for p in places)

    def _place(self, index: int, fact: Fact) -> str:
        names = [self._anchor_name(index, fact, slot) for slot in range(len(fact.anchors))] or [""]
        return self._pick(phrases.PLACES[fact.relation]).format(
            a=names[0], b=names[-1], word=fact.word
        )

    def _subject(self, noun: str) -> str:
        return self._pick(("it", "it", "it", "it", f"the {noun}", f"the {noun}", f"this {noun}"))

    def _adjective(self, fact: Fact) -> str:
        word = fact.word or fact.relation
        return self._pick({**phrases.COLOR_WORDS, **phrases.OTHER_ADJECTIVES}.get(word, (word,)))

    def _noun(self, index: int) -> str:
        """Its label, another name for that, or the name of a wider kind."""
        label = self._objects[index].label
        named = [kind for kind in lineage(kind_of(label)) if kind not in BROAD][:2]
        return self._pick((label, label, *named, *(self._pick(NAMES[kind]) for kind in named[:1])))

    def _called(self, noun: str) -> list[int]:
        """The objects that ``noun`` can mean."""
        return [i for i, item in enumerate(self._objects) if _may_mean(noun, item.label)]

    def _anchor_name(self, index: int, fact: Fact, slot: int) -> str:
        anchor = self._objects[fact.anchors[slot]]
        name = self._noun(anchor.id)
        if anchor.color and self._rng.random() < 0.2:
            name = f"{self._adjective(Fact('color', word=anchor.color))} {name}"
        if anchor.label == self._objects[index].label:
            return f"another {name}"
        return f"the {name}" if self._rng.random() < 0.65 else with_article(name)

    def _caption_name(self, index: int, anchor: int) -> str:
        label = self._objects[anchor].label
        return f"another {label}" if label == self._objects[index].label else with_article(label)

    def _anchors(self, index: int, facts: Sequence[Fact]) -> list[int]:
        """The first of each class but the target's own, as a reader of the text finds them."""
        by_label = {self._objects[index].label: index}
        for anchor in (anchor for fact in facts for anchor in fact.anchors):
            by_label.setdefault(self._objects[anchor].label, anchor)
        return list(by_label.values())[1:]

    def _meaning(self, fact: Fact) -> tuple[str, ...]:
        """A fact as a listener hears it, who is told classes and not objects."""
        return (fact.relation, fact.word, *sorted(self._objects[a].label for a in fact.anchors))

    def _prominence(self, index: int, anchor: int) -> float:
        bulk = self._room.sizes[anchor].max() * (
            4 if is_a(self._objects[anchor].label, *_FURNITURE) else 1
        )
        return float(bulk / (0.15 + self._room.gaps[index, anchor]))

    def _draw_fact(self, index: int, options: Sequence[Fact]) -> Fact:
        relations = sorted({fact.relation for fact in options})
        relation = self._weighted(relations, [_FAVOR.get(name, 1) for name in relations])
        facts = [fact for fact in options if fact.relation == relation]
        sizes = [self._room.sizes[fact.anchors[0]].max() if fact.anchors else 1 for fact in facts]
        return self._weighted(facts, sizes)

    def _pick(self, options: Sequence[Option]) -> Option:
        return options[int(self._rng.random() * len(options))]

    def _weighted(self, options: Sequence[Option], weights: Sequence[float]) -> Option:
        totals = np.cumsum(weights)
        return options[int(np.searchsorted(totals, self._rng.random() * totals[-1]))]


@cache
def _may_mean(noun: str, label: str) -> bool:
    kind = kind_of(noun)
    return noun == label or bool(kind and is_a(label, kind))
