"""A detector that MMDetection3D's own runner has trained, under a caption head."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from mmdet3d.registry import MODELS
from mmengine.logging import MessageHub
from support import ROOT, batch_of, build, epochs, fewer_points, load_config, run, weights_of

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.geometry.boxes import iou_matrix
from mmlang3d.io import read_scan
from mmlang3d.structures import CLASSES, boxes_of
from mmlang3d.utils.errors import DataError
from mmlang3d.zoo.checkpoints import find_checkpoint
from mmlang3d.zoo.fine_tuning import adapt_checkpoint
from mmlang3d.zoo.stock_checkpoints import read_stock_checkpoint

RECIPE = "trained-votenet-caption_scanrefer"
STOCK_CLASSES = (*CLASSES[:-1], "garbagebin")


@pytest.fixture
def trained(rooms, tmp_path):
    """With what the stock runner saves beside the weights."""
    config = load_config(RECIPE, rooms)
    hub = MessageHub("stock")
    hub.update_scalar("train/loss", 1.5)
    hub.update_info("dataset_meta", {"classes": STOCK_CLASSES, "ids": np.arange(3)})
    content = {"state_dict": MODELS.build(config.model.detector.detector).state_dict()}
    content["meta"] = {"epoch": 36, "seed": np.int64(1), "dataset_meta": {"classes": STOCK_CLASSES}}
    torch.save(content | {"message_hub": hub.state_dict()}, tmp_path / "votenet.pth")
    return tmp_path / "votenet.pth", content["state_dict"]


def test_its_weights_and_classes_are_read_without_the_runners_state(trained):
    checkpoint = read_stock_checkpoint(trained[0])
    assert checkpoint["meta"] == {"dataset_meta": {"classes": STOCK_CLASSES}}
    torch.testing.assert_close(checkpoint["state_dict"], trained[1])


def test_a_detector_of_another_config_is_refused(trained, rooms):
    model = MODELS.build(load_config("votenet-caption_scanrefer", rooms).model)
    with pytest.raises(DataError, match=r"\(64, 4, 1, 1\), and not \(64, 10, 1, 1\)"):
        adapt_checkpoint(read_stock_checkpoint(trained[0]), model, CLASSES)


@pytest.mark.slow
def test_load_from_puts_it_under_the_caption_head(trained, rooms, tmp_path):
    path, weights = trained
    options = fewer_points("model.detector.detector") | epochs(1)
    options |= dict.fromkeys(("val_dataloader", "val_cfg", "val_evaluator"))
    options |= {"train_dataloader.num_workers": 0, "train_dataloader.dataset.indices": 2}
    options |= {"load_from": path, "model.freeze_detector": True}
    assert run("train", RECIPE, rooms, tmp_path / "run", **options) == 0
    saved = weights_of(find_checkpoint(tmp_path / "run"))
    torch.testing.assert_close(
        {key: saved[f"detector.detector.{key}"] for key in weights}, dict(weights)
    )


@torch.no_grad()
def test_a_real_votenet_still_finds_the_real_bed(real_data, real_store, tmp_path):
    """With the config that the manual gives for a detector of your own."""
    manual = (ROOT / "docs/extending.md").read_text()
    own = re.search(r"```py\n(_base_[^`]*my_votenet[^`]*)```", manual)[1]
    stock = real_data / "weights/votenet-scan2cap_scannet"
    (tmp_path / "mine.py").write_text(own.replace("my_votenet", str(stock)))
    config = load_config(tmp_path / "mine.py", real_data)
    config.train_dataloader.dataset.update(
        store=str(real_store),
        scan_ids="scene0000_00",
        ann_file="scanrefer/ScanRefer_filtered_train_sampled1000.json",
        pipeline=config.test_pipeline,
    )
    model, dataset = build(config)
    checkpoint = read_stock_checkpoint(Path(config.load_from))
    adapt_checkpoint(checkpoint, model, CLASSES)
    assert not model.load_state_dict(checkpoint["state_dict"], strict=False).unexpected_keys
    batch = model.data_preprocessor(batch_of(dataset, 0))
    (found,), _ = model.eval().detector.detect(batch["inputs"], batch["data_samples"])
    beds = from_depth_boxes(found.bboxes_3d)[found.labels_3d == CLASSES.index("bed")]
    objects = read_scan(real_store / "scene0000_00.npz").objects
    assert iou_matrix(beds[0], boxes_of([o for o in objects if o.label == "bed"]))[0, 0] > 0.5
