"""Score what a user gets by default for real rooms, given as bare points: every object, every row.

MMLANG3D_TEST_DATA names the data. Choose by instances/train and rooms/tune, and only report on the
other two. docs/model-zoo.md explains each figure. They are percentages, or counts.
"""

from __future__ import annotations

import argparse
import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from pycocoevalcap.cider.cider import Cider
from real_rooms import (
    ROOM_SETS,
    RealRoom,
    TrueObject,
    data_file,
    read_rooms,
    rows_by_object,
    words_of,
)

from mmlang3d.apis import GroundingInferencer
from mmlang3d.geometry.boxes import box_of_points, iou_matrix
from mmlang3d.inventory import EditableRoom
from mmlang3d.language.colors import has_color

HIT = 0.25  # IoU
_COLORS = "black white gray brown beige red orange yellow green blue purple pink"
_COLOR_OF = {name: name for name in _COLORS.split()} | {"grey": "gray", "silver": "gray"}
_COLOR_OF |= {"wood": "brown", "wooden": "brown", "tan": "beige", "cream": "beige"}
_PLACE_WORDS = "next|near|on|in|by|with|to|at|under|above|behind|between|against|beside"
_RELATION = r"(on|at|under|above|next to|left of|right of) (?:the|another) ([a-z ]+?) \."
_COMMON_THINGS = (
    *("toilet", "bathtub", "sink", "refrigerator", "stove", "microwave", "bed", "sofa", "tv"),
    *("piano", "bookshelf", "monitor", "printer", "washing machine", "whiteboard", "bicycle"),
)
_ABSENT_PER_ROOM = 40

Figures = dict[str, float]
Shown = Mapping[str, Any]  # an object, as in result.json


class Asked(NamedTuple):
    true: RealRoom
    room: EditableRoom


def box_of(item: Shown) -> np.ndarray:
    return box_of_points(np.array(item["corners"]))


def paired(asked: Asked, threshold: float = HIT) -> Iterator[tuple[Shown, TrueObject | None]]:
    """Each object shown, most confident first, with the true one that it is the first to cover."""
    shown, gt = sorted(asked.room.objects, key=lambda item: -item["score"]), asked.true.objects
    overlaps = iou_matrix([box_of(item) for item in shown], [item.box for item in gt])
    for item, row in zip(shown, overlaps, strict=True):
        best = row.argmax()
        is_hit = row[best] >= threshold
        yield item, gt[best] if is_hit else None
        overlaps[:, best] *= not is_hit


def found_in(rooms: Sequence[Asked]) -> list[tuple[Asked, Shown, TrueObject]]:
    return [(asked, item, true) for asked in rooms for item, true in paired(asked) if true]


def percent(values: Sequence[Any] | np.ndarray) -> float:
    return round(100 * float(np.mean(values)), 1) if len(values) else float("nan")


def score_objects(rooms: Sequence[Asked]) -> Figures:
    gt = [item for asked in rooms for item in asked.true.objects]
    figures: Figures = {"objects": len(gt), "boxes": sum(len(a.room.instances) for a in rooms)}
    for threshold in (HIT, 0.5):
        pairs = [pair for asked in rooms for pair in paired(asked, threshold)]
        hits = np.array([bool(true) for _, true in sorted(pairs, key=lambda p: -p[0]["score"])])
        precisions = hits.cumsum() / np.arange(1, len(hits) + 1)
        best_from_here = np.maximum.accumulate(precisions[::-1])[::-1]
        figures[f"class-agnostic AP@{threshold}"] = round(
            100 * best_from_here[hits].sum() / len(gt), 1
        )
    found = {true: item for _, item, true in found_in(rooms)}
    is_right = np.array([true.is_called(item["label"]) for true, item in found.items()])
    is_confident = np.array([item["label_score"] >= 0.9 for item in found.values()])
    return figures | {
        "recall of furniture": percent([item in found for item in gt if item.furniture]),
        "recall of the rest": percent([item in found for item in gt if not item.furniture]),
        "label accuracy": percent(is_right),
        "labels with a confidence of 0.9": percent(is_confident),
        "their accuracy": percent(is_right[is_confident]),
    }


def score_points(rooms: Sequence[Asked]) -> Figures:
    overlaps = []
    for (real, room), item, true in found_in(rooms):
        if real.owners is not None:
            given, is_own = room.points_of(item["id"]), real.owners == true.id
            shared = is_own[given].sum()
            overlaps.append(shared / max(len(given) + is_own.sum() - shared, 1))
    return {"mean IoU of points": percent(overlaps)}


