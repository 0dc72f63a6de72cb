"""What the pictures of a ``Room`` and of its answers show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import partial

from mmlang3d.geometry.floor import storey_of
from mmlang3d.language.sentences import shown_caption
from mmlang3d.structures import boxes_of
from mmlang3d.structures.room import Answer, Instance, Room, RoomObject
from mmlang3d.visualization.picture import (
    AnswerRow,
    DrawnBox,
    Picture,
    ShownAnswer,
    beside_ground_truth,
)

_FEWEST_SHOWN, _MOST_SHOWN = 5, 40  # of a storey's detections, at first
_EDITED = ("center", "size", "yaw", "next_labels")


def picture_of(room: Room, answers: Sequence[Answer] = ()) -> Picture:
    """The room's objects under their own ids, and beside them its labelled ones."""
    first = _shown_at_first(room)
    pairs = zip(room.instances, room.objects, strict=True)
    boxes = [_box(room, item, described, item.id not in first) for item, described in pairs]
    scan, shown = room.scan, tuple(map(shown_answer, answers))
    panels = beside_ground_truth(boxes, _gt_boxes(room))
    return Picture(
        room.name, scan.points, scan.colors, panels, scan.normals, room.mesh, shown, room.floors
    )


def shown_answer(answer: Answer) -> ShownAnswer:
    """The matches and their anchors; or else what was not found, and the nearest candidate."""
    scores = {item["id"]: item["score"] for item in answer["objects"]}
    lacking = "".join(f" Not found: {name}." for name in answer["missing_anchors"])
    if (nearest := answer["nearest"]) is not None:
        row = AnswerRow(nearest, "nearest", scores[nearest], "the nearest candidate")
        return ShownAnswer(answer["sentence"], f"Not found: {answer['missing']}.{lacking}", [row])
    lacking += "".join(f" Does not hold: {words}." for words in answer["unmet_relations"])
    rows = [AnswerRow(number, "target", scores[number], "") for number in answer["matches"]]
    verdict = "1 match." if len(rows) == 1 else f"{len(rows)} matches, which share the probability."
    rows += [
        AnswerRow(item["id"], "anchor", item["score"], f"anchor: {item['mention']}")
        for item in answer["anchors"]
        if item["id"] not in answer["matches"]
    ]
    return ShownAnswer(answer["sentence"], verdict + lacking, rows)


def _shown_at_first(room: Room) -> set[int]:
    """The ids of the most confident objects, with all that the user gave or corrected."""
    shown, ranks = set(), Counter[int]()
    for item in sorted(room.instances, key=lambda item: -item.score):
        storey = int(storey_of(item.box[2], room.floors))
        if item.score >= 1 or ranks[storey] < (_MOST_SHOWN if item.is_confident else _FEWEST_SHOWN):
            shown.add(item.id)
        ranks[storey] += 1
    return shown


def _box(room: Room, item: Instance, described: RoomObject, is_hidden: bool) -> DrawnBox:
    guesses = "".join(f", {guess['label']} {guess['score']:.2f}" for guess in item.next_labels)
    return DrawnBox(
        item.box,
        shown_caption(item.caption, item.label),
        float(item.score),
        number=item.id,
        name=item.label,
        note=f"Label: {item.label} {item.label_score:.2f}{guesses}" if item.label_probs else "",
        is_hidden=is_hidden,
        is_confident=item.is_confident,
        oriented=item.oriented,
        rows_among=partial(room.rows_among, item),
        has_mask=item.own_points is not None,
        details={key: value for key, value in described.items() if key in _EDITED},
    )


def _gt_boxes(room: Room) -> list[DrawnBox]:
    shell = ("wall", "floor", "ceiling")
    objects = [item for item in room.scan.objects if item.has_box and item.label not in shell]
    rows = zip(boxes_of(objects), objects, strict=True)
    return [DrawnBox(box, item.label or "object", number=item.id) for box, item in rows]
