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


class Training(NamedTuple):
    model: Any
    optimizer: Any
    batch: Any
    gpu_step: GpuStepHook

    def step(self) -> dict[str, torch.Tensor]:
        with self.gpu_step.applied_to(self.model):
            return self.model.train_step(self.batch, self.optimizer)


def write_data(root: Path, rooms: int, tiny: bool = False) -> None:
    """Furnished rooms; each sentence's clauses as its rewrites; and a BERT with random weights."""
    from transformers import BertConfig, BertModel

    counts = ["--train", str(rooms), "--val", "1"]
    run_command(["create_data", "rooms", str(root), *counts, "--style", "furnished"])
    rows = read_references(root / "scanrefer/ScanRefer_filtered_train.json")
    with open_sentence_cache(root / "srd/scanrefer.sqlite") as cache:
        clauses = {row.query: Decoupled("", [], row.query.split(". ")[1:]) for row in rows}
        cache.add_sentences("clauses", clauses)
    words = sorted({word for row in rows for word in row.caption_tokens})
    (folder := root / "bert").mkdir()
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    (folder / "vocab.txt").write_text("\n".join(special + words))
    narrow: dict[str, Any] = {"hidden_size": 24, "intermediate_size": 24} if tiny else {}
    with quiet_transformers():
        BertModel(BertConfig(num_hidden_layers=3, **narrow)).save_pretrained(folder)


def reading_from(root: Path, paper: str) -> dict[str, Any]:
    """The changes to a paper's configs with which they use what ``write_data`` wrote."""
    bert = {"model.text_encoder.name": str(root / "bert")} if paper == "ViewSRD" else {}
    return {"train_dataloader.dataset.data_root": str(root), **bert}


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
