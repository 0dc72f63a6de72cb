"""``pred_val.json`` and ``corpus_val.json``, which Scan2Cap's and Vote2Cap-DETR's tests write.

Both go from ``scene|object id|object name`` to a list of sentences, and neither has boxes.
"""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from mmlang3d.evaluation.functional.captioning import Sentences, with_markers
from mmlang3d.io.annotations.descriptions import references_by_scan
from mmlang3d.io.scannet.metadata import scans_of_split
from mmlang3d.io.text import read_json, read_text, whole_number
from mmlang3d.structures.classes import plain_label
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.files import PathLike
from mmlang3d.utils.limits import check_sentence

from .box_lists import report_coverage

_KEY = "scene|object id|object name"


class _Described(NamedTuple):
    label: str
    sentences: list[tuple[str, ...]]  # each as its words, without the markers


ByObject = dict[tuple[str, int], _Described]  # by scan id and object id


def is_by_object(path: PathLike) -> bool:
    """Whether the file is of this kind, going by its first key."""
    before, _, rest = read_text(Path(path)).partition('"')
    return before.strip() == "{" and "|" in rest.partition('"')[0]


def join_matched_captions(
    path: PathLike,
    ann_file: PathLike,
    split_file: PathLike | None = None,
    check_labels: bool = True,
) -> tuple[list[Sentences], list[str | None]]:
    """Each described object's references, and its caption or None. They are joined by key."""
    predicted, described = _read_by_object(path), _references(ann_file, split_file)
    captions: list[str | None] = []
    for key, (label, _) in described.items():
        claimed, sentences = predicted.get(key, _Described("", [()]))
        place = f"{path}, object {key[1]} of {key[0]}"
        if len(sentences) != 1:
            raise DataError(
                f"{place}: {len(sentences)} captions, not one. corpus_val.json holds references, "
                "and serves as --ann."
            )
        if check_labels and claimed and label and claimed != label:
            raise DataError(
                f"{place}: label mismatch: {claimed!r} here, but {label!r} in {ann_file}. If the "
                "names merely differ, pass --no-check-labels."
            )
        captions.append(" ".join(sentences[0]) or None)
    absent, strangers = described.keys() - predicted.keys(), predicted.keys() - described.keys()
    report_coverage(path, len(absent), len(described), sorted(strangers))
    return [item.sentences for item in described.values()], captions


def _references(ann_file: PathLike, split_file: PathLike | None) -> ByObject:
    if is_by_object(ann_file):
        described = _read_by_object(ann_file)
        scans = {scan_id for scan_id, _ in described}
        scans = scans_of_split(split_file, scans, ann_file) if split_file else scans
        return {key: item for key, item in described.items() if key[0] in scans}
    described = {}
    for scan_id, rows in references_by_scan(ann_file, split_file).items():
        for row in rows:
            if row.target_ids is not None and len(row.target_ids) != 1:
                raise DataError(f"{row.place}: a caption describes one object")
            blank = _Described(plain_label(row.target_label or ""), [])
            described.setdefault((scan_id, row.target_id), blank)[1].append(row.caption_tokens)
    return described


def _read_by_object(path: PathLike) -> ByObject:
    found: ByObject = {}
    for name, texts in read_json(Path(path)).items():
        place, parts = f"{path}, {name:.80}", name.split("|", 2)
        texts = [texts] if isinstance(texts, str) else texts
        is_text = isinstance(texts, list) and texts and all(isinstance(t, str) for t in texts)
        if len(parts) != 3 or not is_text:
            raise DataError(f"{place}: expected the key {_KEY}, and a list of sentences")
        key = (parts[0].strip(), whole_number(parts[1], "the object id", place))
        if key in found:
            raise DataError(f"{place}: a second entry for this object")
        for text in texts:
            check_sentence(text, place)
        sentences = [tuple(with_markers(text).split()[1:-1]) for text in texts]
        found[key] = _Described(plain_label(parts[2]), sentences)
    return found
