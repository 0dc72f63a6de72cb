"""The annotation files of ScanRefer, Nr3D, Sr3D, Multi3DRefer, ViGiL3D and SceneVerse."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mmlang3d.io.tables import Row, read_rows
from mmlang3d.io.text import whole_number
from mmlang3d.structures import NO_OBJECT
from mmlang3d.structures.classes import plain_label
from mmlang3d.structures.reference import Anchors, Reference, split_words
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.files import PathLike
from mmlang3d.utils.limits import check_sentence

_REQUIRED = {
    "scan": ("scan_id", "scene_id"),
    "target": ("target_id", "object_id", "object_ids"),
    "text": ("utterance", "description", "sentence", "caption", "text", "query", "prompt"),
}
_OPTIONAL = {
    "kind": ("eval_type",),
    "targets": ("object_ids",),
    "scanrefer_tokens": ("token",),
    "referit3d_tokens": ("tokens",),
    "label": ("instance_type", "object_name", "target_class", "target_label"),
    "ann_id": ("ann_id", "assignmentid", "prompt_id"),
    "distractors": ("distractor_ids", "distractors_ids"),
    "stimulus": ("stimulus_id",),
    "relation": ("reference_type",),
    **{
        name: (name,)
        for name in (
            *("anchor_ids", "anchors_types", "path", "true_gt_id", "true_gt_anchor_names"),
            *("mentions_target_class", "correct_guess"),
        )
    },
}
# Each source's columns of names and of ids. CoT3DRef's names end with the target's.
_ANCHOR_COLUMNS = {
    "sr3d": ("anchors_types", "anchor_ids"),
    "human": ("true_gt_anchor_names", "true_gt_id"),
    "pseudo": ("path", "anchor_ids"),
}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_LIST_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[-+]?\d+(?:\.\d*)?""")
_MAX_LIST_CHARACTERS = 20_000


def read_references(path: PathLike) -> list[Reference]:
    """Every row of a file of sentences, in order. Nothing is filtered or merged."""
    rows = read_rows(Path(path), _REQUIRED, _OPTIONAL, ["target"], _refuse_embodiedscan)
    return [_reference(row, number) for number, row in enumerate(rows)]


def _refuse_embodiedscan(record: Mapping[str, Any], place: str) -> None:
    """Its columns would read as ours, and each id would then name another object."""
    is_like = "target" in record and not {"anchors", "distractor_ids"}.isdisjoint(record)
    if "text" in record and (is_like or "tokens_positive" in record):
        raise DataError(
            f"{place}: this is a sentence of EmbodiedScan. Its ids count from 1 and name its own "
            "boxes, not ScanNet's objects. docs/data.md says how to use it."
        )


def _reference(row: Row, number: int) -> Reference:
    fields, place = row.fields, row.place
    for name in ("scan", "text"):
        if not isinstance(fields[name], str):
            column = " or ".join(_REQUIRED[name])
            raise DataError(f"{place}: {column} must be text, not {fields[name]!r:.60}")
    caption_tokens = _words(fields.get("scanrefer_tokens"), place) or split_words(fields["text"])
    tokens = _words(fields.get("referit3d_tokens"), place) or caption_tokens
    for text in (fields["scan"], fields["text"], "".join(caption_tokens), "".join(tokens)):
        check_sentence(text, place)
    target_ids = _target_ids(row)
    if target_ids is None:
        target_id = whole_number(fields["target"], "the object id", place)
    else:
        target_id = target_ids[0] if target_ids else NO_OBJECT
    return Reference(
        scan_id=fields["scan"],
        target_id=target_id,
        target_ids=target_ids,
        kind=str(fields["kind"]) if "kind" in fields else None,
        is_vigil3d="prompt_id" in row.record,
        text=fields["text"],
        tokens=tokens,
        caption_tokens=caption_tokens,
        target_label=str(fields["label"]).replace("_", " ") if "label" in fields else None,
        ann_id=re.sub(r"\.0$", "", str(fields["ann_id"])) if "ann_id" in fields else None,
        distractor_ids=_distractors(fields, place),
        place=place,
        number=number,
        anchors=tuple(_anchors(fields, place)),
        relation=str(fields["relation"]) if "relation" in fields else None,
        mentions_target_class=_flag(fields, "mentions_target_class", place),
        correct_guess=_flag(fields, "correct_guess", place),
    )


