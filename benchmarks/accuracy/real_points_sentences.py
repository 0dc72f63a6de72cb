"""Sentences that our template generator makes up about a real scan's labelled objects.

People's sentences are too few to teach ViewSRD what "closest" or "on the left" mean. These come
with every anchor's id. Lengths are metres.
"""

from __future__ import annotations

import zlib
from dataclasses import dataclass

import numpy as np
import shapely

from mmlang3d.language.kinds import is_a
from mmlang3d.structures import Scan, boxes_of
from mmlang3d.structures.classes import plain_label
from mmlang3d.synthetic.labelling import SeenObject
from mmlang3d.synthetic.layouts.items import Item
from mmlang3d.synthetic.sentences.templates import TemplateGenerator
from mmlang3d.synthetic.sketch import RoomSketch

_MAX_WORDS = 14  # a short sentence has one or two relations, which are sooner learned
_SHELL = ("wall", "floor", "ceiling")
# The way into the room from its walls at the least x, least y, most x and most y.
_INWARD = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])


@dataclass(frozen=True, eq=False)
class _RealObject(SeenObject):
    name: str

    @property
    def label(self) -> str:
        return self.name


def template_rows(scan: Scan, tries: int) -> list[dict[str, object]]:
    """Rows in Sr3D's form, from about one in four ``tries``. The room counts as a rectangle."""
    low, high = np.percentile(scan.points[:, :2], (0.5, 99.5), axis=0)
    seen = set(np.unique(scan.object_ids))
    kept = [o for o in scan.objects if o.id in seen and o.label and o.label not in _SHELL]
    objects: list[SeenObject] = []
    for number, (own, box) in enumerate(zip(kept, boxes_of(kept), strict=True)):
        label, points = plain_label(own.label or ""), scan.points[scan.object_ids == own.id]
        x, y = _seat_front(points) if is_a(label, "chair", "couch") else _front(box, low, high)
        underside = box[:3] - (0, 0, box[5] / 2)
        item = Item("litter", [], box[3:], "", "", underside, float(np.arctan2(-x, y)))
        objects.append(_RealObject(number, item, box, "", label))
    rng = np.random.default_rng(zlib.crc32(scan.id.encode()))
    templates = TemplateGenerator(RoomSketch(objects, shapely.box(*low, *high)), rng)
    return [
        {
            "scan_id": scan.id,
            "target_id": kept[sentence.targets[0]].id,
            "utterance": sentence.text,
            "anchors_types": [objects[anchor].label for anchor in sentence.anchors],
            "anchor_ids": [kept[anchor].id for anchor in sentence.anchors],
        }
        for sentence in templates.puzzles(tries)
        if len(sentence.text.split()) <= _MAX_WORDS
    ]


def _seat_front(points: np.ndarray) -> np.ndarray:
    """(2,): away from the backrest, which is the highest part."""
    is_high = points[:, 2] >= np.percentile(points[:, 2], 80)
    return points[:, :2].mean(0) - points[is_high, :2].mean(0)


def _front(box: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(2,): away from the nearest wall."""
    return _INWARD[np.r_[box[:2] - low, high - box[:2]].argmin()]
