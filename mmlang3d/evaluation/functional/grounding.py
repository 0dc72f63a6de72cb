"""Grounding scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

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


def matching_f1(predicted: ArrayLike, true: ArrayLike, threshold: float) -> float:
    """Multi3DRefer's score of one sentence, from 0 to 1, for boxes (P, 6) and (G, 6).

    Boxes are paired one to one for the greatest total IoU. No answer to no target scores 1.
    """
    overlaps = iou_matrix(predicted, true)
    if not overlaps.size:
        return float(overlaps.shape == (0, 0))
    hits = (overlaps[linear_sum_assignment(overlaps, maximize=True)] >= threshold).sum()
    return float(2 * hits / sum(overlaps.shape))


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
