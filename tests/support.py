"""Helpers for the tests that build models."""

import os
from pathlib import Path
from unittest import mock

import torch
from mmdet3d.registry import DATASETS, MODELS
from mmengine import Config
from mmengine.dataset import pseudo_collate
from mmengine.registry import init_default_scope

ROOT = Path(__file__).parents[1]
STAGES = ("detection", "mle", "scst")


def config_path(name):
    return ROOT / "configs/cac" / f"{name}.py"


def load_config(name, data_root, **overrides):
    with mock.patch.dict(os.environ, MMLANG3D_DATA=str(data_root)):
        config = Config.fromfile(config_path(name))
    config.merge_from_dict(overrides)
    init_default_scope("mmdet3d")
    return config


def build(config):
    """The model, ready to train, and its training set."""
    model, dataset = MODELS.build(config.model), DATASETS.build(config.train_dataloader.dataset)
    if model.caption_head is not None:
        model.caption_head.bind_training_data(dataset)
    return model, dataset


def small(stage, data_root, **overrides):
    return build(load_config(f"small/cac-small_{stage}", data_root, **overrides))


def batch_of(dataset, *indices):
    return pseudo_collate([dataset[index] for index in indices])


def losses_and_gradients(model, batch):
    model.zero_grad()
    losses = model(**model.data_preprocessor(batch, True), mode="loss")
    model.parse_losses(losses)[0].backward()
    assert all(torch.isfinite(value) for value in losses.values()), losses
    return losses, {name: p.grad for name, p in model.named_parameters() if p.requires_grad}
