"""Score what a user is shown for real ScanNet rooms, given as bare coloured points.

MMLANG3D_TEST_DATA names the data. Choose nothing by the rooms of `test`: they are for reporting.
"""

from __future__ import annotations

import argparse
import json
import logging
import os
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from mmlang3d.apis import CaptionInferencer, GroundingInferencer
from mmlang3d.geometry.boxes import box_of_points, iou_matrix
from mmlang3d.structures.classes import NYU40_IDS
from mmlang3d.synthetic.furnished.catalog import LABELS

FURNITURE = (
    "cabinet",
    "bed",
    "chair",
    "sofa",
    "table",
    "bookshelf",
    "desk",
    "refrigerator",
    "toilet",
)
HIT = 0.25  # IoU
Objects = list[dict[str, Any]]
# Moves a room's points (N, 3), and gives the function that moves a result's corners back.
Disguise = Callable[[np.ndarray], tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]]


class Rooms:
    """The points and the true objects of one folder of rooms."""

    def __init__(self, split: str) -> None:
        self.data = Path(os.environ["MMLANG3D_TEST_DATA"])
        layouts = json.loads((self.data / "scannet/layouts.json").read_text())
        files = {p.stem: np.load(p) for p in sorted(self.data.glob(f"scannet/rooms/{split}/*.npz"))}
        self.points = {
            scan: np.hstack([f["xyz"], f["rgb"]]).astype(float) for scan, f in files.items()
        }
        names = {nyu40id: name for name, nyu40id in NYU40_IDS.items()}
        self.truth = {
            scan: [
                o | {"box": np.array(o["center"] + o["size"]), "class": names.get(o["nyu40id"])}
                for o in layouts[scan]
            ]
            for scan in files
        }


def with_boxes(objects: Objects, back: Callable[[np.ndarray], np.ndarray] = np.asarray) -> Objects:
    return [item | {"box": box_of_points(back(np.array(item["corners"])))} for item in objects]


def pair_up(found: Objects, truth: Objects) -> list[tuple[dict[str, Any], dict[str, Any] | None]]:
    """Each detection of furniture, surest first, with the true object that it claims or None."""
    left, pairs = list(truth), []
    for item in sorted((o for o in found if o["label"] in FURNITURE), key=lambda o: -o["score"]):
        overlaps = iou_matrix(item["box"], [o["box"] for o in left])[0]
        overlaps *= [o["class"] == item["label"] for o in left]
        pairs.append(
            (item, left.pop(overlaps.argmax()) if overlaps.max(initial=0) >= HIT else None)
        )
    return pairs


def average_precision(
    found: dict[str, Objects], rooms: Rooms, classes: tuple[str, ...] = FURNITURE
) -> float:
    """In percent, with the boxes of all rooms and of all ``classes`` ranked together."""
    pairs = [
        p
        for scan in found
        for p in pair_up(found[scan], rooms.truth[scan])
        if p[0]["label"] in classes
    ]
    hits = np.array(
        [true is not None for _, true in sorted(pairs, key=lambda p: -p[0]["score"])], bool
    )
    precision = np.maximum.accumulate((hits.cumsum() / np.arange(1, len(hits) + 1))[::-1])[::-1]
    return (
        100
        * precision[hits].sum()
        / sum(o["class"] in classes for s in found for o in rooms.truth[s])
    )


def detect_all(detector: CaptionInferencer, rooms: Rooms) -> dict[str, Objects]:
    return {
        scan: with_boxes(detector(rows)["predictions"][0]["objects"])
        for scan, rows in rooms.points.items()
    }


def report_detection(detector: CaptionInferencer, rooms: Rooms) -> None:
    found = detect_all(detector, rooms)
    counts = Counter(o["class"] for objects in rooms.truth.values() for o in objects)
    print(f"AP {average_precision(found, rooms):.1f}")
    for name in (name for name in FURNITURE if counts[name]):
        print(f"  {name:<13}{average_precision(found, rooms, (name,)):5.1f} of {counts[name]}")
    report_captions(found, rooms)


def relation_holds(relation: str, box: np.ndarray, other: np.ndarray) -> bool:
    """Of two boxes (6,). "Next to" allows a gap of 0.5 m across, and of 0.3 m in height."""
    gaps = np.abs(box[:3] - other[:3]) - (box[3:] + other[3:]) / 2
    if relation == "next to":
        return bool(np.linalg.norm(gaps[:2].clip(min=0)) <= 0.5 and gaps[2] <= 0.3)
    is_stacked = bool((gaps[:2] < 0).all())
    is_higher = bool(box[2] > other[2])
    return (
        is_stacked
        and {"on": is_higher and gaps[2] <= 0.2, "above": is_higher, "under": not is_higher}[
            relation
        ]
    )


def is_called(name: str, true: dict[str, Any]) -> bool:
    """By ScanNet's class for the 17 that have one, and otherwise by its own label."""
    return (
        true["class"] == name
        or name in true["label"]
        or (LABELS.get(name, 40) < 38 and LABELS[name] == true["nyu40id"])
    )


