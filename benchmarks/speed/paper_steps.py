"""A model's training step, by default at paper size."""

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

import mmlang3d

CONFIGS = {"CAC": "cac/cac-oh_mle_scanrefer.py", "ViewSRD": "viewsrd/viewsrd_sr3d.py"}


class Training(NamedTuple):
    model: Any
    optimizer: Any
    batch: Any

    def step(self) -> dict[str, torch.Tensor]:
        return self.model.train().train_step(self.batch, self.optimizer)


def prepare(
    name: str, rows: dict[str, Any], batch_size: int, device: str, overrides: dict[str, Any]
) -> Training:
    """``name`` is a model of ``CONFIGS``, or another config's path.

    ``rows`` are changes to the training set's config, and ``overrides`` to the whole.
    """
    MMLogger.get_current_instance().setLevel("ERROR")
    config = Config.fromfile(
        Path(mmlang3d.__file__).parents[1] / "configs" / CONFIGS.get(name, name)
    )
    config.merge_from_dict(overrides)
    no_srd = {"sentence_cache": None} if config.model.type == "ViewSRD" else {}
    init_default_scope("mmdet3d")
    set_random_seed(0)
    model = MODELS.build(config.model)
    dataset = DATASETS.build({**config.train_dataloader.dataset, **no_srd, **rows})
    for module in model.modules():
        if hasattr(module, "bind_training_data"):
            module.bind_training_data(dataset)
    batch = pseudo_collate([dataset[index % len(dataset)] for index in range(batch_size)])
    return Training(model.to(device), build_optim_wrapper(model, config.optim_wrapper), batch)
