"""ScanRefer, Nr3D and Sr3D annotation files."""

from __future__ import annotations

import ast
import re
from pathlib import Path
from typing import Any

from ...errors import DataError
from ...files import PathLike
from ...structures.reference import Reference, split_words
from .tables import Row, read_rows
from .text import whole_number

_REQUIRED = {
    "scan": ("scan_id", "scene_id"),
    "target": ("target_id", "object_id"),
    "text": ("utterance", "description", "sentence"),
}
_OPTIONAL = {
    "scanrefer_tokens": ("token",),
    "referit3d_tokens": ("tokens",),
    "label": ("instance_type", "object_name"),
    "ann_id": ("ann_id", "assignmentid"),
    "stimulus": ("stimulus_id",),
}
_MAX_LIST_CHARACTERS = 20_000


def read_references(path: PathLike) -> list[Reference]:
    """Every row of a ScanRefer, Nr3D or Sr3D file, in order. Nothing is filtered or merged."""
    return [_reference(row) for row in read_rows(Path(path), _REQUIRED, _OPTIONAL)]


def _reference(row: Row) -> Reference:
    fields, place = row.fields, row.place
    for name in ("scan", "text"):
        if not isinstance(fields[name], str):
            column = " or ".join(_REQUIRED[name])
            raise DataError(f"{place}: {column} must be text, not {fields[name]!r:.60}")
    caption_tokens = _words(fields.get("scanrefer_tokens"), place) or split_words(fields["text"])
    return Reference(
        scan_id=fields["scan"],
        target_id=whole_number(fields["target"], "the object id", place),
        text=fields["text"],
        tokens=_words(fields.get("referit3d_tokens"), place) or caption_tokens,
        caption_tokens=caption_tokens,
        target_label=str(fields["label"]).replace("_", " ") if "label" in fields else None,
        ann_id=re.sub(r"\.0$", "", str(fields["ann_id"])) if "ann_id" in fields else None,
        distractor_ids=_distractors(fields["stimulus"], place) if "stimulus" in fields else None,
        place=place,
    )


def _words(cell: Any, place: str) -> tuple[str, ...]:
    """A list of strings, or such a list written as a literal. It is parsed, never evaluated."""
    if cell is None:
        return ()
    words = cell
    if isinstance(cell, str) and len(cell) <= _MAX_LIST_CHARACTERS:
        try:
            words = ast.literal_eval(cell)
        except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
            words = None
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise DataError(f"{place}: tokens must be a list of quoted words, not {cell!r:.60}")
    return tuple(words)


def _distractors(stimulus: Any, place: str) -> tuple[int, ...]:
    match = re.fullmatch(r".*?[^-\d][^-]*-(\d{1,9})-\d+((?:-\d{1,9})*)-?", str(stimulus))
    ids = tuple(int(part) for part in match[2].split("-")[1:]) if match else ()
    if match is None or int(match[1]) != len(ids) + 1:
        raise DataError(
            f"{place}: stimulus_id {stimulus!r:.80} is not scan-label-count-target-distractors, "
            "with a count that includes the target"
        )
    return ids