def report_captions(found: dict[str, Objects], rooms: Rooms) -> None:
    """Of the rightly found furniture. A place by a wall or in a corner is no relation."""
    total, verdicts = 0, []
    for scan, objects in found.items():
        for item, true in pair_up(objects, rooms.truth[scan]):
            if true is None:
                continue
            total += 1
            others = [o for o in rooms.truth[scan] if o is not true]
            said = re.search(
                r"(next to|on|under|above|between) an?(?:other)? ([a-z ]+?)"
                r"(?: and an?(?:other)? ([a-z ]+?))? ?\.",
                item["caption"],
            )
            if said:
                relation = "next to" if said[1] == "between" else said[1]
                names = filter(None, said.groups()[1:])
                verdicts.append(
                    all(
                        any(
                            is_called(name, o) and relation_holds(relation, true["box"], o["box"])
                            for o in others
                        )
                        for name in names
                    )
                )
    print(f"{len(verdicts)} of {total} captions state a relation, {sum(verdicts)} of them truly")


def moved(rotation: Rotation, shift: float = 0.0) -> Disguise:
    return lambda xyz: (
        rotation.apply(xyz) + shift,
        lambda corners: rotation.inv().apply(corners - shift),
    )


def with_strays(xyz: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    return np.vstack([xyz, np.random.default_rng(0).uniform(-30, 30, (200, 3))]), np.asarray


def report_frames(detector: CaptionInferencer, rooms: Rooms) -> None:
    plain = average_precision(detect_all(detector, rooms), rooms)
    disguises = {
        "y up, turned 33 degrees": moved(Rotation.from_euler("zx", (33, -90), degrees=True)),
        "upside down": moved(Rotation.from_euler("x", 180, degrees=True)),
        "tilted 15 degrees": moved(Rotation.from_euler("x", 15, degrees=True)),
        "moved 4,000 km": moved(Rotation.identity(), 4e6),
        "200 stray points": with_strays,
    }
    results: dict[str, dict[str, Objects]] = {name: {} for name in disguises}
    for name, disguise in disguises.items():
        for scan, rows in rooms.points.items():
            xyz, back = disguise(rows[:, :3])
            given = np.hstack([xyz, np.resize(rows[:, 3:], xyz.shape)])
            results[name][scan] = with_boxes(detector(given)["predictions"][0]["objects"], back)
    results["five side by side"] = side_by_side(detector, rooms)
    print(f"{'as they are':<26}AP {plain:.1f}")
    for name, found in results.items():
        score = average_precision(found, rooms)
        print(f"{name:<26}AP {score:.1f}, or {score / plain:.0%}")


def side_by_side(detector: CaptionInferencer, rooms: Rooms) -> dict[str, Objects]:
    found, scans = {}, list(rooms.points)
    for five in (scans[start : start + 5] for start in range(0, len(scans), 5)):
        edges = np.cumsum([0, *(np.ptp(rooms.points[scan][:, 0]) + 0.3 for scan in five)])
        shifts = [
            np.eye(6)[0] * (edge - rooms.points[scan][:, 0].min())
            for scan, edge in zip(five, edges, strict=False)
        ]
        floor = np.vstack(
            [rooms.points[scan] + shift for scan, shift in zip(five, shifts, strict=True)]
        )
        objects = with_boxes(detector(floor)["predictions"][0]["objects"])
        places = np.searchsorted(edges[1:-1] - 0.15, [item["box"][0] for item in objects])
        for number, scan in enumerate(five):
            own = (item for item, place in zip(objects, places, strict=True) if place == number)
            found[scan] = [item | {"box": item["box"] - shifts[number]} for item in own]
    return found


def report_matches(ground: GroundingInferencer, rooms: Rooms) -> None:
    """Does it say "none" of an absent class, find what was detected, and give all the chairs?"""
    rows = json.loads((rooms.data / "scanrefer/ScanRefer_filtered_train.json").read_text())
    absent, present, chairs = [], [], Counter[str]()
    for scan, points in rooms.points.items():
        room, truth = ground.room(points), rooms.truth[scan]
        objects = with_boxes([dict(item) for item in room.objects])
        found_ids = {true["id"] for _, true in pair_up(objects, truth) if true}
        texts = [
            r["description"]
            for r in rows
            if r["scene_id"] == scan and int(r["object_id"]) in found_ids
        ]
        present += [
            bool(answer["matches"]) for answer in room.answers(texts[:: 1 + len(texts) // 40])
        ]
        # People's sentences about other rooms, whose target's class this room lacks.
        lacking = [
            name
            for name in LABELS
            if name != "others" and not any(is_called(name, o) for o in truth)
        ]
        texts = [r["description"] for r in rows if r["object_name"].replace("_", " ") in lacking]
        absent += [not answer["matches"] for answer in room.answers(texts[:: 1 + len(texts) // 40])]
        detected = {item["id"] for item in objects if item["label"] == "chair"}
        given = set(room.ask("all the chairs")["matches"])
        chairs.update(detected=len(detected), given=len(given), both=len(detected & given))
    print(f"No match for {np.mean(absent):.0%} of {len(absent)} sentences about an absent class")
    print(f"A match for {np.mean(present):.0%} of {len(present)} about a rightly detected object")
    print(
        '"all the chairs" gives {given} boxes, with {both} of {detected} detected chairs'.format(
            **chairs
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["detect", "frames", "matches"])
    parser.add_argument("--rooms", choices=["tune", "test"], default="tune")
    parser.add_argument("--weights", help="default: the starter's")
    parser.add_argument("--config")
    options = parser.parse_args()
    logging.getLogger("mmlang3d").setLevel(logging.ERROR)
    rooms = Rooms(options.rooms)
    if options.task == "matches":
        report_matches(GroundingInferencer(options.config, options.weights), rooms)
    else:
        report = report_detection if options.task == "detect" else report_frames
        report(CaptionInferencer(options.config, options.weights), rooms)


if __name__ == "__main__":
    main()
