"""The geometric scorer: how true each thing that a sentence says is of each of M objects."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mmlang3d.geometry.placement import Pairs, unit

from . import lexicon, looks
from .looks import Colors
from .presence import Presence
from .rankings import Ranking
from .relations import Relations
from .request import PLACES, Constraint, Phrase, Request

# How often each kind of statement is untrue of the object meant, as we measure it.
_ERROR_RATES = {"mentioned": 0.3, "with": 0.2, "facing": 0.2, "faced": 0.3, "opposite": 0.3}
_ERROR_RATES |= {"leftmost": 0.15, "rightmost": 0.15, "middle": 0.2, "wall": 0.15, "hung": 0.15}
_USUAL_ERROR_RATE = 0.025
# The words of place that speakers use more strictly than ``Relations`` measures them.
_STRICT = "next near left right front behind on above under between corner wall"
_WEIGHTS = dict.fromkeys([*_STRICT.split(), "middle of room"], 1.4)
_WEIGHTS |= {"in": 0.6, "highest": 0.6, "lowest": 0.7, "floor": 2.0}
_MISSED = 0.005  # how present an anchor is that the detector missed
_ANCHOR_TRUST = 0.7  # of what is said of an anchor among detections
_ANCHOR_SIZE = 0.2  # the power to which a detection's volume makes it the likelier anchor
# Of a constraint that may as well describe the anchor before it, if there are several such or one.
_OF_SEVERAL, _OF_ONE = 0.5, 0.9
_HOLDS = 0.4  # from here on a plural takes an object in
_MAX_DEPTH = 2
_KIND_SLACK = (
    2.5  # how much less likely than the likeliest an object may be, and still count as of its kind
)


@dataclass(frozen=True, eq=False)
class Score:
    """Of one constraint, ``item``. Each array is (M,).

    Attributes:
        truth: from 0 to 1, before any denial; None where the room lacks an anchor.
        evidence: a log, to be added up.
        holds: whether a plural takes each in.
    """

    item: Constraint
    truth: np.ndarray | None
    evidence: np.ndarray
    holds: np.ndarray


class Scorer:
    """One sentence in one room. ``same_kind`` (M,) softly marks what a phrase may mean."""

    def __init__(
        self, request: Request, presence: Presence, relations: Relations, colors: Colors
    ) -> None:
        self.presence, self.relations, self.colors = presence, relations, colors
        self.placement = placement = relations.placement
        self._likelihoods: dict[Phrase, np.ndarray] = {}
        self.gaze: np.ndarray | None = None
        self._standpoint = placement.middle
        if request.looking_from and presence.is_found(request.looking_from):
            self._standpoint = placement.places[self.likelihood(request.looking_from).argmax()]
            self.gaze = unit(placement.middle - self._standpoint)
        if request.looking_at and presence.is_found(request.looking_at):
            self.gaze = unit(self.likelihood(request.looking_at) ** 2 @ relations.gazes)

    def likelihood(self, anchor: Phrase, depth: int = 1) -> np.ndarray:
        """(M,), with 1 for its likeliest object."""
        if anchor not in self._likelihoods:
            presence = self.presence.of(anchor)
            scores = self.scores(anchor, depth) if depth <= _MAX_DEPTH else []
            logits, support = np.log(presence), sum(score.evidence for score in scores)
            if self.presence.is_certain:
                logits += support - 20 * (presence < 0.5 * presence.max())
            else:
                volumes = self.placement.sizes.prod(1)
                logits += _ANCHOR_TRUST * support + _ANCHOR_SIZE * np.log(volumes)
            self._likelihoods[anchor] = np.exp(logits - logits.max())
        return self._likelihoods[anchor]

    def scores(self, phrase: Phrase, depth: int = 0) -> list[Score]:
        """Rankings come last: "the left chair at the desk" is the left of those at the desk."""
        presence = self.presence.of(phrase)
        same_kind = _softly(presence)
        found: list[Score] = []
        for item in sorted(_distinct(phrase), key=lambda item: item.is_ranking):
            if item.is_ranking:
                fit = sum((score.evidence for score in found), np.zeros(len(same_kind)))
                same_kind = _softly(presence * np.exp(fit - fit.max()))
            truth = self._truth(item, phrase, same_kind, depth)
            if truth is not None:
                if item.of_group and item.anchors and not (phrase.is_plural or item.is_ranking):
                    truth = self._shared(truth, same_kind)
                found.append(self._weighed(item, truth, same_kind))
            elif item.anchors and item.relation != "mentioned":
                found.append(
                    Score(item, None, 0 * same_kind, np.full(len(same_kind), item.negated))
                )
        return found

    def _shared(self, truth: np.ndarray, same_kind: np.ndarray) -> np.ndarray:
        """Of "the four chairs by the window", only the first need be by it."""
        for _ in range(3):
            truth = np.maximum(truth, self.relations.with_any("near", truth * same_kind))
        return truth

    def _weighed(self, item: Constraint, truth: np.ndarray, same_kind: np.ndarray) -> Score:
        error_rate = _ERROR_RATES.get(item.relation, _USUAL_ERROR_RATE)
        weight = _WEIGHTS.get(item.relation, 1.0)
        if item.anchors:  # the less confidently its anchor was found, the less a relation says
            error_rate += _MISSED / min(self.presence.of(anchor).max() for anchor in item.anchors)
        holds, fit = (truth >= _HOLDS) != item.negated, truth
        if item.may_be_of is not None:
            has_choice = _softly(self.presence.of(item.may_be_of)).sum() > 1.5
            weight *= _OF_SEVERAL if has_choice else _OF_ONE
            holds |= has_choice
        if item.negated:
            fit = 1 - (truth / max((truth * same_kind).max(), 0.3)).clip(0, 1)
        return Score(item, truth, weight * np.log(error_rate + fit), holds)

    def _truth(
        self, item: Constraint, phrase: Phrase, same_kind: np.ndarray, depth: int
    ) -> np.ndarray | None:
        """(M,), or None where the room cannot say."""
        if not all(map(self.presence.is_found, item.anchors)):
            return None
        anchors = [self.likelihood(anchor, depth + 1) for anchor in item.anchors]
        if item.is_ranking:
            ranking = Ranking(self.relations, same_kind, item.rank, max(phrase.count, 1))
            return self._ranked(item.relation, anchors, ranking)
        if anchors:
            return self._related(item, anchors, same_kind)
        return self._described(item, phrase, same_kind)

    def _described(
        self, item: Constraint, phrase: Phrase, same_kind: np.ndarray
    ) -> np.ndarray | None:
        name, boxes = item.relation, self.placement.boxes
        if name in lexicon.COLORS:
            said = [item] if item.negated else [i for i in phrase.constraints if _is_color(i)]
            return self.colors.truth({color.relation for color in said})
        if name in PLACES:
            return self.relations.place(name)
        if name in ("square", "oblong"):
            return looks.shape_truth(name, boxes)
        if name == "empty":
            return 1 - self.relations.with_any("carries", self.presence.of(Phrase()))
        if (measure := looks.measure_of(name, boxes)) is not None:
            return expit((measure - same_kind @ measure / same_kind.sum()) / 0.2)
        return None

    def _related(
        self, item: Constraint, anchors: list[np.ndarray], same_kind: np.ndarray
    ) -> np.ndarray | None:
        if item.relation == "same":
            # Where nothing tells the one that is left out from the others, none is.
            is_all = (anchors[0] >= 0.9)[same_kind > 0.5].all()
            return None if is_all else anchors[0] ** 2
        if item.relation == "between" and (len(anchors) > 1 or item.anchors[0].is_plural):
            return self.relations.between(anchors[0], anchors[-1])
        pairs = self.placement.neighbors(anchors[0])
        truths = self.tie(item, pairs) * anchors[0][pairs.columns]
        # Among detections, each doubtful anchor is one more chance that the relation holds.
        return truths.max(1) if self.presence.is_certain else 1 - (1 - truths).prod(1)

    def tie(self, item: Constraint, pairs: Pairs) -> np.ndarray:
        """(M, K): how true the relation is of each of the ``pairs``."""
        name = item.relation
        if name in ("within", "beyond"):
            sign = 1 if name == "within" else -1
            return expit(sign * (item.limit - pairs.gaps) / 0.02) * pairs.distinct
        if name.endswith(" than"):
            measure = looks.measure_of(name.removesuffix("r than") + "st", self.placement.boxes)
            assert measure is not None
            return expit((measure[pairs.rows] - measure[pairs.columns]) / 0.05 - 1) * pairs.distinct
        return self.relations.of("far" if name == "farthest" else name, pairs, self.gaze)

    def _ranked(self, name: str, anchors: list[np.ndarray], ranking: Ranking) -> np.ndarray:
        if name in ("closest", "farthest") and anchors:
            return ranking.by_distance(name, anchors[0])
        if name in ("leftmost", "rightmost", "middle"):
            return ranking.by_side(name, self.gaze)
        if name == "alone":
            return 1 - self.relations.with_any("near", ranking.same_kind)
        if name in ("closest", "farthest"):
            reach = np.linalg.norm(self.placement.places - self._standpoint, axis=1)
            return 0.3 + 0.7 * ranking.by_measure(reach if name == "farthest" else -reach)
        measure = looks.measure_of(name, self.placement.boxes)
        assert measure is not None
        return ranking.by_measure(measure)


def _is_color(item: Constraint) -> bool:
    return item.relation in lexicon.COLORS and not item.negated and item.may_be_of is None


def _distinct(phrase: Phrase) -> Iterator[Constraint]:
    """What is said twice counts once, and so do the colours of "the red and white chairs"."""
    seen = set()
    for item in phrase.constraints:
        key = ("color",) if _is_color(item) else (item.relation, item.negated, *item.anchors)
        if key not in seen and not (item.relation in lexicon.COLORS and item.may_be_of):
            seen.add(key)
            yield item


def _softly(presence: np.ndarray) -> np.ndarray:
    """1 for what is about as likely as the likeliest, and soon 0 for the others."""
    return (_KIND_SLACK * presence / presence.max()).clip(0, 1) ** 2
