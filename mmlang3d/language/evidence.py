"""Weigh a parsed sentence against a room's objects. Shapes: M objects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import expit

from . import grammar, looks, naming
from .naming import RoomNames, WordMeanings
from .placement import Placement, rightward, unit
from .request import PLACES, Constraint, Phrase, Request

# How often each kind of statement is untrue of the object meant, as we measure it.
_DOUBTS = {"mentioned": 0.3, "with": 0.2, "facing": 0.2, "faced": 0.3, "opposite": 0.3}
_DOUBTS |= {"leftmost": 0.15, "rightmost": 0.15, "middle": 0.2, "wall": 0.15, "hung": 0.15}
_USUAL_DOUBT = 0.05
_TEMPER = 0.6  # a detector that learned on generated rooms is too sure of its labels in real ones
# How present a detection must be to serve as an anchor, and as the answer. For the answer, a
# relation that holds of it counts as so many times its presence again.
_MIN_ANCHOR, _MIN_TARGET, _CONFIRMATION = 0.03, 0.18, 4.0
_LISTED_SCORE = 0.5  # from here on a user sees the object with its label, and may ask for it
_LOOSE = ("far", "farthest", "facing", "opposite")  # true of too many objects to confirm one
_MAX_DEPTH, _MAX_ANCHORS = 2, 12


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the rules make of one sentence.

    Attributes:
        naming: (M,) the log of how likely each is an object that the target's noun can mean.
        support: (M,) the log of how well each fits the rest of the sentence.
        is_kind: (M,) those that may be the answer; none if the room has nothing of the kind.
        is_meant: (M,) those that a plural means.
        anchors: (anchors, M) how likely each object is each anchor; 0 if that was not found.
        ties: for each anchor, (M, M) how true its relation to the target is.
        not_found: the anchors that nothing in the room answers to.
    """

    naming: np.ndarray
    support: np.ndarray
    is_kind: np.ndarray
    is_meant: np.ndarray
    anchors: np.ndarray
    ties: list[np.ndarray]
    not_found: list[str]

    def matches(self, request: Request, logits: np.ndarray) -> np.ndarray:
        """(M,) the objects meant, once ``logits`` (M,) rank them."""
        target, order = request.target, np.argsort(-logits, kind="stable")
        if target.count:
            chosen = order[self.is_kind[order]][: target.count]
        elif target.is_plural and (self.is_meant.any() or request.wants_all):
            chosen = np.flatnonzero(self.is_meant)
        else:
            chosen = order[self.is_kind[order]][:1]
        return np.isin(np.arange(len(logits)), chosen)

    def anchors_of(self, row: int) -> np.ndarray:
        """(anchors, M): how likely each object is each anchor, if the target is ``row``."""
        ties = np.reshape([tie[row] for tie in self.ties], self.anchors.shape)
        weights = self.anchors * (ties + 0.01) * (np.arange(ties.shape[1]) != row)
        return weights / weights.sum(1, keepdims=True).clip(1e-30)


