import csv
import json
import shutil

import numpy as np
import pytest
import torch
from mmdet3d.registry import DATASETS
from support import load_config, metrics_in, run

from mmlang3d.commands.cli import main
from mmlang3d.datasets.candidates import Candidates
from mmlang3d.datasets.transforms import RandomQuarterTurn
from mmlang3d.io import read_references, read_scan
from mmlang3d.utils.errors import DataError


def dataset_of(root, split, **changes):
    config = load_config("viewsrd_sr3d", root)[f"{split}_dataloader"].dataset
    config.pipeline[1].max_objects, config.pipeline[2].num_points = 6, 16
    return DATASETS.build({**config, "sentence_cache": None, **changes})


def rewritten(rooms, tmp_path, change):
    """The rooms' Sr3D file, with each row changed."""
    with (rooms / "referit3d/sr3d.csv").open() as stream:
        rows = [change(row) for row in csv.DictReader(stream)]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    return str(tmp_path / "rows.json")


def test_test_inputs_do_not_depend_on_anchor_labels(rooms, tmp_path):
    other = rewritten(
        rooms, tmp_path, lambda row: row | {"anchor_ids": "[0]", "anchors_types": "['x']"}
    )
    a, b = dataset_of(rooms, "test"), dataset_of(rooms, "test", ann_file=other)
    for index in range(len(a)):
        assert torch.equal(a[index]["inputs"]["object_points"], b[index]["inputs"]["object_points"])


def test_a_training_context_holds_each_anchor_once_in_no_fixed_place(rooms):
    dataset, places = dataset_of(rooms, "train"), set()
    rows = [row for row in read_references(rooms / "referit3d/sr3d.csv") if "train" in row.scan_id]
    assert len(dataset) == len(rows) and any(len(row.anchors[0].ids) == 2 for row in rows)
    for index, row in enumerate(rows):
        sample = dataset[index]["data_samples"]
        ids = sample.candidates.object_ids.tolist()
        assert len(set(ids)) == len(ids) == 6
        assert [ids[place] for place in sample.answer_rows] == [*row.anchors[0].ids, row.target_id]
        places.add(sample.answer_rows[-1])
    assert places == set(range(6))


def test_without_labels_anchors_come_from_the_text(rooms, tmp_path):
    bare = rewritten(
        rooms, tmp_path, lambda row: {k: v for k, v in row.items() if "anchor" not in k}
    )
    given, found = dataset_of(rooms, "train"), dataset_of(rooms, "train", ann_file=bare)
    for index in range(len(given)):
        assert found.get_data_info(index)["anchors"] == given.get_data_info(index)["anchors"]
    with pytest.raises(DataError, match="record 1: has no human anchor labels"):
        dataset_of(rooms, "train", ann_file=bare, anchors="human")


def test_cot3dref_columns_in_either_quote_style(tmp_path):
    row = {"scan_id": "s", "target_id": 1, "utterance": "x", "path": '["*wall", "bed", "lamp"]'}
    human = {"true_gt_anchor_names": "['bed', 'lamp']", "true_gt_id": "[4]"}
    rows = [row | {"anchor_ids": ids} | human for ids in ("[-1, 3]", "[-1, 3, 1]")]
    (path := tmp_path / "rows.json").write_text(json.dumps(rows))
    for read in read_references(path):
        assert [(a.source, a.labels, a.ids) for a in read.anchors] == [
            ("human", ("bed",), (4,)),
            ("pseudo", ("wall", "bed"), (-1, 3)),
        ]
    path.write_text(json.dumps([row | {"anchor_ids": "[3]"}]))
    with pytest.raises(DataError, match="names 2 anchors, but anchor_ids has 1"):
        read_references(path)


def test_a_90_degree_rotation_moves_points_and_boxes_alike(monkeypatch):
    monkeypatch.setattr(np.random, "randint", lambda _: 1)
    box = np.float32([[1, 2, 3, 4, 5, 6]])
    results = {"candidates": Candidates(np.arange(1), box, np.array(["bed"]), box[:, :3], None)}
    results["object_points"] = np.float32([[[1, 2, 3, 7, 8, 9]]])
    rotated = RandomQuarterTurn()(results)
    assert rotated["candidates"].boxes.tolist() == [[-2, 1, 3, 5, 4, 6]]
    assert rotated["object_points"].tolist() == [[[-2, 1, 3, 7, 8, 9]]]
    assert box.tolist() == [[1, 2, 3, 4, 5, 6]]  # which the loader keeps for the next sample


