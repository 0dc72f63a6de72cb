"""Each model trains briefly through the standard script, and must reach an expected score.

They are scored on their own few training rooms, which shows that they learn and nothing more.
A grounder that guessed within the target's class would score 45.
"""

import pytest
from support import epochs, metrics_in, run

pytestmark = pytest.mark.slow

# So that the scores owe nothing to the shipped weights.
FROM_SCRATCH = {"load_from": None, "val_cfg": None, "val_dataloader": None, "val_evaluator": None}
FROM_SCRATCH |= {"default_hooks.checkpoint.save_best": None, "train_dataloader.num_workers": 0}
FROM_SCRATCH |= {"default_hooks.checkpoint.interval": 1000, "test_dataloader.num_workers": 0}
CAPTIONING = {
    "train_dataloader.batch_size": 2,
    "test_dataloader.dataset.ann_file": "scanrefer/ScanRefer_filtered_train.json",
    "test_evaluator.0.meteor": False,
}
GROUNDING = {
    "train_dataloader.dataset.sentence_cache": None,
    "test_dataloader.dataset.sentence_cache": None,
    "test_dataloader.dataset.split_file": "scannet/splits/scannetv2_train.txt",
}


def scores(config, root, out, options):
    assert run("train", config, root, out, **FROM_SCRATCH, **options) == 0
    assert run("test", config, root, out, out, **FROM_SCRATCH, **options) == 0
    return metrics_in(out)


def test_the_papers_captioner(rooms, tmp_path):
    found = scores("cac-small_mle", rooms, tmp_path, CAPTIONING | epochs(120))
    assert found["mAP@0.25"] > 25 and found["CIDEr@0.25"] > 150  # 55 and 374 here


def test_the_papers_grounder(rooms, tmp_path):
    options = GROUNDING | epochs(35) | {"train_dataloader.batch_size": 8}
    assert scores("viewsrd-small_rooms", rooms, tmp_path, options)["accuracy"] > 70


def test_cac_sp(rooms, tmp_path):
    options = CAPTIONING | epochs(65) | {"train_dataloader.batch_size": 1}
    found = scores("cac-sp_mle_scanrefer", rooms, tmp_path, options)
    assert found["mAP@0.5"] > 70 and found["CIDEr@0.5"] > 350  # 100 and 761 here


def test_viewsrd_sp(rooms, tmp_path):
    options = GROUNDING | epochs(28) | {"train_dataloader.batch_size": 1}
    assert scores("viewsrd-sp_sr3d", rooms, tmp_path, options)["accuracy"] > 70