class RoomEvidence:
    """One room's objects, ready for many sentences.

    Args:
        label_chances: for each object, its labels with their probabilities.
        scores: (M,) how likely each is an object at all.
        colors: (M, 3) mean RGB.
    """

    def __init__(
        self,
        label_chances: Sequence[Mapping[str, float]],
        scores: np.ndarray,
        colors: np.ndarray,
        placement: Placement,
        meanings: WordMeanings,
    ) -> None:
        labels = sorted({label for chances in label_chances for label in chances})
        self.names, self.placement = RoomNames(labels, meanings), placement
        columns = {label: column for column, label in enumerate(labels)}
        self._chances = np.zeros((len(scores), len(labels)))
        for row, chances in zip(self._chances, label_chances, strict=True):
            row[[columns[label] for label in chances]] = list(chances.values())
        tempered = self._chances**_TEMPER
        self._chances = tempered / tempered.sum(1, keepdims=True).clip(1e-9)
        self._scores, self._colors = scores.clip(1e-3, 1), colors
        self.presence = lru_cache(maxsize=64)(self._presence)
        # A user's own labels are taken at their word, and a detector's as guesses.
        is_given = (self._chances.max(1) == 1) & (scores == 1)
        self.is_certain, self._is_given = bool(is_given.all()), self._chances[is_given].any(0)

    def _fits(self, phrase: Phrase) -> np.ndarray:
        """(labels,) how readily the phrase's noun is said of each."""
        if not phrase.nouns:
            fits = 1 - 0.99 * self._is_surface
        else:
            fits = np.max([self._label_fits(noun) for noun in phrase.nouns], axis=0)
        for noun in phrase.excluded:
            fits = np.where(self.names.fits(noun) >= naming.NARROWER, 1e-3, fits)
        return fits

    def _label_fits(self, noun: str) -> np.ndarray:
        fits = self.names.fits(noun)
        best = fits.max()
        is_own_word = best == naming.SAME and self._is_given[fits == best].any()
        if is_own_word or (self.is_certain and best >= naming.INTERCHANGEABLE):
            # Who labels chairs and armchairs apart means chairs by "chair".
            if best == naming.SAME and naming.name_of(noun).mark:
                return np.where(fits == best, 1, 0.1 * fits)
            is_close, is_synonym = fits >= 0.94 * best, fits >= 0.85 * best
            return np.select([is_close, is_synonym], [1, 0.55], 0.1 * fits)
        return fits

    @cached_property
    def _is_surface(self) -> np.ndarray:
        kinds = [naming.name_of(label).kind for label in self.names.labels]
        return np.isin(kinds, ("wall", "floor", "ceiling"))

    def _presence(self, phrase: Phrase) -> np.ndarray:
        """(M,) how likely each is an object, and of the phrase's kind."""
        return (self._chances @ self._fits(phrase)).clip(1e-4) * self._scores

    def is_found(self, presence: np.ndarray) -> bool:
        least = naming.INTERCHANGEABLE if self.is_certain else _MIN_ANCHOR
        return bool(presence.max() >= least)

    def _has_kind(self, target: Phrase, truths: list[_Truth]) -> bool:
        """Whether the room has anything of the target's kind."""
        presence = self.presence(target)
        if self.is_certain:
            return self.is_found(presence)
        is_listed = (self._scores >= _LISTED_SCORE) | (self._chances.max(1) == 1)
        is_called = self._fits(target)[self._chances.argmax(1)] >= naming.NARROWER
        confirmed = np.max([0 * presence, *(truth.confirms for truth in truths)], axis=0)
        sureness = presence * self._scores * (1 + _CONFIRMATION * confirmed)
        return bool((is_listed & is_called).any() or sureness.max() >= _MIN_TARGET)

    def weigh(self, request: Request) -> Evidence:
        target, reading = request.target, _Reading(self, request)
        presence = self.presence(target)
        truths = reading.truths(target, presence, 0)
        support = sum((truth.evidence for truth in truths), np.zeros(len(presence)))
        is_kind = presence >= (0.5 if self.is_certain else 0.02) * presence.max()
        is_kind &= self._has_kind(target, truths)
        is_meant = is_kind & (presence >= (0.6 if self.is_certain else 0.3) * presence.max())
        for truth in truths:
            is_meant &= truth.holds
        relations = request.relations()[:_MAX_ANCHORS]
        asked = [anchor for item, anchor in relations if item.relation not in ("with", "mentioned")]
        anchors = [reading.likelihood(a, 1) * self.is_found(self.presence(a)) for _, a in relations]
        return Evidence(
            np.log(presence),
            support,
            is_kind,
            is_meant,
            np.reshape(anchors, (-1, len(presence))),
            [self.placement.relation(_tie_of(item), reading.gaze) for item, _ in relations],
            list(dict.fromkeys(p.name for p in asked if not self.is_found(self.presence(p)))),
        )

    def color_truth(self, name: str) -> np.ndarray | None:
        return looks.color_truth(name, self._colors) if looks.has_color(self._colors) else None


@dataclass(frozen=True, eq=False)
class _Truth:
    evidence: np.ndarray  # (M,), a log
    holds: np.ndarray  # (M,) bool
    confirms: np.ndarray  # (M,) from 0 to 1, that each stands where the sentence puts it


