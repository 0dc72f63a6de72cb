"""Helpers for the tests that build models."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import torch
from mmdet3d.registry import DATASETS, MODELS
from mmengine import Config
from mmengine.dataset import pseudo_collate
from mmengine.registry import init_default_scope

from mmlang3d.commands.cli import main

ROOT = Path(__file__).parents[1]
STAGES = ("detection", "mle", "scst")


def config_path(name):
    """File names are unique, so any tail of the path will do."""
    return name if isinstance(name, Path) else next((ROOT / "configs").rglob(f"{name}.py"))


def load_config(name, data_root, **overrides):
    with mock.patch.dict(os.environ, MMLANG3D_DATA=str(data_root)):
        config = Config.fromfile(config_path(name))
    config.merge_from_dict(overrides)
    init_default_scope("mmdet3d")
    return config


def build(config):
    """The model, ready to train, and its training set."""
    model, dataset = MODELS.build(config.model), DATASETS.build(config.train_dataloader.dataset)
    for module in model.modules():
        if hasattr(module, "bind_training_data"):
            module.bind_training_data(dataset)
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


def run(tool, config, data_root, work_dir, *arguments, **options):
    words = [tool, config_path(config), *arguments, "--work-dir", work_dir]
    words += ["--cfg-options"] if options else []
    words += [f"{key}={value}" for key, value in options.items()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MMLANG3D_DATA", str(data_root))
        patch.setenv("LOCAL_RANK", "0")  # or the script would leave it set
        return main(list(map(str, words)))


def epochs(count):
    return {"train_cfg.max_epochs": count}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def child_env(data_root, **more):
    """For a process of our own, which talks only over loopback."""
    local = {"GLOO_SOCKET_IFNAME": "lo", "MASTER_ADDR": "127.0.0.1", "CUDA_VISIBLE_DEVICES": ""}
    port = str(free_port())
    ours = {"MMLANG3D_DATA": str(data_root), "PYTHON": sys.executable, "PYTHONWARNINGS": "ignore"}
    return {**os.environ, **local, **ours, "PORT": port, "MASTER_PORT": port, **more}


def succeed(command, env, **options):
    words = list(map(str, command))
    done = subprocess.run(words, env=env, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


def weights_of(path):
    return torch.load(path, weights_only=True)["state_dict"]


def metrics_in(folder):
    return json.loads((folder / "metrics.json").read_text())


def fewer_points(prefix, train_step=3, test_step=1):
    sizes = {"num_points": [128, 96, 32, 16], "num_samples": [8, 8, 8, 8]}
    options = {f"{prefix}.backbone.{key}": value for key, value in sizes.items()}
    options |= {f"train_dataloader.dataset.pipeline.{train_step}.num_points": 1024}
    return options | {f"test_dataloader.dataset.pipeline.{test_step}.num_points": 1024}


MIXES = {
    "groupfree3d-oblique_scannet": fewer_points("model")
    | {"train_dataloader.dataset.pipeline.5.num_points": 1024, "model.bbox_head.num_proposal": 32}
    | {"model.bbox_head.num_decoder_layers": 2},
    "votenet-caption_scanrefer": fewer_points("model.detector.detector")
    | {
        "model.detector.detector.bbox_head.vote_aggregation_cfg.num_point": 32,
        "test_evaluator.0.meteor": False,
    },
    "viewsrd-pointnet2-minilm_sr3d": {
        "model.loss_object.loss_weight": 0.1,
        "model.fusion.num_layers": 1,
    }
    | {f"{split}_dataloader.dataset.pipeline.2.num_points": 64 for split in ("train", "test")},
    "viewsrd-votenet_sr3d": fewer_points("model.object_encoder", 2, 2)
    | {"model.loss_object.loss_weight": 0.1, "model.fusion.num_layers": 1},
}
