"""Every config of CAC-SP and ViewSRD-SP, on ScanNet's scene0000_00 and people's sentences."""

import json
import shutil

import pandas as pd
import pytest
import torch
from support import ROOT, child_env, config_path, metrics_in, run, succeed, weights_of

pytestmark = pytest.mark.slow

SCAN = "scene0000_00"
# Each stage of self-critical training follows its first stage.
CONFIGS = [f"cac-sp_{stage}_{data}" for data in ("scanrefer", "nr3d") for stage in ("mle", "scst")]
CONFIGS += [f"viewsrd-sp_{data}" for data in ("nr3d", "sr3d", "scanrefer")]


@pytest.fixture(scope="module")
def root(real_data, real_store, tmp_path_factory):
    """The scan, with a dozen sentences of each data set. It is trained and tested on."""
    root = tmp_path_factory.mktemp("one_scan")
    shutil.copytree(real_store, root / "scannet/store")
    shutil.copy(real_data / "scannet/scannetv2-labels.combined.tsv", root / "scannet")
    for folder in ("scannet/splits", "scanrefer", "referit3d"):
        (root / folder).mkdir()
    rows = json.loads((real_data / "scanrefer/ScanRefer_filtered_train.json").read_text())
    (root / "scannet/splits/scannetv2_train.txt").write_text(SCAN)
    for split in ("train", "val"):
        own = [row for row in rows if row["scene_id"] == SCAN][::7]
        (root / f"scanrefer/ScanRefer_filtered_{split}.json").write_text(json.dumps(own))
    for name, file in (("nr3d", "nr3d_train"), ("sr3d", "sr3d_train_part")):
        table = pd.read_csv(real_data / f"referit3d/{file}.csv", dtype=str)
        table[table["scan_id"] == SCAN][:12].to_csv(root / f"referit3d/{name}.csv", index=False)
    return root


def short(name):
    options = {"train_cfg.max_epochs": 1, "train_dataloader.batch_size": 2}
    options |= {"val_cfg": None, "val_dataloader": None, "val_evaluator": None}
    options |= {"default_hooks.checkpoint.save_best": None}
    options |= {f"{split}_dataloader.num_workers": 0 for split in ("train", "test")}
    options["test_dataloader.dataset.split_file"] = "scannet/splits/scannetv2_train.txt"
    if name.startswith("cac"):
        options |= {"model.caption_head.max_length": 8, "test_evaluator.0.meteor": False}
    return options | ({"load_from": "cac-sp"} if "scst" in name else {})


@pytest.mark.parametrize("name", CONFIGS)
def test_it_trains_in_mixed_precision_and_is_tested(root, tmp_path, name):
    assert run("train", name, root, tmp_path, "--amp", **short(name)) == 0
    assert run("test", name, root, tmp_path, tmp_path, **short(name)) == 0
    scores = metrics_in(tmp_path)
    if name.startswith("cac"):
        assert scores["mAP@0.25"] > 15 and scores["described"] > 0
    else:
        is_raw = name.endswith("scanrefer")
        assert scores["sentences"] > 5 and ("accuracy" in scores) != is_raw
        assert ("own detections" in scores["candidates"]) == is_raw


@pytest.mark.parametrize("name", CONFIGS)
def test_it_trains_on_two_processes(root, tmp_path, name):
    options = [
        f"{key}={value}" for key, value in (short(name) | {"train_cfg.max_epochs": 2}).items()
    ]
    command = ["bash", ROOT / "tools/dist_train.sh", config_path(name), 2, "--work-dir", tmp_path]
    succeed([*command, "--cfg-options", *options], child_env(root))
    first, second = (weights_of(tmp_path / f"epoch_{epoch}.pth") for epoch in (1, 2))
    assert all(value.isfinite().all() for value in second.values())
    assert any(not torch.equal(first[key], second[key]) for key in first)
