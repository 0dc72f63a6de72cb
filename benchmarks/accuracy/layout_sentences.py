"""Closest and farthest sentences in Sr3D's manner, generated from labelled boxes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mmlang3d.io.annotations.boxes import BoxRow

MARGIN = 0.3  # metres by which the target must beat its runner-up
MAX_ALIKE = 6  # as in Sr3D
_NEVER_NAMED = {"wall", "floor", "ceiling", "object"}
_OPENINGS = ("the", "find the", "select the", "choose the", "pick the")
_WORDINGS = {
    "closest": ("closest to", "close to", "closer to", "near", "nearest to", "next to", "beside"),
    "farthest": ("farthest from", "far from", "far away from", "farther from", "away from"),
}


def distance_rows(
    scan_id: str, objects: Sequence[BoxRow], rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    """One row for each repeated class, anchor that is alone in its class, and clear relation."""
    by_label = defaultdict(list)
    for item in objects:
        if item.label not in _NEVER_NAMED:
            by_label[str(item.label)].append(item)
    anchors = [group[0] for group in by_label.values() if len(group) == 1]
    for label, group in by_label.items():
        if not 2 <= len(group) <= MAX_ALIKE:
            continue
        boxes = np.array([item.box for item in group])
        for anchor in anchors:
            apart = np.abs(boxes[:, :3] - anchor.box[:3]) - (boxes[:, 3:] + anchor.box[3:]) / 2
            gaps = np.linalg.norm(apart.clip(0), axis=1)
            for relation, ranked in (("closest", gaps), ("farthest", -gaps)):
                order = np.argsort(ranked)
                if ranked[order[1]] - ranked[order[0]] < MARGIN:
                    continue
                ids = [group[index].id for index in order]
                verb = "are" if label.endswith("s") else "is"
                opening, wording = rng.choice(_OPENINGS), rng.choice(_WORDINGS[relation])
                stimulus = [scan_id, label.replace(" ", "_"), len(ids), *ids]
                yield {
                    "scan_id": scan_id,
                    "target_id": ids[0],
                    "instance_type": label,
                    "utterance": f"{opening} {label} that {verb} {wording} the {anchor.label}",
                    "stimulus_id": "-".join(map(str, stimulus)),
                    "reference_type": relation,
                    "anchors_types": [anchor.label],
                    "anchor_ids": [anchor.id],
                }
