"""Hooks that let a run survive being killed."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from mmdet3d.registry import HOOKS
from mmengine.dataset import worker_init_fn
from mmengine.hooks import CheckpointHook, Hook

from mmlang3d.utils.errors import DivergenceError


class EpochSeedHook(Hook):
    """Seeds each epoch from the run's seed, so a resumed run draws what the first would have."""

    def before_train(self, runner: Any) -> None:
        loader = runner.train_dataloader
        # mmengine gives new workers the same seed in every epoch. torch's own follows ours.
        if getattr(loader.worker_init_fn, "func", None) is worker_init_fn:
            loader.worker_init_fn = None

    def before_train_epoch(self, runner: Any) -> None:
        entropy = np.random.SeedSequence([runner.seed, runner.epoch, runner.rank, runner.iter])
        seed = int(entropy.generate_state(1)[0])
        for reseed in (random.seed, np.random.seed, torch.manual_seed):
            reseed(seed)


class FiniteStateHook(Hook):
    """Stops a run that has diverged, before its weights are saved."""

    priority = "HIGH"

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        losses = {name: value for name, value in (outputs or {}).items() if "loss" in name}
        if not math.isfinite(torch.as_tensor(losses.get("loss", 0.0)).detach()):
            broken = [name for name, value in losses.items() if not value.isfinite()]
            raise divergence(runner, f"NaN or infinity in {', '.join(broken)}")

    def before_save_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        for name, value in checkpoint["state_dict"].items():
            if torch.is_tensor(value) and value.is_floating_point() and not value.isfinite().all():
                raise divergence(runner, f"NaN or infinity in {name}")


def divergence(runner: Any, cause: str) -> DivergenceError:
    return DivergenceError(
        f"Training stopped in epoch {runner.epoch + 1}, at step {runner.iter + 1}: {cause}. "
        f"The checkpoints in {runner.work_dir} are untouched. Try a lower learning rate."
    )


@HOOKS.register_module()
class SafeCheckpointHook(CheckpointHook):
    """``CheckpointHook``, but an old checkpoint goes only once its successor is on the disk."""

    file_backend: Any

    def _save_checkpoint(self, runner: Any) -> None:
        with self._removing_afterwards():
            super()._save_checkpoint(runner)

    def _save_best_checkpoint(self, runner: Any, metrics: dict[str, Any]) -> None:
        with self._removing_afterwards():
            super()._save_best_checkpoint(runner, metrics)

    @contextmanager
    def _removing_afterwards(self) -> Iterator[None]:
        backend = self.file_backend
        self.file_backend = held = _HeldRemovals(backend)
        try:
            yield
        finally:
            self.file_backend = backend
        rewritten = {self.last_ckpt, getattr(self, "best_ckpt_path", None)}
        for path in held.paths - rewritten:
            backend.remove(path)


class _HeldRemovals:
    """A file back end that notes removals, and passes all else on."""

    def __init__(self, backend: Any) -> None:
        self._backend = backend
        self.paths: set[str] = set()

    def remove(self, path: str) -> None:
        self.paths.add(path)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)
