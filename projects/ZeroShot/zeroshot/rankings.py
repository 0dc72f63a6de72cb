"""How true a word is that compares objects of one kind, such as "leftmost". Shapes: M objects."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .relations import Relations

_LIKELIEST_ANCHORS = 4
_PER_PLACE = 1.5  # the log that is lost for each place from the wanted one
_NEARNESS = 0.45  # the power to which being near counts, beside the rank
_ALONE = 0.25  # how true "leftmost" is of an object with no rival to its right
_NOTICEABLE = 0.06  # the lead, as metres or the log of a ratio, that begins to count


@dataclass(frozen=True, eq=False)
class Ranking:
    """Attributes:
    same_kind: (M,) from 0 to 1, which objects are compared.
    rank: 2 for "second closest".
    wanted: how many may lead, as in "the two closest".
    """

    relations: Relations
    same_kind: np.ndarray
    rank: int
    wanted: int

    def by_measure(self, measure: np.ndarray, among: np.ndarray | float = 1.0) -> np.ndarray:
        """The object with the highest ``measure`` (M,) comes first."""
        same_kind = self.same_kind * among
        pairs = self.relations.placement.leaders(same_kind, measure)
        lead = measure[pairs.columns] - measure[pairs.rows]
        return self._at_rank(lead, same_kind[pairs.columns] * pairs.different)

    def by_distance(self, name: str, anchor: np.ndarray) -> np.ndarray:
        """For "closest" and "farthest". ``anchor`` (M,) is how likely each is the anchor."""
        likeliest = np.argsort(-anchor, kind="stable")[:_LIKELIEST_ANCHORS]
        pairs = self.relations.placement.paired_with(likeliest)
        best, nearness = np.zeros(len(anchor)), self.relations.measured("near", pairs)
        for column, row in enumerate(likeliest):
            distances, is_other = pairs.distances[:, column], pairs.distinct[:, column]
            measure = distances if name == "farthest" else -distances
            truth = is_other * self.by_measure(measure, is_other)
            if name == "closest" and self.rank == self.wanted == 1:
                truth = truth * nearness[:, column] ** _NEARNESS
            best = np.maximum(best, anchor[row] * truth)
        return best / max((best * self.same_kind).max(), 0.3)

    def by_side(self, name: str, gaze: np.ndarray | None) -> np.ndarray:
        """For "leftmost", "rightmost" and "middle". ``gaze`` (2,) is the speaker's, if known."""
        relations = self.relations
        pairs = relations.placement.neighbors(self.same_kind)
        rivals = self.same_kind[pairs.columns] * pairs.distinct
        if gaze is None:  # those across the room are not in its row
            rivals = rivals * relations.of("near", pairs) ** _NEARNESS
        further_right = -relations.rightward_by(pairs, gaze)
        if name == "middle":
            sides = [(expit(s * further_right / 0.1 - 2) * rivals).sum(1) for s in (1, -1)]
            is_flanked = np.minimum(*sides).clip(0, 1) * np.exp(-0.5 * abs(sides[0] - sides[1]))
            return np.maximum(is_flanked, 0.7 * relations.place("middle of room"))
        lead = further_right if name == "rightmost" else -further_right
        has_row = _ALONE + (1 - _ALONE) * (expit(-lead / 0.1) * rivals).sum(1).clip(0, 1)
        return self._at_rank(lead, rivals) * has_row

    def _at_rank(self, lead: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        """(M,): how nearly ``rank - 1`` of the ``rivals`` (M, K) are ahead, or under ``wanted``."""
        ahead = (expit(lead / _NOTICEABLE) * rivals).sum(1)
        if self.rank > 1:
            return np.exp(-_PER_PLACE * np.abs(ahead - (self.rank - 1)))
        return np.exp(-_PER_PLACE * (ahead - (self.wanted - 1)).clip(0))
