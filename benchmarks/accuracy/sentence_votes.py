"""What each of the starter grounder's votes adds, on ScanRefer's training sentences.

The objects are the ground-truth boxes and labels of the rooms in instances/train, without colour.
MMLANG3D_TEST_DATA names the data. An answer is right if its first match is the target.
"""

from __future__ import annotations

import argparse
import json
import logging
import os
from collections import defaultdict
from pathlib import Path

import numpy as np

from mmlang3d.apis import GroundingInferencer

STRUCTURE = (0, 1, 2, 22)  # NYU40's unlabelled, wall, floor and ceiling
MOST_POINTS = 8000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", help="default: the starter's")
    parser.add_argument("--every", type=int, default=3, help="take every so many rooms")
    parser.add_argument("--sentences", type=int, default=20, help="at most, of each room")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    data = Path(os.environ["MMLANG3D_TEST_DATA"])
    layouts = json.loads((data / "scannet/layouts.json").read_text())
    asked = defaultdict(list)
    for row in json.loads((data / "scanrefer/ScanRefer_filtered_train.json").read_text()):
        asked[row["scene_id"]].append((row["description"], int(row["object_id"])))

    ground = GroundingInferencer(weights=options.weights)
    model = ground.model
    votes = {
        "the noun alone": (0, 0),
        "with the network": (1, 0),
        "with the rules": (0, model.rule_weight),
        "with both, as shipped": (model.network_weight, model.rule_weight),
    }
    hits: dict[str, list[bool]] = defaultdict(list)
    for path in sorted((data / "scannet/instances/train").glob("*.npz"))[:: options.every]:
        boxes = [
            {key: item[key] for key in ("id", "label", "center", "size")}
            for item in layouts[path.stem]
            if item["nyu40id"] not in STRUCTURE and item["id"]  # the copy lacks object 0
        ]
        rows = [row for row in asked[path.stem] if row[1] in {box["id"] for box in boxes}]
        rows = rows[:: 1 + len(rows) // options.sentences]
        points = np.load(path)["xyz_mm"] / 1000
        points = points[:: 1 + len(points) // MOST_POINTS]
        room = ground.room(points, boxes, up="z", units="m", align=False)
        for name, (model.network_weight, model.rule_weight) in votes.items():
            answers = room.answers([text for text, _ in rows])
            hits[name] += [a["matches"][:1] == [t] for a, (_, t) in zip(answers, rows, strict=True)]
    for name, own in hits.items():
        print(f"{name}: {np.mean(own):.1%} of {len(own)}")


if __name__ == "__main__":
    main()
