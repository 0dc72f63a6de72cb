"""Weigh a parsed sentence against a room's objects. Shapes: M objects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from mmlang3d.geometry.placement import Pairs, Placement

from .looks import Colors
from .naming import WordMeanings
from .presence import Presence
from .relations import Relations
from .request import Request
from .scorer import Score, Scorer
from .sizes import Sizes

# People speak of what is large, and a small or faint detection is often a part or nothing.
_SCORE_SALIENCE, _SIZE_SALIENCE = 0.3, 0.25
_CANDIDATE = 0.02  # of the likeliest detection's presence
# What is left of its presence for each thing that the sentence puts near it and that is not there.
_OUT_OF_CONTEXT = 0.5
_CLEAR_ANCHOR = 0.1  # the presence from which an anchor counts fully for that
_AWAY = ("far", "farthest", "beyond", "opposite", "same")  # these put nothing near it
_UNMET, _MET_DENIAL = 0.25, 0.6  # the truth below which a statement fails, and above which a denial


class RoomEvidence:
    """One room's objects, ready for many sentences.

    Args:
        label_probs: for each object, its labels with their probabilities.
        scores: (M,) how likely each is an object at all.
        colors: (M, 3) RGB, from 0 to 255.
        min_presence: as for ``RuleBasedGrounder``.
    """

    def __init__(
        self,
        label_probs: Sequence[Mapping[str, float]],
        scores: np.ndarray,
        colors: np.ndarray,
        placement: Placement,
        meanings: WordMeanings,
        min_presence: float,
    ) -> None:
        self.min_presence = min_presence
        self.presence = Presence(label_probs, scores, Sizes(placement.sizes), meanings)
        self.placement, self.relations = placement, Relations(placement)
        self.names, self.colors = self.presence.names, Colors(colors)
        self.salience = _SCORE_SALIENCE * np.log(self.presence.scores)
        self.salience += _SIZE_SALIENCE * np.log(placement.sizes.prod(1))


class Evidence:
    """What the rules make of one sentence.

    Attributes:
        naming: (M,) the log of how likely each is to be meant, by the target's noun alone.
        support: (M,) the log of how well each fits the rest of the sentence.
        anchors: (anchors, M) how likely each object is each anchor; 0 if that was not found.
    """

    def __init__(self, request: Request, room: RoomEvidence) -> None:
        self.request, self._room, self._presence = request, room, room.presence
        self._scorer = Scorer(request, room.presence, room.relations, room.colors)
        self._scores = self._scorer.scores(request.target)
        self._also = [Evidence(other, room) for other in request.also]
        self.naming = np.log(room.presence.of(request.target)) + room.salience
        self.support = sum((score.evidence for score in self._scores), 0 * self.naming)
        anchors = [
            self._scorer.likelihood(anchor) * room.presence.is_found(anchor)
            for _, anchor in request.relations()
        ]
        self.anchors = np.reshape(anchors, (-1, len(self.naming)))

    @cached_property
    def is_kind(self) -> np.ndarray:
        """(M,) those that may be the answer; none if the room has nothing of the kind."""
        target, presence = self.request.target, self._presence
        is_listed = presence.listed(target)
        if self.request.wants_all:
            return is_listed
        if not target.nouns and not self._all_hold.any():
            return self._all_hold  # "the thing on the desk" is nothing but what it says
        own = presence.of(target)
        if presence.is_certain:
            return (own >= 0.5 * own.max()) & presence.is_found(target)
        has_kind = is_listed.any() or (own * self._context()).max() >= self._room.min_presence
        return (is_listed | (own >= _CANDIDATE * own.max())) & has_kind

    def _context(self) -> np.ndarray:
        """(M,), at most 1 for each anchor, so that no relation turns "no match" into a match."""
        context = np.ones(len(self.naming))
        for item, anchor in self.request.relations():
            if not item.negated and item.relation not in _AWAY:
                is_anchor = (self._presence.of(anchor) / _CLEAR_ANCHOR).clip(0, 1)
                is_near = self._room.relations.with_any("near", is_anchor)
                context *= _OUT_OF_CONTEXT + (1 - _OUT_OF_CONTEXT) * is_near
        return context

    @cached_property
    def _all_hold(self) -> np.ndarray:
        return np.all([np.ones(len(self.naming)), *(s.holds for s in self._scores)], axis=0)

    @cached_property
    def is_also(self) -> np.ndarray:
        """(M,) those that the sentence's further targets mean."""
        each = (other.matches(other.naming + other.support) for other in self._also)
        return np.any([np.zeros(len(self.naming)), *each], axis=0)

    def matches(self, logits: np.ndarray) -> np.ndarray:
        """(M,) the objects meant, once ``logits`` (M,) rank them."""
        target, order = self.request.target, np.argsort(-logits, kind="stable")
        is_meant = self._presence.listed(target) & self.is_kind & self._all_hold
        if not target.is_plural or target.count or not (is_meant.any() or self.request.wants_all):
            is_meant = np.zeros(len(logits), bool)
            is_meant[order[self.is_kind[order]][: target.count or 1]] = True
        return is_meant | self.is_also

    def not_found(self) -> list[str]:
        """The anchors and further targets that nothing in the room answers to."""
        names = [
            anchor.name
            for item, anchor in self.request.relations()
            if item.relation not in ("with", "mentioned") and not self._presence.is_found(anchor)
        ]
        targets = [self] * bool(self.is_also.any()) + self._also
        absent = [own.request.target.name for own in targets if not own.is_kind.any()]
        return list(dict.fromkeys(names + absent))

    def anchors_of(self, row: int) -> np.ndarray:
        """(anchors, M): how likely each object is each anchor, if the target is ``row``."""
        placement = self._room.placement
        pairs = Pairs(placement, np.array([[row]]), placement.rows[None])
        ties = [self._scorer.tie(item, pairs)[0] for item, _ in self.request.relations()]
        weights = self.anchors * (np.reshape(ties, self.anchors.shape) + 0.01)
        weights[:, row] = 0
        return weights / weights.sum(1, keepdims=True).clip(1e-30)

    def unmet(self, is_match: np.ndarray) -> list[str]:
        """What the sentence says that does not hold for one of the matches (M,), in its words."""
        rows = np.flatnonzero(is_match & self.is_kind & ~self.is_also)
        failed = [score.item for score in self._scores if self._fails(score, rows).any()]
        said = [item.wording() for item in self.request.target.constraints if item in failed]
        for other in self._also:
            said += other.unmet(other.matches(other.naming + other.support))
        return list(dict.fromkeys(said))

    def _fails(self, score: Score, rows: np.ndarray) -> np.ndarray:
        item, truth = score.item, score.truth
        if item.relation in ("mentioned", "same") or (item.may_be_of and item.is_ranking):
            return np.array(False)
        if truth is None:  # "with arms" names a part, and not a missing object
            return np.full(len(rows), not item.negated and item.relation != "with")
        fails = truth > _MET_DENIAL if item.negated else truth < _UNMET
        if item.may_be_of:  # in "the lamp on the table by the door", either may be by the door
            return fails[rows] & fails[self._scorer.likelihood(item.may_be_of) > 0.5].all()
        return fails[rows]
