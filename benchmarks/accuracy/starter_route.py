"""The whole route on unseen generated rooms: from bare coloured points to a sentence's answer.

Also times a room's first question against its later ones.
"""

from __future__ import annotations

import argparse
import time
from pathlib import Path

import numpy as np
from real_scans import FURNITURE, HIT

from mmlang3d.apis import GroundingInferencer
from mmlang3d.geometry.boxes import box_of_points, iou_matrix, pair_iou
from mmlang3d.synthetic.furnished.export import generate_furnished_room
from mmlang3d.synthetic.furnished.sentences import Narrator
from mmlang3d.utils.files import DEBIAN_FURNITURE

UNSEEN = 20261225  # a seed that training does not use


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=60)
    parser.add_argument("--furniture", type=Path, default=DEBIAN_FURNITURE)
    options = parser.parse_args()
    ground = GroundingInferencer()
    hits: list[float] = []
    controls: list[float] = []
    detected: list[bool] = []
    first: list[float] = []
    later: list[float] = []
    for number in range(options.rooms):
        rng = np.random.default_rng([UNSEEN, number])
        truth = generate_furnished_room(rng, options.furniture)
        sentences = Narrator(truth, rng).sentences(len(truth.objects))
        asked = [item for item in sentences if len(item.targets) == 1 and item.label in FURNITURE]
        started, room = time.perf_counter(), None
        for sentence in asked:
            times = later if room else first
            room = room or ground.room(np.hstack([truth.scan.points, truth.scan.colors]))
            best = room.ask(sentence.text)["objects"][0]
            times.append(time.perf_counter() - started)
            surest = next((item for item in room.objects if item["label"] == sentence.label), None)
            true_box = truth.objects[sentence.targets[0]].box
            for scores, item in ((hits, best), (controls, surest)):
                scores.append(
                    item is not None
                    and pair_iou(box_of_points(np.array(item["corners"])), true_box) >= HIT
                )
            boxes = box_of_points(np.array([item["corners"] for item in room.objects]))
            detected.append(bool((iou_matrix(boxes, true_box) >= HIT).any()))
            started = time.perf_counter()
    print(f"Acc@0.25 {np.mean(hits):.1%} of {len(hits)} sentences about furniture")
    print(f"The surest box of the right class would score {np.mean(controls):.1%}")
    print(f"The detector has a box for {np.mean(detected):.1%} of the targets")
    slow, quick = np.median(first[1:]), np.median(later)
    print(
        f"First question {slow:.2f} s, a later one {quick:.4f} s: {slow / quick:.0f} times faster"
    )


if __name__ == "__main__":
    main()
