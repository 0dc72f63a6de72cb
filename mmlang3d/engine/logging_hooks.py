"""Hooks that record how a run learns."""

from __future__ import annotations

import json
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from mmdet3d.registry import HOOKS
from mmengine.dist import is_main_process
from mmengine.hooks import Hook

from mmlang3d.compat.runner import bare_model, is_training
from mmlang3d.models.layers.attention import recorded_attention
from mmlang3d.models.layers.attention_probes import entropy_share

HISTORY_FILE, HISTORY_VERSION = "history.jsonl", 1
_LOSS_POINTS, _PROBED_QUERIES = 200, 64


class HistoryHook(Hook):
    """Keeps the loss and the validation scores in one file, whatever the visualizer's back end.

    docs/experiments.md gives the format.
    """

    def __init__(self) -> None:
        self._losses: list[float] = []
        self._clock = time.process_time()

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        if "loss" not in (outputs or {}):
            return
        self._losses.append(float(outputs["loss"]))
        done = runner.iter + 1
        if done % max(1, runner.max_iters // _LOSS_POINTS) == 0 or done == runner.max_iters:
            self._append(runner, done, loss=fmean(self._losses))
            self._losses.clear()

    def after_val_epoch(self, runner: Any, metrics: dict[str, Any] | None = None) -> None:
        if is_training(runner):
            self._append(runner, runner.iter, scores=numbers_in(metrics))

    def _append(self, runner: Any, step: int, **content: Any) -> None:
        before, self._clock = self._clock, time.process_time()
        record = {
            "format": HISTORY_VERSION,
            "epoch": step / len(runner.train_dataloader),
            "cpu_seconds": self._clock - before,
            **content,
        }
        if is_main_process():
            with Path(runner.work_dir, HISTORY_FILE).open("a", encoding="utf-8") as file:
                file.write(json.dumps(record) + "\n")

    def before_train(self, runner: Any) -> None:
        if runner.iter == 0 and is_main_process():
            Path(runner.work_dir, HISTORY_FILE).unlink(missing_ok=True)  # of an earlier run


@HOOKS.register_module()
class AttentionLogHook(Hook):
    """Logs each attention layer's entropy, and its c and tau, as ``attention/LAYER/NAME``.

    The entropy is a share of uniform attention's over the keys that the masks allow, so 1 means
    that the layer prefers no key. It is taken over up to 64 queries of the batch's first scene.

    Args:
        interval: in steps. The first step is logged too.
    """

    def __init__(self, interval: int = 200) -> None:
        self.interval, self._recording = interval, ExitStack()
        self._calls: dict[str, Any] = {}

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        if is_main_process() and (
            runner.iter == 0 or self.every_n_train_iters(runner, self.interval)
        ):
            self._calls = self._recording.enter_context(recorded_attention(bare_model(runner)))

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        self._recording.close()
        calls, self._calls = self._calls, {}
        scalars: dict[str, float] = {}
        lines = []
        for name, (layer, heads) in calls.items():
            count = heads.q.shape[2]
            queries = torch.arange(0, count, -(-count // _PROBED_QUERIES), device=heads.q.device)
            entropy = entropy_share(layer.weights(heads, 0, queries), heads.open_keys(0, queries))
            own = {"entropy": entropy, **layer.geometry()}
            scalars |= {f"attention/{name}/{key}": value for key, value in own.items()}
            lines.append(f"  {name}: " + ", ".join(f"{k} {v:.4g}" for k, v in own.items()))
        if scalars:
            runner.visualizer.add_scalars(scalars, runner.iter + 1)
            runner.logger.info("\n".join([f"Attention at step {runner.iter + 1}:", *lines]))


def numbers_in(metrics: dict[str, Any] | None) -> dict[str, float]:
    """A metric may also report words, such as what the candidates were."""
    return {key: value for key, value in (metrics or {}).items() if isinstance(value, int | float)}
