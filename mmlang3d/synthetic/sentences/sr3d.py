"""Sentences in Sr3D's manner and form: each picks one of several objects with the same label."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np

from mmlang3d.synthetic.data_root import Rows
from mmlang3d.synthetic.labelling import LabelledRoom

_CLEAR_MARGIN = 0.4  # metres by which a closest or farthest object beats its runner-up
_COMMANDS = ("the {} that is", "find the {} that is", "select the {} that is", "choose the {}")
_WORDINGS = {
    "closest": ("closest to", "nearest to", "near"),
    "farthest": ("farthest from", "far from", "far away from"),
    "between": ("between", "in the middle of", "in the center of"),
}
_COLUMNS = (
    *("scan_id", "target_id", "utterance", "stimulus_id", "reference_type", "instance_type"),
    *("anchors_types", "anchor_ids"),
)


def sr3d_rows(room: LabelledRoom, rng: np.random.Generator) -> Rows:
    """Every clear closest, farthest and between sentence whose anchors are unique in the room."""
    labels = [item.label for item in room.objects]
    centers, counts = np.array([item.box[:2] for item in room.objects]), Counter(labels)
    anchors = [index for index, label in enumerate(labels) if counts[label] == 1]
    rows = []
    for label in (label for label, count in counts.items() if count > 1):
        group = [index for index, other in enumerate(labels) if other == label]
        for target, used, kind in _relations(centers, group, anchors):
            names = [labels[anchor] for anchor in used]
            opening, wording = rng.choice(_COMMANDS).format(label), rng.choice(_WORDINGS[kind])
            text = f"{opening} {wording} the {' and the '.join(names)}"
            ids = [target, *(index for index in group if index != target)]
            stimulus = "-".join(map(str, [room.scan.id, label.replace(" ", "_"), len(ids), *ids]))
            values = (room.scan.id, target, text, stimulus, kind, label, names, used)
            rows.append(dict(zip(_COLUMNS, values, strict=True)))
    return rows


def write_sr3d(path: Path, rows: Rows) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, _COLUMNS)
        writer.writeheader()
        writer.writerows(rows)


def _relations(
    centers: np.ndarray, group: list[int], anchors: list[int]
) -> Iterator[tuple[int, list[int], str]]:
    """Each target in ``group`` with the anchors and the relation that single it out."""
    for anchor in anchors:
        distances = np.linalg.norm(centers[group] - centers[anchor], axis=1)
        for kind, ranked in (("closest", distances), ("farthest", -distances)):
            first, second = np.argsort(ranked)[:2]
            if ranked[second] - ranked[first] > _CLEAR_MARGIN:
                yield group[first], [anchor], kind
    for pair in map(list, combinations(anchors, 2)):
        inside = [index for index in group if _is_between(centers[index], *centers[pair])]
        if len(inside) == 1:
            yield inside[0], pair, "between"


def _is_between(point: np.ndarray, start: np.ndarray, end: np.ndarray) -> bool:
    line = end - start
    share = (point - start) @ line / (line @ line)
    return bool(0.2 < share < 0.8 and np.linalg.norm(start + share * line - point) < 0.5)
