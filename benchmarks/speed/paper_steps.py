"""A model's training step, by default at paper size, on data that needs no download."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import torch
from mmdet3d.registry import DATASETS, MODELS
from mmengine import Config, MMLogger
from mmengine.dataset import pseudo_collate
from mmengine.optim import build_optim_wrapper
from mmengine.registry import init_default_scope
from mmengine.runner import set_random_seed

from mmlang3d.commands.cli import main as run_command
from mmlang3d.engine.gpu_step import GpuStepHook
from mmlang3d.io import read_references
from mmlang3d.language.sentence_cache import Decoupled, open_sentence_cache
from mmlang3d.models.contracts import NeedsTrainingData
from mmlang3d.utils.files import shipped
from mmlang3d.utils.hub import quiet_transformers
from mmlang3d.utils.log import logger


class Paper(NamedTuple):
    config: str
    baseline: str
    batch_size: int
    tiny: dict[str, Any]  # makes the tensors small, and keeps every layer


PAPERS = {
    "CAC": Paper(
        "cac/cac-oh_mle_scanrefer.py",
        "plain/vote2cap-plain_mle_scanrefer.py",
        8,
        {
            "train_dataloader.dataset.pipeline.3.num_points": 1024,
            "model.detector.tokenizer.num_centers": 64,
            "model.detector.tokenizer.num_neighbors": 4,
            "model.detector.encoder.downsample.num_centers": 32,
            "model.detector.encoder.downsample.num_neighbors": 4,
            "model.detector.query_generator.grouping.num_centers": 8,
        },
    ),
    "ViewSRD": Paper(
        "viewsrd/viewsrd_scanrefer.py",
        "plain/mvt-plain_scanrefer.py",
        24,
        {
            "model.channels": 32,
            "train_dataloader.dataset.pipeline.1.max_objects": 4,
            "train_dataloader.dataset.pipeline.2.num_points": 64,
        },
    ),
}
# The superpoint models have the baselines and batches of their papers, and are small already.
SUPERPOINT_MODELS = {
    "CAC-SP": PAPERS["CAC"]._replace(config="cac/cac-sp_mle_scanrefer.py"),
    "ViewSRD-SP": PAPERS["ViewSRD"]._replace(config="viewsrd/viewsrd-sp_scanrefer.py"),
}
MODELS_TIMED = PAPERS | SUPERPOINT_MODELS


class Training(NamedTuple):
    model: Any
    optimizer: Any
    batch: Any
    gpu_step: GpuStepHook

    def step(self) -> dict[str, torch.Tensor]:
        with self.gpu_step.applied_to(self.model):
            return self.model.train_step(self.batch, self.optimizer)


def write_data(root: Path, rooms: int, tiny: bool = False) -> None:
    """Furnished rooms; each sentence's clauses as its rewrites; and BERTs with random weights."""
    from transformers import BertConfig, BertModel

    counts = ["--train", str(rooms), "--val", "1"]
    run_command(["create_data", "rooms", str(root), *counts, "--style", "furnished"])
    rows = read_references(root / "scanrefer/ScanRefer_filtered_train.json")
    with open_sentence_cache(root / "srd/scanrefer.sqlite") as cache:
        clauses = {row.query: Decoupled("", [], row.query.split(". ")[1:]) for row in rows}
        cache.add_sentences("clauses", clauses)
    words = sorted({word for row in rows for word in row.caption_tokens})
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    narrow = {"hidden_size": 24, "intermediate_size": 24} if tiny else {}
    small = {"hidden_size": 128, "intermediate_size": 512, "num_attention_heads": 2}
    sizes: dict[str, Any] = {
        "bert": {"num_hidden_layers": 3, **narrow},
        "small-bert": {"num_hidden_layers": 2, **small},
    }
    for name, size in sizes.items():
        (folder := root / name).mkdir()
        (folder / "vocab.txt").write_text("\n".join(special + words))
        with quiet_transformers():
            BertModel(BertConfig(**size)).save_pretrained(folder)


def changes_for(config: str, paper: Paper, root: Path, tiny: bool) -> dict[str, Any]:
    """With which a paper's ``config``, or its baseline, uses what ``write_data`` wrote."""
    changes: dict[str, Any] = {"train_dataloader.dataset.data_root": str(root)}
    is_superpoint = any(config == model.config for model in SUPERPOINT_MODELS.values())
    if paper.baseline == PAPERS["ViewSRD"].baseline:
        changes["model.text_encoder.name"] = str(root / ("small-bert" if is_superpoint else "bert"))
        changes["train_dataloader.dataset.sentences_per_room"] = None  # as many as the baseline's
    return changes | (paper.tiny if tiny and not is_superpoint else {})


def prepare(name: str, batch_size: int, device: str, overrides: dict[str, Any]) -> Training:
    """``name`` is a path under configs. Each sample is of another room, while there are any."""
    MMLogger.get_current_instance().setLevel("ERROR")
    logger.setLevel("ERROR")
    config = Config.fromfile(shipped(f"configs/{name}"))
    config.merge_from_dict(overrides)
    init_default_scope("mmdet3d")
    set_random_seed(0)
    model, dataset = MODELS.build(config.model), DATASETS.build(config.train_dataloader.dataset)
    for module in model.modules():
        if isinstance(module, NeedsTrainingData):
            module.bind_training_data(dataset)
    rooms = list(
        {dataset.get_data_info(row)["scan_id"]: row for row in range(len(dataset))}.values()
    )
    batch = pseudo_collate([dataset[rooms[index % len(rooms)]] for index in range(batch_size)])
    optimizer = build_optim_wrapper(model.to(device).train(), config.optim_wrapper)
    return Training(model, optimizer, batch, GpuStepHook(**config.get("gpu_step") or {}))