@pytest.mark.parametrize(
    ("name", "rows", "hard", "dependent"),
    [("nr3d_test", 7485, 3816, 2478), ("sr3d_test_part", 7792, 2568, 284)],
)
def test_the_protocol_keeps_the_known_rows(real_data, layout_store, name, rows, hard, dependent):
    changes = {"store": str(layout_store), "ann_file": f"referit3d/{name}.csv"}
    dataset = dataset_of(real_data, "test", **changes)
    groups = [group for i in range(len(dataset)) for group in dataset.get_data_info(i)["groups"]]
    assert (len(dataset), groups.count("hard"), groups.count("view-dependent")) == (
        rows,
        hard,
        dependent,
    )
    assert len(dataset.metainfo["classes"]) == 607
    if name == "nr3d_test":
        assert len(dataset_of(real_data, "test", **changes, correct_guess_only=True)) == 6910


@pytest.fixture(scope="module")
def layout_store(real_data, tmp_path_factory):
    store = tmp_path_factory.mktemp("layouts")
    assert (
        main(["create_data", "boxes", str(real_data / "scannet/layouts.json"), "--out", str(store)])
        == 0
    )
    return store


@pytest.mark.slow
def test_proposals_train_are_named_in_the_scores_and_export_unlabelled_scans(
    rooms, tmp_path, capsys
):
    root = shutil.copytree(rooms, tmp_path / "data")
    proposals = {
        path.stem: [
            {"center": (o.center + 0.02).tolist(), "size": o.size.tolist()}
            for o in read_scan(path).objects[::2]
        ]
        or [{"center": [0, 0, 0], "size": [1, 1, 1]}]
        for path in (root / "scannet/store").glob("*.npz")
    }
    (root / "scannet/proposals_train.json").write_text(json.dumps(proposals))
    # Whichever of these the model picks, some sentences get an IoU of 1 or 0.4, and others none.
    for row in read_references(root / "scanrefer/ScanRefer_filtered_val.json"):
        target = read_scan(root / f"scannet/store/{row.scan_id}.npz").objects[row.target_id]
        proposals[row.scan_id] = [
            {"center": target.center.tolist(), "size": (target.size * (1, 1, share)).tolist()}
            for share in (1, 0.4)
        ]
    (root / "scannet/proposals_val.json").write_text(json.dumps(proposals))
    small = {"model.channels": 32, "model.text_encoder.name": "google/bert_uncased_L-2_H-128_A-2"}
    small |= {
        "model.text_encoder.num_layers": 1,
        "model.object_encoder.stages": [],
        "model.object_encoder.global_widths": [8],
    }
    small |= {"train_cfg.max_epochs": 1, "train_dataloader.dataset.indices": 8}
    small |= {
        f"model.{part}.feedforward_channels": 8
        for part in ("fusion", "scene_module", "text_module")
    }
    for loader in ("train", "val", "test"):
        small |= {
            f"{loader}_dataloader.dataset.sentence_cache": None,
            f"{loader}_dataloader.num_workers": 0,
        }
    arguments = ("viewsrd_scanrefer-proposals", root, tmp_path)
    assert run("train", *arguments, **small) == 0
    small["test_evaluator.0.submission_file"] = tmp_path / "pred.zip"
    assert run("test", *arguments, tmp_path, **small) == 0
    metrics = metrics_in(tmp_path)
    assert "proposals_val.json" in metrics["candidates"] and "accuracy" not in metrics
    capsys.readouterr()
    gt = [
        "--ann",
        root / "scanrefer/ScanRefer_filtered_val.json",
        "--scans",
        root / "scannet/store",
    ]
    assert main(list(map(str, ["evaluate", "grounding", tmp_path / "pred.zip", *gt]))) == 0
    scores = json.loads(capsys.readouterr().out)
    assert 0 < scores["Acc@0.25"] < 100
    assert scores == pytest.approx({k: metrics[k] for k in scores}, abs=1e-3)

    unlabelled = "scanrefer/ScanRefer_filtered_test.json"
    small |= {"test_dataloader.dataset.ann_file": unlabelled}
    assert run("test", *arguments, tmp_path, **small) == 0
    shutil.unpack_archive(tmp_path / "pred.zip", tmp_path)
    keys = [
        [(row["scene_id"], row["object_id"], row["ann_id"]) for row in json.loads(path.read_text())]
        for path in (tmp_path / "pred.json", root / unlabelled)
    ]
    assert keys[0] == keys[1]
