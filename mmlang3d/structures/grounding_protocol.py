"""Which rows the grounding benchmarks count, and how they group them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from . import CLASSES, NO_CLASS, Reference, ScanObject

REFERIT3D_MAX_TOKENS = 24


def counts_in_referit3d(
    reference: Reference,
    testing: bool,
    max_tokens: int | None = REFERIT3D_MAX_TOKENS,
    correct_guess_only: bool = False,
) -> bool:
    """The filters of ReferIt3D's own loader."""
    return (
        reference.mentions_target_class
        and (max_tokens is None or len(reference.tokens) <= max_tokens)
        and (reference.correct_guess or not correct_guess_only)
        and not (testing and reference.distractor_ids == ())
    )


def with_distractors(row: Reference, objects: Sequence[ScanObject]) -> Reference:
    """Where the file does not list them, they are the scan's other objects with the same label."""
    if row.distractor_ids is not None:
        return row
    kinds = {item.id: item.label or item.nyu40id for item in objects}
    others = (
        i for i, kind in kinds.items() if i != row.target_id and kind == kinds.get(row.target_id)
    )
    return replace(row, distractor_ids=tuple(others) if row.target_id in kinds else None)


def referit3d_groups(reference: Reference) -> tuple[str, ...]:
    view = "view-dependent" if reference.is_view_dependent else "view-independent"
    return (view,) if reference.is_hard is None else ("hard" if reference.is_hard else "easy", view)


def scanrefer_groups(targets: Sequence[ScanObject]) -> list[tuple[str, ...]]:
    """For the targets of all of one scan's rows: is each alone in its class among those?"""
    classes = {item.id: _scanrefer_class(item) for item in targets}
    counts = Counter(classes.values())
    return [("unique" if counts[classes[item.id]] == 1 else "multiple",) for item in targets]


def _scanrefer_class(item: ScanObject) -> int:
    return CLASSES.index("others") if item.class_index == NO_CLASS else item.class_index


def kind_of_sentence(reference: Reference) -> str:
    """The group of a sentence that may mean no object or several."""
    count = 1 if reference.target_ids is None else len(reference.target_ids)
    return reference.kind or ("no target", "one target", "several targets")[min(count, 2)]
