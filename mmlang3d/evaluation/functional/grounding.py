"""Grounding scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from mmlang3d.geometry.boxes import iou_matrix

from .captioning import IOU_THRESHOLDS

_GROUPS = ("unique", "multiple", "easy", "hard", "view-dependent", "view-independent")


@dataclass(frozen=True)
class Outcome:
    """How one sentence fared. ``is_target`` is None where the choice was among proposals."""

    groups: tuple[str, ...]
    iou: float
    is_target: bool | None = None


@dataclass(frozen=True)
class Matching:
    """How a sentence that may mean no object or several fared.

    Attributes:
        ious: of the predicted and ground-truth boxes, paired one to one for the greatest total.
        boxes: how many were predicted and are in the ground truth, together.
        is_answered: False for a row that a submission leaves out, which scores 0.
    """

    groups: tuple[str, ...]
    ious: tuple[float, ...]
    boxes: int
    is_answered: bool = True

    @classmethod
    def of(cls, predicted: ArrayLike, gt: ArrayLike, groups: Sequence[str] = ()) -> Matching:
        """From boxes (P, 6) and (G, 6)."""
        overlaps = iou_matrix(predicted, gt)
        paired = overlaps[linear_sum_assignment(overlaps, maximize=True)]
        return cls(tuple(groups), tuple(paired.tolist()), sum(overlaps.shape))

    def hits(self, threshold: float) -> int:
        return sum(iou >= threshold for iou in self.ious)

    def f1(self, threshold: float) -> float:
        """Multi3DRefer's score, from 0 to 1. No box for no target scores 1."""
        return 2 * self.hits(threshold) / self.boxes if self.boxes else float(self.is_answered)


def f1_scores(
    matchings: Sequence[Matching],
    thresholds: Sequence[float] = IOU_THRESHOLDS,
    pooled: bool = False,
) -> dict[str, float]:
    """``F1@k`` in percent, as a mean over sentences: overall, and as ``GROUP/F1@k``.

    Args:
        pooled: the overall score is one F1 of all rows' hits, false boxes and misses, as in
            ViGiL3D. The mean is then ``by sentence/F1@k``.
    """
    scores = {}
    groups = sorted({group for item in matchings for group in item.groups})
    for k in thresholds if matchings else ():
        scores[f"F1@{k}"] = 100 * fmean(item.f1(k) for item in matchings)
        if pooled:
            scores[f"by sentence/F1@{k}"] = scores[f"F1@{k}"]
            if boxes := sum(item.boxes for item in matchings):
                scores[f"F1@{k}"] = 200 * sum(item.hits(k) for item in matchings) / boxes
        for group in groups:
            members = (item for item in matchings if group in item.groups)
            scores[f"{group}/F1@{k}"] = 100 * fmean(item.f1(k) for item in members)
    return scores


def grounding_scores(
    outcomes: Sequence[Outcome], thresholds: Sequence[float] = IOU_THRESHOLDS
) -> dict[str, float]:
    """``accuracy`` and ``Acc@k`` in percent: overall, and as ``GROUP/...`` for each group."""
    scores = {}
    for group in ("", *_GROUPS):
        members = [item for item in outcomes if not group or group in item.groups]
        if not members:
            continue
        hits = {f"Acc@{k}": [item.iou >= k for item in members] for k in thresholds}
        if members[0].is_target is not None:
            hits = {"accuracy": [bool(item.is_target) for item in members], **hits}
        for name, flags in hits.items():
            scores[f"{group}/{name}".lstrip("/")] = 100 * sum(flags) / len(flags)
    return scores
