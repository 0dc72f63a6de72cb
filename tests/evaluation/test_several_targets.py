"""Sentences that mean no object or several: Multi3DRefer's form, and ViGiL3D."""

import json
from collections import Counter

import mmlang3d.viewsrd  # noqa: F401
import numpy as np
import pytest
import torch
from mmdet3d.registry import DATASETS
from mmengine.evaluator import Evaluator
from mmengine.registry import init_default_scope
from mmengine.structures import InstanceData

from mmlang3d.compat.depth_boxes import to_depth_boxes
from mmlang3d.evaluation.functional.grounding import Matching
from mmlang3d.evaluation.submissions.export import export_matches
from mmlang3d.evaluation.submissions.grounding import score_submission
from mmlang3d.geometry.boxes import box_corners
from mmlang3d.io import read_references
from mmlang3d.io.annotations.boxes import read_boxes_by_scan
from mmlang3d.preparation import convert
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.files import write_json


def cubes(*places):
    """Unit cubes along x. Two that are d apart have an IoU of (1 - d) / (1 + d)."""
    return [[x, 0, 0, 1, 1, 1] for x in places]


@pytest.mark.parametrize(
    ("predicted", "gt", "threshold", "f1"),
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
def test_f1_by_hand(predicted, gt, threshold, f1):
    assert Matching.of(cubes(*predicted), cubes(*gt)).f1(threshold) == pytest.approx(f1)


def scores_of(boxes, sentences, table, folder, choose, export=None):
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
    evaluator = Evaluator({"type": "GroundingMetric", "submission_file": export})
    evaluator.dataset_meta = dataset.metainfo
    for index in range(len(dataset)):
        sample = dataset[index]["data_samples"]
        ids = sample.candidates.object_ids
        is_match = torch.isin(ids, torch.tensor(choose(sample), dtype=ids.dtype))
        sample.pred_instances_3d = InstanceData(
            bboxes_3d=to_depth_boxes(sample.candidates.boxes), object_ids=ids, is_match=is_match
        )
        evaluator.process([sample])
    return evaluator.evaluate(len(dataset)), evaluator.metrics[0].rows


@pytest.mark.parametrize("export", ["pred", "pred.zip"])
def test_a_multi3drefer_file_is_averaged_by_type_and_over_all_rows(tmp_path, export):
    chairs = [
        {"id": n, "center": [3 * n, 0, 0], "size": [1, 1, 1], "label": "chair"} for n in (0, 1)
    ]
    rows = [
        {"scene_id": "room", "description": "a chair", "object_ids": ids, "eval_type": kind}
        for ids, kind in (([], "zt_w_d"), ([0], "st_w_d"), ([1], "st_w_d"), ([0, 1], "mt"))
    ]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    (tmp_path / "labels.tsv").write_text("raw_category\tnyu40id\nchair\t5\n")
    given = ({"room": chairs}, "rows.json", "labels.tsv", tmp_path)
    scores, _ = scores_of(*given, lambda _: [0], tmp_path / export)
    expected = {"zt_w_d/": 0, "st_w_d/": 50, "mt/": 200 / 3, "": (100 + 200 / 3) / 4}
    assert {group: scores[f"{group}F1@0.5"] for group in expected} == pytest.approx(expected)
    scores, count = score_submission(tmp_path / export, tmp_path / "rows.json", tmp_path / "store")
    assert {group: scores[f"{group}F1@0.5"] for group in expected} == pytest.approx(expected)
    assert count == 4


@pytest.fixture
def score(tmp_path):
    """Of M3DRef-CLIP's folder, for sentences that mean no chair, one, and all three."""
    chairs = [{"center": box[:3], "size": box[3:], "label": "chair"} for box in cubes(0, 3, 6)]
    write_json(tmp_path / "boxes.json", {"room": chairs})
    convert.convert(convert.boxes_jobs(tmp_path / "boxes.json"), tmp_path, workers=1)

    def call(answers, columns=("ann_id", "object_ids"), **options):
        rows = [
            {"scene_id": "room", "description": "chairs", columns[0]: number, columns[1]: ids}
            for number, ids in enumerate(([], [0], [0, 1, 2]))
        ]
        write_json(tmp_path / "rows.json", rows)
        predicted = [
            {
                "object_id": 0,
                "ann_id": number,
                "aabb": [box_corners(np.array(b)).tolist() for b in cubes(*places)],
            }
            for number, places in answers.items()
        ]
        write_json(tmp_path / "pred/room.json", predicted)
        return score_submission(tmp_path / "pred", tmp_path / "rows.json", tmp_path, **options)[0]

    return call


def test_multi3drefer_takes_the_mean_and_vigil3d_pools(score):
    answers = {0: (), 1: (0, 9), 2: (3,)}  # 2 hits, 1 false box and 2 misses
    mean = 100 * (1 + 2 / 3 + 1 / 2) / 3
    assert score(answers)["F1@0.5"] == pytest.approx(mean)
    scores = score(answers, ("prompt_id", "object_id"))
    assert scores["F1@0.5"] == pytest.approx(100 * 2 * 2 / (2 * 2 + 1 + 2))
    assert scores["by sentence/F1@0.5"] == pytest.approx(mean)


def test_a_row_that_is_left_out_scores_nothing_even_without_a_target(score):
    assert score({1: (0,), 2: (0, 3, 6)})["F1@0.5"] == pytest.approx(200 / 3)
    with pytest.raises(DataError, match="none of the 3 sentences"):
        score({7: (0,)})


def test_such_sentences_are_not_scored_as_if_they_meant_one_object(score):
    with pytest.raises(DataError, match="means 0 objects"):
        score({1: (0,)}, protocol="scanrefer")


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
    assert scores["F1@0.25"] == 0
    assert scores["by sentence/F1@0.25"] == pytest.approx(100 * 29 / 239)


def test_an_empty_answer_is_exported_as_a_row_without_boxes(score, tmp_path):
    """Leaving the row out, or giving it a placeholder, would cost its point."""
    assert score({1: (0,), 2: (0, 3, 6)})["no target/F1@0.5"] == 0
    assert score({0: (-100,), 1: (0,), 2: (0, 3, 6)})["no target/F1@0.5"] == 0
    answers = [("room", "0", []), ("room", "1", cubes(0)), ("room", "2", cubes(0, 3, 6))]
    export_matches(answers, tmp_path / "out")
    rows = json.loads((tmp_path / "out/room.json").read_text())
    assert [np.reshape(row["aabb"], (-1, 8, 3)).min(1).shape for row in rows] == [
        (0, 3),
        (1, 3),
        (3, 3),
    ]
    assert score_submission(tmp_path / "out", tmp_path / "rows.json", tmp_path)[0]["F1@0.5"] == 100
