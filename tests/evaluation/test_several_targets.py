"""Sentences that mean no object or several: Multi3DRefer's form, and ViGiL3D."""

import json
from collections import Counter

import mmlang3d.viewsrd  # noqa: F401
import pytest
import torch
from mmdet3d.registry import DATASETS
from mmengine.evaluator import Evaluator
from mmengine.registry import init_default_scope
from mmengine.structures import InstanceData

from mmlang3d.compat.depth_boxes import to_depth_boxes
from mmlang3d.evaluation.functional.grounding import matching_f1
from mmlang3d.io import read_references
from mmlang3d.io.annotations.boxes import read_boxes_by_scan
from mmlang3d.preparation import convert


def cubes(*places):
    """Unit cubes along x. Two that are d apart have an IoU of (1 - d) / (1 + d)."""
    return [[x, 0, 0, 1, 1, 1] for x in places]


@pytest.mark.parametrize(
    ("predicted", "true", "threshold", "f1"),
    [
        ((), (), 0.5, 1),
        ((0,), (), 0.5, 0),
        ((), (0,), 0.5, 0),
        ((0, 5), (5, 0), 0.5, 1),
        ((0,), (0, 5, 9), 0.5, 1 / 2),
        ((0, 0), (0,), 0.5, 2 / 3),  # a double finds its object once
        ((0.5,), (0,), 0.25, 1),
        ((0.5,), (0,), 0.5, 0),
        # The best pair alone is 0.2 with 0, which would leave -0.3 with nothing.
        ((0.2, -0.3), (0, 0.5), 0.5, 1),
    ],
)
def test_f1_by_hand(predicted, true, threshold, f1):
    assert matching_f1(cubes(*predicted), cubes(*true), threshold) == pytest.approx(f1)


def scores_of(boxes, sentences, table, folder, choose):
    """Of a model that answers each sample with the object ids ``choose(sample)``."""
    (folder / "boxes.json").write_text(json.dumps(boxes))
    convert.convert(convert.boxes_jobs(folder / "boxes.json"), folder / "store", workers=1)
    init_default_scope("mmdet3d")
    dataset = DATASETS.build(
        {
            "type": "MultiTargetGroundingDataset",
            **{"data_root": str(folder), "store": "store", "split_file": None},
            **{"ann_file": str(sentences), "label_table": str(table)},
            **{"check_labels": False, "test_mode": True},
            "pipeline": [
                {"type": "LoadCandidates", "with_points": False},
                {"type": "PackGroundingInputs"},
            ],
        }
    )
    evaluator = Evaluator({"type": "GroundingMetric"})
    for index in range(len(dataset)):
        sample = dataset[index]["data_samples"]
        ids = sample.candidates.object_ids
        is_match = torch.isin(ids, torch.tensor(choose(sample), dtype=ids.dtype))
        sample.pred_instances_3d = InstanceData(
            bboxes_3d=to_depth_boxes(sample.candidates.boxes), object_ids=ids, is_match=is_match
        )
        evaluator.process([sample])
    return evaluator.evaluate(len(dataset)), evaluator.metrics[0].rows


def test_a_multi3drefer_file_is_averaged_by_type_and_over_all_rows(tmp_path):
    chairs = [
        {"id": n, "center": [3 * n, 0, 0], "size": [1, 1, 1], "label": "chair"} for n in (0, 1)
    ]
    rows = [
        {"scene_id": "room", "description": "a chair", "object_ids": ids, "eval_type": kind}
        for ids, kind in (([], "zt_w_d"), ([0], "st_w_d"), ([1], "st_w_d"), ([0, 1], "mt"))
    ]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    (tmp_path / "labels.tsv").write_text("raw_category\tnyu40id\nchair\t5\n")
    scores, _ = scores_of({"room": chairs}, "rows.json", "labels.tsv", tmp_path, lambda _: [0])
    expected = {"zt_w_d/": 0, "st_w_d/": 50, "mt/": 200 / 3, "": (100 + 200 / 3) / 4}
    assert {group: scores[f"{group}F1@0.5"] for group in expected} == pytest.approx(expected)


def test_every_row_of_vigil3d_is_read_and_scored(real_data, tmp_path):
    path = real_data / "vigil3d/vigil3d_scannet.csv"
    rows = read_references(path)
    assert Counter(min(len(row.target_ids), 2) for row in rows) == {0: 29, 1: 190, 2: 20}
    layouts = read_boxes_by_scan(real_data / "scannet/layouts.json")
    boxes = {
        scan: [
            {"id": box.id, "center": box.box[:3], "size": box.box[3:], "label": box.label}
            for box in layouts[scan]
        ]
        for scan in {row.scan_id for row in rows}
    }
    given = (boxes, path, real_data / "scannet/scannetv2-labels.combined.tsv", tmp_path)
    scores, scored = scores_of(*given, lambda sample: sample.target_ids)
    assert len(scored) == 239 and scores["F1@0.5"] == 100
    scores, _ = scores_of(*given, lambda sample: [])
    assert scores["F1@0.25"] == pytest.approx(100 * 29 / 239)
