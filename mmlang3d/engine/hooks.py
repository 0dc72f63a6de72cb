"""The hooks that our runner always has, besides those about checkpoints."""

from __future__ import annotations

import logging
import math
import random
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.logging import print_log

from mmlang3d.compat.runner import drop_fixed_worker_seeds, is_training
from mmlang3d.evaluation.rows import ROWS_FILE, ScoresRows, write_scored_rows
from mmlang3d.models.contracts import NeedsTrainingData
from mmlang3d.utils.errors import DivergenceError
from mmlang3d.utils.files import write_json
from mmlang3d.utils.log import logger

from .logging_hooks import numbers_in
from .loops import SeededTestLoop


class TrainingDataHook(Hook):
    """Shows the training set to each module that takes a vocabulary or a class list from it."""

    priority = "HIGHEST"

    def before_run(self, runner: Any) -> None:
        for module in runner.model.modules() if is_training(runner) else ():
            if isinstance(module, NeedsTrainingData):
                module.bind_training_data(runner.train_dataloader.dataset)


class ReportHook(Hook):
    """Passes the package's log on to the run's, and writes a test's ``metrics.json`` and rows."""

    def __init__(self) -> None:
        logger.handlers, logger.propagate = [_IntoRunLog()], False
        logger.setLevel(logging.INFO)

    def after_test_epoch(self, runner: Any, metrics: dict[str, Any] | None = None) -> None:
        loop = runner.test_loop
        if not (isinstance(loop, SeededTestLoop) and loop.seeds):
            self.after_test_seeds(runner, metrics)

    @master_only
    def after_test_seeds(self, runner: Any, metrics: dict[str, Any] | None = None) -> None:
        for metric in runner.test_evaluator.metrics:
            if isinstance(metric, ScoresRows) and metric.rows:
                write_scored_rows(Path(runner.work_dir, ROWS_FILE), metric.rows)
        scores = {f"test/{name}": value for name, value in numbers_in(metrics).items()}
        runner.visualizer.add_scalars(scores)
        if board := runner.visualizer.get_backend("TensorboardVisBackend"):
            board.experiment.flush()  # mmengine never closes it
        # Last, so that a test which has this file is whole.
        write_json(Path(runner.work_dir, "metrics.json"), metrics, indent=1)


class _IntoRunLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_log(record.getMessage(), "current", record.levelno)


class EpochSeedHook(Hook):
    """Seeds each epoch from the run's seed, so a resumed run draws what the first would have."""

    def before_train(self, runner: Any) -> None:
        drop_fixed_worker_seeds(runner.train_dataloader)

    def before_train_epoch(self, runner: Any) -> None:
        entropy = np.random.SeedSequence([runner.seed, runner.epoch, runner.rank, runner.iter])
        seed = int(entropy.generate_state(1)[0])
        for reseed in (random.seed, np.random.seed, torch.manual_seed):
            reseed(seed)


class FiniteStateHook(Hook):
    """Stops a run that has diverged, before its weights are saved."""

    priority = "HIGHEST"  # before mmengine reads the losses for its log

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        _bring_to_host(outputs or {})
        losses = {name: value for name, value in (outputs or {}).items() if "loss" in name}
        if not math.isfinite(torch.as_tensor(losses.get("loss", 0.0)).detach()):
            broken = [name for name, value in losses.items() if not value.isfinite()]
            raise divergence(runner, f"NaN or infinity in {', '.join(broken)}")

    def before_save_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        for name, value in checkpoint["state_dict"].items():
            if torch.is_tensor(value) and value.is_floating_point() and not value.isfinite().all():
                raise divergence(runner, f"NaN or infinity in {name}")


def _bring_to_host(outputs: dict[str, Any]) -> None:
    """In one transfer. mmengine would wait for a GPU once for each number that it logs."""
    names = [name for name, value in outputs.items() if torch.is_tensor(value) and not value.ndim]
    if names:
        values = torch.stack([outputs[name].detach().float() for name in names]).cpu()
        outputs.update(zip(names, values, strict=True))


def divergence(runner: Any, cause: str) -> DivergenceError:
    return DivergenceError(
        f"Training stopped in epoch {runner.epoch + 1}, at step {runner.iter + 1}: {cause}. "
        f"The checkpoints in {runner.work_dir} are untouched. Try a lower learning rate."
    )
