"""Weigh a parsed sentence against a room's objects. Shapes: M objects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmlang3d.geometry.placement import Placement

from .looks import Colors
from .naming import WordMeanings
from .presence import Presence
from .request import Request
from .sizes import Sizes
from .truths import Reading

_MAX_ANCHORS = 12


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the rules make of one sentence.

    Attributes:
        naming: (M,) the log of how likely each is to be meant, by the target's noun alone.
        support: (M,) the log of how well each fits the rest of the sentence.
        is_kind: (M,) those that may be the answer; none if the room has nothing of the kind.
        is_meant: (M,) those that a plural means.
        is_also: (M,) those that the sentence's further targets mean.
        anchors: (anchors, M) how likely each object is each anchor; 0 if that was not found.
        ties: for each anchor, (M, M) how true its relation to the target is.
        not_found: the anchors and further targets that nothing in the room answers to.
    """

    naming: np.ndarray
    support: np.ndarray
    is_kind: np.ndarray
    is_meant: np.ndarray
    is_also: np.ndarray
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
        return np.isin(np.arange(len(logits)), chosen) | self.is_also

    def anchors_of(self, row: int) -> np.ndarray:
        """(anchors, M): how likely each object is each anchor, if the target is ``row``."""
        ties = np.reshape([tie[row] for tie in self.ties], self.anchors.shape)
        weights = self.anchors * (ties + 0.01) * (np.arange(ties.shape[1]) != row)
        return weights / weights.sum(1, keepdims=True).clip(1e-30)


class RoomEvidence:
    """One room's objects, ready for many sentences.

    Args:
        label_probs: for each object, its labels with their probabilities.
        scores: (M,) how likely each is an object at all.
        colors: (M, 3) RGB, from 0 to 255.
    """

    def __init__(
        self,
        label_probs: Sequence[Mapping[str, float]],
        scores: np.ndarray,
        colors: np.ndarray,
        placement: Placement,
        meanings: WordMeanings,
    ) -> None:
        sizes = Sizes(placement.sizes)
        self.presence, self.placement = Presence(label_probs, scores, sizes, meanings), placement
        # People speak of what is large, and a small or faint detection is often a part or nothing.
        self._salience = np.log(self.presence.scores) + 0.25 * np.log(placement.sizes.prod(1))
        self.names, self._colors = self.presence.names, Colors(colors)

    def weigh(self, request: Request) -> Evidence:
        evidence = self._weigh_target(request)
        is_also, not_found = evidence.is_also, evidence.not_found
        for other in request.also:
            own = self._weigh_target(other)
            is_also = is_also | own.matches(other, own.naming + own.support)
            not_found = not_found + [other.target.name] * (not own.is_kind.any())
        if is_also.any() and not evidence.is_kind.any():
            not_found = [request.target.name, *not_found]
        return replace(evidence, is_also=is_also, not_found=not_found)

    def _weigh_target(self, request: Request) -> Evidence:
        target, is_certain = request.target, self.presence.is_certain
        reading = Reading(request, self.presence, self.placement, self._colors)
        presence, truths = self.presence.of(target), reading.truths(target)
        relations, is_found = request.relations()[:_MAX_ANCHORS], self.presence.is_found
        anchors = [reading.likelihood(anchor) * is_found(anchor) for _, anchor in relations]
        asked = [anchor for item, anchor in relations if item.relation not in ("with", "mentioned")]
        not_found = list(dict.fromkeys(anchor.name for anchor in asked if not is_found(anchor)))
        nothing = np.zeros(len(presence))
        confirmed = np.max([nothing, *(truth.confirms for truth in truths)], axis=0)
        is_kind = presence >= (0.5 if is_certain else 0.02) * presence.max()
        is_meant = self.presence.counted(target)
        is_kind = (is_kind | is_meant) & self.presence.has_kind(target, confirmed, len(not_found))
        if truths and not target.nouns:  # "the thing on the desk" is nothing but what it says
            is_kind &= any(truth.holds.any() for truth in truths)
        is_meant &= is_kind
        for truth in truths:
            is_meant &= truth.holds
        return Evidence(
            naming=np.log(presence) + self._salience,
            support=sum((truth.evidence for truth in truths), nothing),
            is_kind=is_kind,
            is_meant=is_meant,
            is_also=nothing.astype(bool),
            anchors=np.reshape(anchors, (-1, len(presence))),
            ties=[reading.tie(item) for item, _ in relations],
            not_found=not_found,
        )
