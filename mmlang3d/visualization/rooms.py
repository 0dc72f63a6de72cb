"""What the pictures of a ``Room`` and of its answers show."""

from __future__ import annotations

from collections.abc import Sequence

from mmlang3d.language.sentences import as_prose
from mmlang3d.structures import boxes_of
from mmlang3d.structures.room import Answer, Room, RoomObject

from .picture import DrawnBox, Picture, beside_truth


def shown_caption(caption: str, label: str) -> str:
    """A caption as a sentence. A bare label stays as it is."""
    return caption if caption == label else as_prose(caption)


def picture_of(room: Room, answers: Sequence[Answer] = ()) -> Picture:
    """The ``answers``, or without any the room's objects; and beside them its labelled ones."""
    drawn = answer_boxes(room, answers) if answers else _object_boxes(room)
    panels = beside_truth(drawn, _true_boxes(room))
    if unmatched := [answer["sentence"] for answer in answers if not answer["matches"]]:
        panels = {f"No match for {'; '.join(unmatched)!r:.90}": panels.pop("Prediction"), **panels}
    scan = room.scan
    return Picture(room.name, scan.points, scan.colors, panels, scan.normals, room.mesh)


def answer_boxes(room: Room, answers: Sequence[Answer]) -> list[DrawnBox]:
    """The answers' matches and anchors, and then every other object in outline."""
    shown, used = [], set()
    for answer in answers:
        matches = [item for item in answer["objects"] if item["id"] in answer["matches"]]
        parts: list[tuple[RoomObject, str, str]]
        parts = [(item, answer["sentence"], "target") for item in matches]
        if matches:
            parts += [(item, f"anchor: {item['mention']}", "anchor") for item in answer["anchors"]]
        for item, text, role in parts:
            score = item["score"] if len(matches) == 1 else None
            shown.append(DrawnBox(room.instance(item["id"]).box, text, score, role=role))
            used.add(item["id"])
    return shown + [
        DrawnBox(item.box, shown_caption(item.caption, item.label), listed=False)
        for item in room.instances
        if item.id not in used
    ]


def _object_boxes(room: Room) -> list[DrawnBox]:
    return [
        DrawnBox(item.box, shown_caption(item.caption, item.label), item.score)
        for item in room.instances
    ]


def _true_boxes(room: Room) -> list[DrawnBox]:
    shell = ("wall", "floor", "ceiling")
    objects = [item for item in room.scan.objects if item.has_box and item.label not in shell]
    rows = zip(boxes_of(objects), objects, strict=True)
    return [DrawnBox(box, item.label or f"object {item.id}") for box, item in rows]
