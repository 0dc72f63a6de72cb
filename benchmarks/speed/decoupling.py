"""How well does SRD read real sentences?

It trains the target classifier on the Nr3D and Sr3D training rows at hand, then reports its
accuracy, how often target and anchors are found in Sr3D's two-anchor rows, and how often the LLM's
chosen sentence keeps the relation: that is, has the same kinds of spatial phrase as the query.
It times that against asking every question, and checks the rewrites of "between" in their rooms.
"""

from __future__ import annotations

import argparse
import os
import re
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from measure import describe_machine, verdict

from mmlang3d.io import read_references
from mmlang3d.io.annotations.boxes import read_boxes_by_scan
from mmlang3d.language.mentions import MentionFinder
from mmlang3d.language.sentence_cache import open_sentence_cache
from mmlang3d.structures import Reference
from mmlang3d.utils.files import shipped, write_json

TRAIN_FILES = ("sr3d_train_part", "nr3d_train_sampled1000")
NEAR = 0.5  # metres between two boxes
KINDS = {
    "near": r"close(st|r)?|near(est|er)?|next to|beside",
    "far": r"far|f[au]rthe(st|r)|away",
    "between": r"between|middle|center",
    "left": r"left",
    "right": r"right",
    "front": r"front",
    "back": r"behind|back",
    "above": r"above|over|on top|on(?! the (left|right|back))",
    "below": r"below|beneath|under(neath)?|supporting",
}


def kinds_in(text: str) -> set[str]:
    return {kind for kind, pattern in KINDS.items() if re.search(rf"\b({pattern})\b", text)}


def train_classifier(data: Path, work: Path, name: str, rate: float) -> None:
    from mmengine import Config
    from mmengine.registry import RUNNERS

    sr3d, nr3d = (read_references(data / f"referit3d/{file}.csv") for file in TRAIN_FILES)
    by_label = defaultdict(list)
    for row in sr3d:
        by_label[row.target_label].append(row)
    # Sr3D's templates repeat, and would swamp the free sentences.
    rng = np.random.default_rng(0)
    kept = [group[i] for group in by_label.values() for i in rng.permutation(len(group))[:40]]
    rows = [
        {
            "scan_id": r.scan_id,
            "target_id": r.target_id,
            "utterance": r.query,
            "instance_type": r.target_label,
        }
        for r in kept + nr3d * 2
    ]
    write_json(work / "train.json", rows)
    config = Config.fromfile(shipped("configs/viewsrd/target-classifier_nr3d.py"))
    config.train_dataloader.dataset.update(
        data_root=str(data), ann_file=str(work / "train.json"), split_file=None
    )
    config.model.text_encoder.update(name=name, out_channels=256)
    config.merge_from_dict(
        {"optim_wrapper.optimizer.lr": rate, "log_level": "ERROR", "work_dir": str(work)}
    )
    config.param_scheduler = [{"type": "CosineAnnealingLR", "convert_to_iter_based": True}]
    RUNNERS.build(config).train()


def decoupled(
    settings: dict[str, Any], classifier: Any, rows: list[Reference]
) -> tuple[Any, float]:
    """Each query's result, and the core-seconds that all took once the LLM was loaded."""
    from mmlang3d.apis.loading import build_decoupler

    decoupler = build_decoupler(settings)
    with open_sentence_cache(None) as cache:
        decoupler(["the chair near the bed"], classifier, cache)
        started = time.process_time()
        results = decoupler([row.query for row in rows], classifier, cache)
    return results, time.process_time() - started


def keeps_relation(query: str, rewrites: list[str]) -> bool:
    return bool(rewrites) and all(kinds_in(text) == kinds_in(query) for text in rewrites)


