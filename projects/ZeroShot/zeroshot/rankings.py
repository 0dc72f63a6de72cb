"""How true a word is that compares objects of one kind, such as "leftmost". Shapes: M objects.

``peers`` (M,) says from 0 to 1 which objects are compared, and ``wanted`` how many may lead.
"""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from mmlang3d.geometry.placement import Placement, rightward, unit

_LIKELIEST_ANCHORS = 4
_PER_PLACE = 1.5  # the log that is lost for each place from the wanted one
_NEARNESS = 0.3  # the power to which being near counts, beside the rank
_ALONE = 0.4  # how true "leftmost" is of an object with no rival to its right


def by_measure(
    placement: Placement, measure: np.ndarray, peers: np.ndarray, rank: int, wanted: int
) -> np.ndarray:
    """The object with the highest ``measure`` (M,) comes first."""
    return _at_rank(_lead(measure), peers * placement.distinct, rank, wanted)


def by_distance(
    placement: Placement,
    name: str,
    anchor: np.ndarray,
    peers: np.ndarray,
    rank: int,
    wanted: int,
) -> np.ndarray:
    """For "closest" and "farthest". ``anchor`` (M,) is how likely each is the anchor."""
    best = np.zeros(len(peers))
    for row in np.argsort(-anchor)[:_LIKELIEST_ANCHORS]:
        distances, is_other = placement.distances[:, row], placement.distinct[row]
        measure = distances if name == "farthest" else -distances
        truth = is_other * by_measure(placement, measure, peers * is_other, rank, wanted)
        if name == "closest" and rank == wanted == 1:
            truth = truth * placement.relation("near")[:, row] ** _NEARNESS
        best = np.maximum(best, anchor[row] * truth)
    return best / max((best * peers).max(), 0.3)


def by_side(
    placement: Placement,
    name: str,
    gaze: np.ndarray | None,
    peers: np.ndarray,
    rank: int,
    wanted: int,
) -> np.ndarray:
    """For "leftmost", "rightmost" and "middle". ``gaze`` (2,) is the speaker's, if it is known."""
    rivals = peers * placement.distinct
    if gaze is None:
        gaze = placement.shared_gazes
        rivals = rivals * placement.relation("near") ** _NEARNESS  # not those across the room
    further_right = -(placement.offsets * rightward(unit(gaze))).sum(-1)
    if name == "middle":
        sides = [(expit(s * further_right / 0.1 - 2) * rivals).sum(1) for s in (1, -1)]
        is_flanked = np.minimum(*sides).clip(0, 1) * np.exp(-0.5 * abs(sides[0] - sides[1]))
        return np.maximum(is_flanked, 0.7 * placement.place("middle of room"))
    lead = further_right if name == "rightmost" else -further_right
    has_row = _ALONE + (1 - _ALONE) * (expit(-lead / 0.1) * rivals).sum(1).clip(0, 1)
    return _at_rank(lead, rivals, rank, wanted) * has_row


def _lead(values: np.ndarray) -> np.ndarray:
    """(M, M): by how much the column's object is ahead of the row's."""
    return values[None] - values[:, None]


def _at_rank(lead: np.ndarray, rivals: np.ndarray, rank: int, wanted: int) -> np.ndarray:
    """(M,): how nearly ``rank - 1`` of the ``rivals`` (M, M) are ahead, or under ``wanted``."""
    ahead = (expit(lead / 0.06) * rivals).sum(1)
    if rank > 1:
        return np.exp(-_PER_PLACE * np.abs(ahead - (rank - 1)))
    return np.exp(-_PER_PLACE * (ahead - (wanted - 1)).clip(0))