def _target_ids(row: Row) -> tuple[int, ...] | None:
    """None in a file whose sentences each mean one object."""
    # ViGiL3D, which its prompt_id gives away, lists its targets under object_id.
    if "object_ids" in row.record or "prompt_id" in row.record:
        cell = row.fields.get("targets", row.fields.get("target", []))
        return _ids(cell, row.place, "object_ids")
    if "target" not in row.fields:
        raise DataError(f"{row.place}: no value for {' or '.join(_REQUIRED['target'])}")
    return None


def _flag(fields: dict[str, Any], name: str, place: str) -> bool:
    word = re.sub(r"[.,]0$", "", str(fields.get(name, True)).lower())
    if word not in _BOOLEANS:
        raise DataError(f"{place}: {name} must be True or False, not {fields[name]!r:.60}")
    return _BOOLEANS[word]


def _parsed_list(cell: Any) -> list[Any] | None:
    """A list, or one as Python, JSON or NumPy print it. It is parsed, never evaluated."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else None
    if len(cell) > _MAX_LIST_CHARACTERS or cell[:1] + cell[-1:] not in ("[]", "()"):
        return None
    for spelling in (cell, cell.translate(_STRAIGHT_QUOTES)):
        # NumPy prints no commas, and Python would join neighbouring strings into one.
        items = _LIST_ITEM.findall(spelling[1:-1])
        if _LIST_ITEM.sub("", spelling[1:-1]).strip(", ;\t\n"):
            continue
        try:
            return [ast.literal_eval(item) for item in items]
        except (SyntaxError, ValueError):
            continue
    return None


def _bare_list(cell: Any) -> list[Any] | None:
    """One value, or several between commas or semicolons, as typed without brackets or quotes."""
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return [cell]
    if (
        not isinstance(cell, str)
        or not re.fullmatch(r"\[?[\w\s,;.*+-]{1,2000}\]?", cell)
        or cell.startswith("[") != cell.endswith("]")
    ):
        return None
    return [item.strip() for item in re.split("[,;]", cell.strip("[]")) if item.strip()]


def _words(cell: Any, place: str, column: str = "tokens") -> tuple[str, ...]:
    words = [] if cell is None else _parsed_list(cell)
    if words is None and column != "tokens":
        words = _bare_list(cell)
    if words is None or not all(isinstance(word, str) for word in words):
        raise DataError(f"{place}: {column} must be a list of quoted words, not {cell!r:.60}")
    return tuple(words)


def _ids(cell: Any, place: str, column: str) -> tuple[int, ...]:
    items = _parsed_list(cell)
    if items is None:
        items = _bare_list(re.sub(r"(?<=\d) +(?=\d)", ",", cell) if isinstance(cell, str) else cell)
    if items is None:
        raise DataError(f"{place}: {column} must be a list of object ids, not {cell!r:.60}")
    return tuple(
        -1 if str(item) in ("-1", "-1.0") else whole_number(item, column, place) for item in items
    )


def _anchors(fields: dict[str, Any], place: str) -> Iterator[Anchors]:
    for source, (names_column, ids_column) in _ANCHOR_COLUMNS.items():
        if names_column not in fields or ids_column not in fields:
            continue
        names = _words(fields[names_column], place, names_column)
        ids = _ids(fields[ids_column], place, ids_column)
        if source != "sr3d":
            if len(ids) == len(names):  # CoT3DRef's ScanRefer file lists the target's id too
                ids = ids[:-1]
            names = names[:-1]
        if len(ids) != len(names):
            raise DataError(
                f"{place}: {names_column} names {len(names)} anchors, but {ids_column} has "
                f"{len(ids)}"
            )
        yield Anchors(source, tuple(plain_label(name.lstrip("*")) for name in names), ids)


def _distractors(fields: dict[str, Any], place: str) -> tuple[int, ...] | None:
    if "stimulus" not in fields:
        return (
            _ids(fields["distractors"], place, "distractor_ids")
            if "distractors" in fields
            else None
        )
    stimulus = fields["stimulus"]
    match = re.fullmatch(r".*?[^-\d][^-]*-(\d{1,9})-\d+((?:-\d{1,9})*)-?", str(stimulus))
    ids = tuple(int(part) for part in match[2].split("-")[1:]) if match else ()
    if match is None or int(match[1]) != len(ids) + 1:
        raise DataError(
            f"{place}: stimulus_id {stimulus!r:.80} is not scan-label-count-target-distractors, "
            "with a count that includes the target"
        )
    return ids