def splits_truly(row: Reference, rewrites: list[str], boxes: dict[int, np.ndarray]) -> bool:
    """Whether each anchor of a "between" row has a rewrite that names it alone, and is true.

    Sr3D vouches for "between it and another object". "Near" must hold of the boxes.
    """
    finder, anchors = MentionFinder([*row.anchors[0].labels, str(row.target_label)]), row.anchors[0]
    ids, said = dict(zip(anchors.labels, anchors.ids, strict=True)), set()
    for text in rewrites:
        named = {mention.label for mention in finder.find(text)} & set(ids)
        if len(named) != 1 or text == row.query:
            return False
        said |= named
        target, anchor = boxes[row.target_id], boxes[ids[named.pop()]]
        gaps = np.abs(target[:3] - anchor[:3]) - (target[3:] + anchor[3:]) / 2
        is_near = np.linalg.norm(gaps.clip(0)) <= NEAR and not re.search(r"closest|nearest", text)
        is_between = kinds_in(text) == {"between"} and text.endswith("and another object")
        if not (is_between or (kinds_in(text) == {"near"} and is_near)):
            return False
    return said == set(ids)


def report_rewrites(
    settings: dict[str, Any], classifier: Any, rows: list[Reference], count: int, data: Path
) -> bool:
    rows = [rows[i] for i in np.random.default_rng(0).permutation(len(rows))]
    between = [row for row in rows if row.relation == "between"][:100]
    layouts = read_boxes_by_scan(data / "scannet/layouts.json")
    contenders = {
        "every question": {**settings, "stop_early": False},
        "as configured": settings,
        "in int8": {**settings, "llm": {**settings["llm"], "type": "QuantizedLanguageModel"}},
    }
    seconds, kept, met = {}, {}, []
    for name, own in contenders.items():
        results, seconds[name] = decoupled(own, classifier, rows[:count])
        flags = [keeps_relation(row.query, results[row.query].rewrites) for row in rows[:count]]
        kept[name] = 100 * float(np.mean(flags))
        print(f"{name}: {seconds[name]:.0f} core-seconds; {kept[name]:.1f}% keep the relation")
        if name == "every question":
            continue
        results, _ = decoupled(own, classifier, between)
        flags = [
            splits_truly(
                row,
                results[row.query].rewrites,
                {box.id: np.array(box.box) for box in layouts[row.scan_id]},
            )
            for row in between
        ]
        met += [
            verdict("times as fast", seconds["every question"] / seconds[name], at_least=4),
            verdict("% that keep the relation", kept[name], at_least=kept["every question"]),
            verdict(f"% of {len(flags)} 'between' rows", 100 * float(np.mean(flags)), at_least=80),
        ]
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("MMLANG3D_TEST_DATA"))
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/decoupling"))
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--rate", type=float, default=3e-4)
    parser.add_argument("--classifier", type=Path, help="use this checkpoint, and train none")
    parser.add_argument("--config", help="of the decoupler; default: the shipped one")
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--tuning", action="store_true", help="use training rows only")
    options = parser.parse_args()
    if options.data is None:
        parser.error("give --data, or set MMLANG3D_TEST_DATA")
    from mmlang3d.apis import loading

    data, work = options.data.resolve(), options.work_dir.resolve()
    print(describe_machine("cpu"), flush=True)
    if not (options.classifier or (work / "epoch_3.pth").exists()):
        train_classifier(data, work, options.encoder, options.rate)
    classifier = loading.load_classifier(options.classifier or work, "cpu")
    settings = (
        loading.decoupler_in(options.config) if options.config else loading.default_decoupler()
    )
    files = TRAIN_FILES if options.tuning else ("sr3d_test_part", "nr3d_test")
    sr3d, nr3d = (read_references(data / f"referit3d/{file}.csv") for file in files)
    pairs = [row for row in sr3d if len(row.anchors[0].ids) == 2]
    queries = [row.query for row in pairs + nr3d]
    found = loading.build_decoupler(settings).mentions(queries, classifier)
    right = np.mean([found[row.query][0].label == row.target_label for row in nr3d])
    print(f"Target class right in {100 * right:.1f}% of {len(nr3d)} Nr3D rows")
    whole = [
        target.label == row.target_label
        and {a.label for a in anchors} == set(row.anchors[0].labels)
        for row in pairs
        for target, anchors in [found[row.query]]
    ]
    what = f"% of {len(pairs)} two-anchor rows with the target and just both anchors found"
    met = verdict(what, 100 * float(np.mean(whole)), at_least=95)
    if options.rows:
        met &= report_rewrites(settings, classifier, sr3d, options.rows, data)
    return int(not met)


if __name__ == "__main__":
    raise SystemExit(main())