def score_sentences(rooms: Sequence[Asked], typed: bool, per_room: int | None = None) -> Figures:
    """An answer is right if its first match covers the target, so "no match" is wrong."""
    first_matches: list[float] = []
    best_ranked: list[float] = []
    unmatched = []
    for real, room in rooms:
        rows = [(text, o) for o in real.objects for text in (o.typed if typed else o.described)]
        rows = rows[:: max(1, -(-len(rows) // per_room))] if per_room else rows
        for answer, (_, true) in zip(room.answers([text for text, _ in rows]), rows, strict=True):
            ranked = answer["objects"]
            matches = [item for item in ranked if item["id"] in answer["matches"]]
            for overlaps, items in ((first_matches, matches), (best_ranked, ranked)):
                overlaps.append(iou_matrix(box_of(items[0]), true.box)[0, 0] if items else 0)
            unmatched.append(not matches)
    return {
        "sentences": len(unmatched),
        "Acc@0.25": percent(np.array(first_matches) >= HIT),
        "Acc@0.5": percent(np.array(first_matches) >= 0.5),
        "best ranked": percent(np.array(best_ranked) >= HIT),
        "no match": percent(unmatched),
    }


def score_absent(rooms: Sequence[Asked]) -> Figures:
    """The share of "no match" for what a room lacks: for common things by their bare names, and
    for people's sentences about other rooms, whatever their class."""
    training = rows_by_object("scanrefer/ScanRefer_filtered_train.json").values()
    said = [(r["object_name"].replace("_", " "), r["description"]) for rs in training for r in rs]
    names = {name for name, _ in said} - {"object"}
    by_name, by_sentence = [], []
    for real, room in rooms:
        bare = [f"the {name}" for name in _COMMON_THINGS if real.lacks(name)]
        by_name += [not answer["matches"] for answer in room.answers(bare)]
        lacking = set(filter(real.lacks, names))
        texts = [text for name, text in said if name in lacking]
        answers = room.answers(texts[:: 1 + len(texts) // _ABSENT_PER_ROOM])
        by_sentence += [not answer["matches"] for answer in answers]
    return {
        "names": len(by_name),
        "no match by name": percent(by_name),
        "sentences": len(by_sentence),
        "no match by sentence": percent(by_sentence),
    }


def own_color(text: str) -> str | None:
    """The first colour, before the text turns to other objects."""
    opening = re.split(rf"[.,]| (?:{_PLACE_WORDS}) ", text.lower())[0]
    return next((_COLOR_OF[word] for word in words_of(opening) if word in _COLOR_OF), None)


def relation_holds(relation: str, box: np.ndarray, other: np.ndarray) -> bool:
    """Of two ground-gt boxes (6,). Left and right are only checked for being beside."""
    gaps = np.abs(box[:3] - other[:3]) - (box[3:] + other[3:]) / 2
    is_stacked, is_higher = (gaps[:2] < 0.05).all(), box[2] > other[2]
    stackings = {"on": is_higher and gaps[2] <= 0.2, "above": is_higher, "under": not is_higher}
    if relation in stackings:
        return bool(is_stacked and stackings[relation])
    return bool(np.linalg.norm(gaps[:2].clip(0)) <= 0.5 and gaps[2] <= 0.3)


def score_captions(rooms: Sequence[Asked]) -> Figures:
    """CIDEr counts the missed objects too, and weighs words as in all of ScanRefer val."""
    found = {true: (asked.true, item["caption"]) for asked, item, true in found_in(rooms)}
    described = {(a.true.name, o.id): o for a in rooms for o in a.true.objects if o.described}
    texts = {key: item.described for key, item in described.items()}
    for key, rows in rows_by_object("scanrefer/ScanRefer_filtered_val.json").items():
        texts.setdefault(key, [row["description"] for row in rows])
    references = {key: [" ".join(words_of(text)[:30]) for text in texts[key]] for key in texts}
    captions = {key: [""] for key in texts}
    colors, relations = [], []
    for key, true in described.items():
        if true in found:
            real, caption = found[true]
            captions[key] = [" ".join(words_of(caption))]
            said = set(map(own_color, true.described)) - {None}
            if said and has_color(real.points[:, 3:]):
                colors.append(own_color(caption) in said)
            relations += [
                any(
                    other.is_called(name) and relation_holds(relation, true.box, other.box)
                    for other in real.objects
                    if other is not true
                )
                for relation, name in re.findall(_RELATION, caption)
                if name not in ("wall", "floor")
            ]
    return {
        "described objects": len(described),
        "CIDEr@0.25": percent(Cider().compute_score(references, captions)[1][: len(described)]),
        "colour right": percent(colors),
        "relations": len(relations),
        "relation and anchor right": percent(relations),
    }


def ask(
    rooms: Sequence[RealRoom], ground: GroundingInferencer, baseline: bool = False
) -> list[Asked]:
    """With ``baseline``, the objects are those of a detector that was trained on ScanNet."""
    if not baseline:
        return [Asked(real, ground.room(real.points)) for real in rooms]
    boxes = json.loads(data_file("scannet/val_detections.json").read_text())
    return [Asked(real, ground.room(real.points, boxes=boxes[real.name])) for real in rooms]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rooms", choices=ROOM_SETS)
    parser.add_argument("--every", type=int, default=1, help="take only every n-th room")
    parser.add_argument("--per-room", type=int, help="at most this many sentences a room")
    parser.add_argument("--peer", action="store_true", help="a ScanNet-trained detector's boxes")
    parser.add_argument("--detector", help="default: the starter's")
    parser.add_argument("--grounder", help="default: the starter's")
    options = parser.parse_args()
    logging.getLogger("mmlang3d").setLevel(logging.ERROR)
    ground = GroundingInferencer(weights=options.grounder, detector=options.detector)
    rooms = ask(read_rooms(options.rooms, options.every), ground, options.peer)
    print("objects", json.dumps(score_objects(rooms) | score_points(rooms)))
    print("captions", json.dumps(score_captions(rooms)))
    print("ScanRefer", json.dumps(score_sentences(rooms, False, options.per_room)))
    print("Locate 3D", json.dumps(score_sentences(rooms, True, options.per_room)))
    print("absent things", json.dumps(score_absent(rooms)))


if __name__ == "__main__":
    main()
