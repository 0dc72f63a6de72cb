"""Grounding scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .captioning import IOU_THRESHOLDS

_GROUPS = ("unique", "multiple", "easy", "hard", "view-dependent", "view-independent")


@dataclass(frozen=True)
class Outcome:
    """How one sentence fared. ``is_target`` is None where the choice was among proposals."""

    groups: tuple[str, ...]
    iou: float
    is_target: bool | None = None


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
