"""Sentences as other code bases keep them, and the configs that join data sets."""

import json
import shutil
from collections import defaultdict

import pytest
import torch
from mmdet3d.registry import DATASETS
from mmengine.evaluator import Evaluator
from support import batch_of, build, load_config, losses_and_gradients

from mmlang3d.io import read_references, read_scan
from mmlang3d.utils.errors import DataError

SMALL = {
    "model.channels": 32,
    "model.text_encoder.name": "google/bert_uncased_L-2_H-128_A-2",
    "model.text_encoder.num_layers": 1,
    "model.object_encoder.global_widths": (16,),
    "model.object_encoder.stages": [],
    "model.fusion.num_layers": 1,
    "model.scene_module.num_layers": 1,
    **{f"model.{part}.feedforward_channels": 32 for part in ("fusion", "scene_module")},
}


@pytest.fixture
def root(rooms, tmp_path):
    for name in ("scanrefer", "referit3d"):
        shutil.copytree(rooms / name, tmp_path / name)
    (tmp_path / "scannet").symlink_to(rooms / "scannet")
    return tmp_path


def scanrefer_rows(root, split):
    return json.loads((root / f"scanrefer/ScanRefer_filtered_{split}.json").read_text())


@pytest.mark.parametrize("indent", [None, 4])
def test_scan2caps_nested_file_gives_the_rows_of_the_flat_one(root, indent):
    nested = defaultdict(lambda: defaultdict(dict), empty_scan={})
    for row in scanrefer_rows(root, "val"):
        nested[row["scene_id"]][row["object_id"]][row["ann_id"]] = row
    path = root / "organized.json"
    path.write_text(json.dumps(nested, indent=indent))
    flat, found = map(read_references, (root / "scanrefer/ScanRefer_filtered_val.json", path))
    assert [(r.scan_id, r.target_id, r.key, r.text) for r in found] == [
        (r.scan_id, r.target_id, r.key, r.text) for r in flat
    ]
    del nested["valroom0001_00"]["2"]["1"]["description"]
    path.write_text(json.dumps(nested, indent=indent))
    with pytest.raises(DataError, match=r"organized\.json, valroom0001_00, 2, 1: no value for"):
        read_references(path)


@pytest.mark.parametrize("kind", ["ScanReferCaptionDataset", "ScanReferGroundingDataset"])
def test_a_file_of_both_splits_is_not_trained_on_whole(root, kind):
    rows = scanrefer_rows(root, "train") + scanrefer_rows(root, "val")
    (root / "both.json").write_text(json.dumps(rows))
    load_config("viewsrd_scanrefer", root)
    settings = {"type": kind, "data_root": str(root), "ann_file": "both.json"}
    with pytest.raises(DataError, match="would see the validation set"):
        DATASETS.build(settings)
    train = DATASETS.build(settings | {"split_file": "scannet/splits/scannetv2_train.txt"})
    assert {train.get_data_info(i)["scan_id"][:5] for i in range(len(train))} == {"train"}


@pytest.mark.parametrize(
    "more",
    [
        {"target_id": 1, "target": "chair", "distractor_ids": [3]},
        {"target_id": [1, 3], "target": "chair", "anchors": []},
        {"tokens_positive": [[4, 9]]},
    ],
)
def test_embodiedscan_is_refused_by_name(tmp_path, more):
    path = tmp_path / "vg.json"
    path.write_text(json.dumps([{"scan_id": "scannet/scene0000_00", "text": "the chair"} | more]))
    with pytest.raises(DataError, match=r"record 1: .*EmbodiedScan"):
        read_references(path)


def test_3d_vistas_copy_of_sr3d_is_scored_on_the_same_rows_and_groups(root):
    lines = (
        {"item_id": f"sr3d_{row.number}", "scan_id": row.scan_id, "target_id": row.target_id}
        | {"instance_type": row.target_label, "utterance": row.text, "tokens": row.tokens}
        for row in read_references(root / "referit3d/sr3d.csv")
    )
    (root / "sr3d.jsonl").write_text("\n".join(map(json.dumps, lines)))
    settings = load_config("mvt_sr3d", root).test_dataloader.dataset
    datasets = [DATASETS.build(settings | more) for more in ({}, {"ann_file": "sr3d.jsonl"})]
    official, copy = ([d.get_data_info(i)["groups"] for i in range(len(d))] for d in datasets)
    assert copy == official and {"easy", "hard"} & {group for own in copy for group in own}


@pytest.mark.slow
def test_the_joint_config_trains_on_the_training_rows_of_all_three(root):
    shutil.copy(root / "referit3d/sr3d.csv", root / "referit3d/nr3d.csv")
    config = load_config("viewsrd_nr3d-sr3d-scanrefer", root, **SMALL)
    for part in config.train_dataloader.dataset.datasets:
        part.sentence_cache = None
    model, dataset = build(config)
    nr3d, sr3d, scanrefer = map(len, dataset.datasets)
    assert nr3d == sr3d > 0 and scanrefer == len(scanrefer_rows(root, "train"))
    assert {dataset.get_data_info(i)["scan_id"][:5] for i in range(len(dataset))} == {"train"}
    losses, _ = losses_and_gradients(model, batch_of(dataset, 0, nr3d, nr3d + sr3d))
    assert min(losses.values()) > 0


@pytest.mark.slow
def test_the_multi3drefer_config_learns_how_many_objects_are_meant(root):
    scan = read_scan(root / "scannet/store/trainroom0000_00.npz")
    chairs = [item.id for item in scan.objects if item.label == "chair"]
    kinds = {"zt_wo_d": ("a piano", []), "st_w_d": ("one chair", chairs[:1])}
    kinds["mt"] = ("all chairs", chairs)
    rows = [
        {"scene_id": scan.id, "ann_id": number, "object_name": "chair", "description": text}
        | {"object_ids": ids, "eval_type": kind}
        for number, (kind, (text, ids)) in enumerate(kinds.items())
    ]
    (root / "multi3drefer").mkdir()
    for split in ("train", "val"):
        (root / f"multi3drefer/multi3drefer_{split}.json").write_text(json.dumps(rows))
    fewer = {
        f"{s}_dataloader.dataset.pipeline.{n}.num_points": 32 for s, n in (("train", 2), ("val", 1))
    }
    config = load_config("viewsrd_multi3drefer", root, **SMALL, **fewer)
    config.model.loss_object = None
    model, dataset = build(config)
    optimizer = torch.optim.AdamW(model.parameters(), 2e-3)
    for _ in range(60):
        losses, _ = losses_and_gradients(model, batch_of(dataset, 0, 1, 2))
        optimizer.step()
    assert {"loss_match", "loss_count"} <= losses.keys()
    held_out, evaluator = (
        DATASETS.build(config.val_dataloader.dataset),
        Evaluator(config.val_evaluator),
    )
    with torch.no_grad():
        evaluator.process(model.eval().test_step(batch_of(held_out, 0, 1, 2)))
    scores = evaluator.evaluate(3)
    assert (
        scores["sentences"] == 3 and scores["zt_wo_d/F1@0.5"] == 100 and scores["mt/F1@0.5"] == 100
    )
