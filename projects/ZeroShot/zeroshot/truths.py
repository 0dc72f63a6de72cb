"""How true each thing that a sentence says is of each object. Shapes: M objects."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mmlang3d.geometry.placement import Placement, unit

from . import grammar, looks, rankings
from .looks import Colors
from .presence import Presence
from .request import PLACES, Constraint, Phrase, Request

# How often each kind of statement is untrue of the object meant, as we measure it.
_DOUBTS = {"mentioned": 0.3, "with": 0.2, "facing": 0.2, "faced": 0.3, "opposite": 0.3}
_DOUBTS |= {"leftmost": 0.15, "rightmost": 0.15, "middle": 0.2, "wall": 0.15, "hung": 0.15}
_USUAL_DOUBT = 0.05
# The words of place that speakers use more strictly than ``Placement`` measures them.
_STRICT = "next near left right front behind on above under between corner floor wall"
_WEIGHTS = dict.fromkeys([*_STRICT.split(), "middle of room"], 1.5)
_MISSED = 0.005  # how present an anchor is that the detector missed
_ANCHOR_TRUST = 0.7  # of what is said of an anchor among detections
_SECOND_READING = 0.4  # of a constraint that may as well describe the anchor before it
_LOOSE = ("far", "farthest", "facing", "opposite", "beyond")  # true of too many to confirm one
_MAX_DEPTH, _MAX_PAIRED = 2, 12


@dataclass(frozen=True, eq=False)
class Truth:
    """Of one constraint. Each is (M,).

    Attributes:
        evidence: a log, to be added up.
        holds: whether a plural takes each in.
        confirms: from 0 to 1, that each stands where the sentence puts it.
    """

    evidence: np.ndarray
    holds: np.ndarray
    confirms: np.ndarray


class Reading:
    """One sentence in one room. A phrase's ``peers`` (M,) are the objects of its kind, softly."""

    def __init__(
        self, request: Request, presence: Presence, placement: Placement, colors: Colors
    ) -> None:
        self.presence, self.placement, self.colors = presence, placement, colors
        self._likelihoods: dict[Phrase, np.ndarray] = {}
        self.gaze: np.ndarray | None = None
        self._standpoint = placement.middle
        if request.looking_from and presence.is_found(request.looking_from):
            self._standpoint = placement.places[self.likelihood(request.looking_from).argmax()]
            self.gaze = unit(placement.middle - self._standpoint)
        if request.looking_at and presence.is_found(request.looking_at):
            self.gaze = unit(self.likelihood(request.looking_at) ** 2 @ placement.gazes)

    def likelihood(self, anchor: Phrase, depth: int = 1) -> np.ndarray:
        """(M,), with 1 for its likeliest object."""
        if anchor not in self._likelihoods:
            presence = self.presence.of(anchor)
            truths = self.truths(anchor, depth) if depth <= _MAX_DEPTH else []
            logits = np.log(presence * self.presence.scores)
            trust = 1.0 if self.presence.is_certain else _ANCHOR_TRUST
            logits += trust * sum(truth.evidence for truth in truths)
            if self.presence.is_certain:
                logits -= 20 * (presence < 0.5 * presence.max())
            self._likelihoods[anchor] = np.exp(logits - logits.max())
        return self._likelihoods[anchor]

    def truths(self, phrase: Phrase, depth: int = 0) -> list[Truth]:
        """Rankings come last: "the left chair at the desk" is the left of those at the desk."""
        presence = self.presence.of(phrase)
        peers = _softly(presence)
        found: list[Truth] = []
        for item in sorted(_distinct(phrase), key=lambda item: item.is_ranking):
            if item.is_ranking:
                fit = sum((truth.evidence for truth in found), np.zeros(len(peers)))
                peers = _softly(presence * np.exp(fit - fit.max()))
            truth = self._truth(item, phrase, peers, depth)
            if truth is not None:
                found.append(self._weighed(item, truth, peers))
            elif item.anchors and item.relation != "mentioned":
                found.append(Truth(0 * peers, np.full(len(peers), item.negated), 0 * peers))
        return found

    def _weighed(self, item: Constraint, truth: np.ndarray, peers: np.ndarray) -> Truth:
        doubt, weight = _DOUBTS.get(item.relation, _USUAL_DOUBT), _WEIGHTS.get(item.relation, 1.0)
        if item.anchors:  # the less surely its anchor was found, the less a relation says
            doubt += _MISSED / min(self.presence.of(anchor).max() for anchor in item.anchors)
        holds = (truth >= 0.4) != item.negated
        if item.may_be_of is not None:
            has_choice = _softly(self.presence.of(item.may_be_of)).sum() > 1.5
            weight *= _SECOND_READING if has_choice else 0.8
            holds |= has_choice
        confirms = truth * (bool(item.anchors) and not item.negated and item.relation not in _LOOSE)
        if item.negated:
            truth = 1 - (truth / max((truth * peers).max(), 0.3)).clip(0, 1)
        return Truth(weight * np.log(doubt + truth), holds, confirms)

    def _truth(
        self, item: Constraint, phrase: Phrase, peers: np.ndarray, depth: int
    ) -> np.ndarray | None:
        """(M,), or None where the room cannot say."""
        if not all(map(self.presence.is_found, item.anchors)):
            return None
        anchors = [self.likelihood(anchor, depth + 1) for anchor in item.anchors]
        if item.is_ranking:
            return self._ranked(item, anchors, peers, max(phrase.count, 1))
        if anchors:
            return self._related(item, anchors, peers)
        return self._described(item, phrase, peers)

    def _described(self, item: Constraint, phrase: Phrase, peers: np.ndarray) -> np.ndarray | None:
        name, placement = item.relation, self.placement
        if name in grammar.COLORS:
            said = [item] if item.negated else [i for i in phrase.constraints if _is_color(i)]
            return self.colors.truth({color.relation for color in said})
        if name in PLACES:
            return placement.place(name)
        if name in ("square", "oblong"):
            return looks.shape_truth(name, placement.boxes)
        if name == "empty":
            return 1 - (placement.relation("carries") * self.presence.of(Phrase())).max(1)
        if (measure := looks.measure_of(name, placement.boxes)) is not None:
            return expit((measure - peers @ measure / peers.sum()) / 0.2)
        return None

    def _related(
        self, item: Constraint, anchors: list[np.ndarray], peers: np.ndarray
    ) -> np.ndarray | None:
        if item.relation == "same":
            # Where nothing tells the one that is left out from the others, none is.
            is_all = (anchors[0] >= 0.9)[peers > 0.5].all()
            return None if is_all else anchors[0] ** 2
        if item.relation == "between" and (len(anchors) > 1 or item.anchors[0].is_plural):
            first, second = (np.argsort(-anchors[end])[:_MAX_PAIRED] for end in (0, -1))
            pairs = np.outer(anchors[0][first], anchors[-1][second])
            return (self.placement.between(first, second) * pairs).max((1, 2))
        return (self.tie(item) * anchors[0]).max(1)

    def tie(self, item: Constraint) -> np.ndarray:
        """(M, M): how true the relation is of each object and each anchor."""
        name, placement = item.relation, self.placement
        if name in ("within", "beyond"):
            sign = 1 if name == "within" else -1
            return expit(sign * (item.limit - placement.gaps) / 0.02) * placement.distinct
        if name.endswith(" than"):
            measure = looks.measure_of(name.removesuffix("r than") + "st", placement.boxes)
            assert measure is not None
            return expit((measure[:, None] - measure) / 0.05 - 1) * placement.distinct
        return placement.relation("far" if name == "farthest" else name, self.gaze)

    def _ranked(
        self, item: Constraint, anchors: list[np.ndarray], peers: np.ndarray, wanted: int
    ) -> np.ndarray:
        name, placement, rank = item.relation, self.placement, item.rank
        if name in ("closest", "farthest") and anchors:
            return rankings.by_distance(placement, name, anchors[0], peers, rank, wanted)
        if name in ("leftmost", "rightmost", "middle"):
            return rankings.by_side(placement, name, self.gaze, peers, rank, wanted)
        if name == "alone":
            return 1 - (placement.relation("near") * peers).max(1)
        if name in ("closest", "farthest"):
            reach = np.linalg.norm(placement.places - self._standpoint, axis=1)
            reach = reach if name == "farthest" else -reach
            return 0.3 + 0.7 * rankings.by_measure(placement, reach, peers, rank, wanted)
        measure = looks.measure_of(name, placement.boxes)
        assert measure is not None
        return rankings.by_measure(placement, measure, peers, rank, wanted)


def _is_color(item: Constraint) -> bool:
    return item.relation in grammar.COLORS and not item.negated and item.may_be_of is None


def _distinct(phrase: Phrase) -> Iterator[Constraint]:
    """What is said twice counts once, and so do the colours of "the red and white chairs"."""
    seen = set()
    for item in phrase.constraints:
        key = ("color",) if _is_color(item) else (item.relation, item.negated, *item.anchors)
        if key not in seen and not (item.relation in grammar.COLORS and item.may_be_of):
            seen.add(key)
            yield item


def _softly(presence: np.ndarray) -> np.ndarray:
    """1 for what is about as likely as the likeliest, and soon 0 for the others."""
    return (1.5 * presence / presence.max()).clip(0, 1) ** 2