class _Reading:
    """One sentence in one room. A phrase's ``peers`` (M,) are the objects of its kind, softly."""

    def __init__(self, room: RoomEvidence, request: Request) -> None:
        self.room, self.placement, self.request = room, room.placement, request
        self._likelihoods: dict[Phrase, np.ndarray] = {}
        self.gaze: np.ndarray | None = None
        self.standpoint = self.placement.middle
        if (start := self._surest(request.looking_from)) is not None:
            self.standpoint = self.placement.places[start]
            self.gaze = unit(self.placement.middle - self.standpoint)
        if self._surest(request.looking_at) is not None and request.looking_at:
            weights = self.likelihood(request.looking_at, 1) ** 2
            self.gaze = unit(weights @ self.placement.gazes)

    def _surest(self, phrase: Phrase | None) -> int | None:
        if phrase is None or not self.room.is_found(self.room.presence(phrase)):
            return None
        return int(self.likelihood(phrase, 1).argmax())

    def likelihood(self, phrase: Phrase, depth: int) -> np.ndarray:
        """(M,) for an anchor, with 1 for its likeliest object."""
        if phrase not in self._likelihoods:
            presence = self.room.presence(phrase)
            truths = self.truths(phrase, presence, depth) if depth <= _MAX_DEPTH else []
            logits = np.log(presence) + 0.7 * sum(truth.evidence for truth in truths)
            if self.room.is_certain:
                logits -= 20 * (presence < 0.5 * presence.max())
            self._likelihoods[phrase] = np.exp(logits - logits.max())
        return self._likelihoods[phrase]

    def truths(self, phrase: Phrase, presence: np.ndarray, depth: int) -> list[_Truth]:
        """Rankings come last: "the left chair at the desk" is the left of those at the desk."""
        peers = _softly(presence)
        stated = {(i.relation, i.negated, *i.anchors): i for i in phrase.constraints}.values()
        found: list[_Truth] = []
        for item in sorted(stated, key=lambda item: item.is_ranking):
            if item.is_ranking:
                fit = sum((truth.evidence for truth in found), np.zeros(len(peers)))
                peers = _softly(presence * np.exp(fit - fit.max()))
            truth = self._truth(item, phrase, peers, depth)
            if truth is not None:
                found.append(self._weighed(item, truth, peers))
            elif item.anchors and item.relation != "mentioned":
                found.append(_Truth(0 * peers, np.full(len(peers), item.negated), 0 * peers))
        return found

    def _weighed(self, item: Constraint, truth: np.ndarray, peers: np.ndarray) -> _Truth:
        doubt, weight = _DOUBTS.get(item.relation, _USUAL_DOUBT), 1.0
        if item.anchors:  # the less surely its anchor was found, the less a relation says
            sureness = min(self.room.presence(anchor).max() for anchor in item.anchors)
            doubt += 0.01 / sureness
        if item.may_be_of is not None:
            has_choice = _softly(self.room.presence(item.may_be_of)).sum() > 1.5
            weight = 0.4 if has_choice else 0.8
        holds = (truth >= 0.4) != item.negated
        confirms = truth * (bool(item.anchors) and not item.negated and item.relation not in _LOOSE)
        if item.negated:
            truth = 1 - (truth / max((truth * peers).max(), 0.3)).clip(0, 1)
        return _Truth(weight * np.log(doubt + truth), holds | (weight < 0.5), confirms)

    def _truth(
        self, item: Constraint, phrase: Phrase, peers: np.ndarray, depth: int
    ) -> np.ndarray | None:
        """(M,), or None where the room cannot say."""
        name, boxes = item.relation, self.placement.boxes
        if not all(self.room.is_found(self.room.presence(anchor)) for anchor in item.anchors):
            return None
        anchors = [self.likelihood(anchor, depth + 1) for anchor in item.anchors]
        if name in grammar.COLORS:
            return self.room.color_truth(name)
        if name in PLACES:
            return self.placement.place(name)
        if name in ("square", "oblong"):
            return looks.shape_truth(name, boxes)
        if item.is_ranking:
            return self._ranked(item, phrase, anchors, peers)
        if (measure := looks.measure_of(name, boxes)) is not None:
            return expit((measure - peers @ measure / peers.sum()) / 0.2)
        if not anchors:
            return None
        if name == "between" and (len(anchors) > 1 or item.anchors[0].is_plural):
            first, second = (np.argsort(-anchors[end])[:_MAX_ANCHORS] for end in (0, -1))
            pairs = np.outer(anchors[0][first], anchors[-1][second])
            return (self.placement.between(first, second) * pairs).max((1, 2))
        return (self.placement.relation(name, self.gaze) * anchors[0]).max(1)

    def _ranked(
        self, item: Constraint, phrase: Phrase, anchors: list[np.ndarray], peers: np.ndarray
    ) -> np.ndarray:
        name, placement = item.relation, self.placement
        rivals = peers * placement.distinct
        wanted = max(phrase.count, 1)
        if name in ("closest", "farthest") and anchors:
            rows = np.argsort(-anchors[0])[:4]
            truths = [anchors[0][r] * self._by_distance(item, r, rivals, wanted) for r in rows]
            best = np.max(truths, axis=0)
            return best / max((best * peers).max(), 0.3)
        if name in ("leftmost", "rightmost", "middle"):
            gaze = self.gaze
            if gaze is None:
                gaze = unit(placement.gazes[:, None] + placement.gazes)
            further_right = -(placement.offsets * rightward(gaze)).sum(-1)
            if self.gaze is None:  # those across the room are no part of the same row
                rivals = rivals * placement.relation("near") ** 0.3
            if name == "middle":
                sides = [(expit(s * further_right / 0.1 - 2) * rivals).sum(1) for s in (1, -1)]
                is_flanked = np.minimum(*sides).clip(0, 1) * np.exp(-0.5 * abs(sides[0] - sides[1]))
                return np.maximum(is_flanked, 0.7 * placement.place("middle of room"))
            lead = further_right if name == "rightmost" else -further_right
            has_row = 0.4 + 0.6 * (expit(-lead / 0.1) * rivals).sum(1).clip(0, 1)
            return _at_rank(lead, rivals, item.rank, wanted) * has_row
        if name == "alone":
            return 1 - (placement.relation("near") * rivals).max(1)
        if name in ("closest", "farthest"):
            reach = np.linalg.norm(placement.places - self.standpoint, axis=1)
            lead = _lead(reach if name == "farthest" else -reach)
            return 0.3 + 0.7 * _at_rank(lead, rivals, item.rank, wanted)
        measure = looks.measure_of(name, placement.boxes)
        assert measure is not None
        return _at_rank(_lead(measure), rivals, item.rank, wanted)

    def _by_distance(
        self, item: Constraint, anchor: int, rivals: np.ndarray, wanted: int
    ) -> np.ndarray:
        distances, is_other = self.placement.distances[:, anchor], self.placement.distinct[anchor]
        lead = _lead(distances if item.relation == "farthest" else -distances)
        truth = is_other * _at_rank(lead, rivals * is_other, item.rank, wanted)
        if item.relation == "closest" and item.rank == wanted == 1:
            truth = truth * self.placement.relation("near")[:, anchor] ** 0.3
        return truth


def _lead(values: np.ndarray) -> np.ndarray:
    """(M, M): by how much the column's object is ahead of the row's."""
    return values[None] - values[:, None]


def _at_rank(lead: np.ndarray, rivals: np.ndarray, rank: int, wanted: int) -> np.ndarray:
    """(M,): how nearly ``rank - 1`` of the ``rivals`` (M, M) are ahead, or under ``wanted``."""
    ahead = (expit(lead / 0.06) * rivals).sum(1)
    if rank > 1:
        return np.exp(-1.5 * np.abs(ahead - (rank - 1)))
    return np.exp(-1.5 * (ahead - (wanted - 1)).clip(0))


def _softly(presence: np.ndarray) -> np.ndarray:
    """1 for what is about as likely as the likeliest, and soon 0 for the others."""
    return (1.5 * presence / presence.max()).clip(0, 1) ** 2


def _tie_of(item: Constraint) -> str:
    return {"farthest": "far"}.get(item.relation, item.relation)
