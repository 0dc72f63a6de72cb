"""Each model trains briefly through the standard script, and must reach an expected score.

They are scored on their own few training rooms, which shows that they learn and nothing more.
"""

import pytest
from support import metrics_in, run

pytestmark = pytest.mark.slow

TRAINING_SCANS = {"test_dataloader.dataset.split_file": "scannet/splits/scannetv2_train.txt"}
TRAINING_CAPTIONS = {
    "test_dataloader.dataset.ann_file": "scanrefer/ScanRefer_filtered_train.json",
    "test_dataloader.num_workers": 0,
    "test_evaluator.0.meteor": False,
}
# So that the scores owe nothing to the shipped weights.
FROM_SCRATCH = {"load_from": None, "val_cfg": None, "val_dataloader": None, "val_evaluator": None}
FROM_SCRATCH |= {"default_hooks.checkpoint.save_best": None, "train_dataloader.num_workers": 0}


def scores(config, root, weights, out, options):
    assert run("test", config, root, out, weights, **options) == 0
    print(metrics_in(out))
    return metrics_in(out)


def test_the_papers_captioner(cac_run, tmp_path):
    weights = cac_run / "cac/model.pth"
    found = scores("cac-small_scst", cac_run / "data", weights, tmp_path, TRAINING_CAPTIONS)
    assert found["mAP@0.25"] > 1000 and found["CIDEr@0.25"] > 1000


def test_the_papers_grounder(viewsrd_run, tmp_path):
    weights = viewsrd_run / "viewsrd/model.pth"
    found = scores("viewsrd-small_rooms", viewsrd_run / "data", weights, tmp_path, TRAINING_SCANS)
    assert found["accuracy"] > 1000


def test_cac_sp(rooms, tmp_path):
    config, short = "cac-sp_mle_scanrefer", {"train_dataloader.batch_size": 2}
    short |= {"train_cfg.max_epochs": 50, "default_hooks.checkpoint.interval": 50}
    assert run("train", config, rooms, tmp_path, **FROM_SCRATCH, **short) == 0
    found = scores(config, rooms, tmp_path, tmp_path, TRAINING_CAPTIONS)
    assert found["mAP@0.25"] > 1000 and found["CIDEr@0.25"] > 1000


def test_viewsrd_sp(rooms, tmp_path):
    config, short = "viewsrd-sp_sr3d", {"train_dataloader.batch_size": 2, "train_cfg.max_epochs": 8}
    assert run("train", config, rooms, tmp_path, **FROM_SCRATCH, **short) == 0
    assert scores(config, rooms, tmp_path, tmp_path, TRAINING_SCANS)["accuracy"] > 1000
