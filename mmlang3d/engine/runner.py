"""The runner that our configs name as ``runner_type``."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmdet3d.registry import RUNNERS
from mmengine.device import get_device
from mmengine.dist import master_only
from torch import nn

from mmlang3d.compat.allocator import reuse_freed_memory
from mmlang3d.compat.plain_checkpoint import restore_log_buffers
from mmlang3d.compat.resume_start import cleared_load_from
from mmlang3d.compat.runner import OpenRunner, is_training
from mmlang3d.evaluation.functional.captioning import METEOR_TIMEOUT
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.files import atomic_path
from mmlang3d.utils.log import logger
from mmlang3d.zoo.checkpoints import (
    find_checkpoint,
    last_whole_checkpoint,
    read_checkpoint,
    set_earlier_run_aside,
)

from .checkpoint_hooks import CheckpointContentHook, ResumedValidationHook
from .cpu_step import matmul_for
from .dead_losses import DeadLossHook
from .gpu_step import GpuStepHook
from .hooks import EpochSeedHook, FiniteStateHook, ReportHook, TrainingDataHook, divergence
from .logging_hooks import HistoryHook
from .processes import join_processes, share_of_batch, sole_run_in

_SECONDS_FOR_OTHER_SCORES = 1800


def seconds_to_wait_for_scores(config: Mapping[str, Any]) -> float:
    """The first rank scores alone, and NCCL would end the others after 10 minutes."""
    limits = [METEOR_TIMEOUT]
    for key in ("val_evaluator", "test_evaluator"):
        metrics = config.get(key) or []
        metrics = metrics.get("metrics", metrics) if isinstance(metrics, dict) else metrics
        for metric in metrics if isinstance(metrics, list | tuple) else [metrics]:
            limits.append(metric.get("meteor_timeout", 0) if isinstance(metric, dict) else 0)
    return max(limits) + _SECONDS_FOR_OTHER_SCORES


@RUNNERS.register_module()
class Lang3DRunner(OpenRunner):
    """mmengine's runner, which reads and writes checkpoints safely, and adds our hooks.

    - Checkpoints are plain data, written atomically and loaded without running code. A work
      folder stands for its best checkpoint, and a name from the zoo for its weights.
    - A resumed run follows its config from the last whole checkpoint. A run that has diverged
      stops, and so does one with a loss that is always zero.
    - A folder takes one run at a time, which moves an earlier one's checkpoints into a subfolder.
    - Several processes share the config's batch, and BatchNorm's statistics.
    - A model gets its vocabulary or class list from the training set.
    - Training writes ``history.jsonl`` to the work folder; testing, ``metrics.json`` and
      ``rows.csv``.
    - The config's ``gpu_step`` turns on TF32 or ``torch.compile`` for the training steps.
    - On an AMD processor, a large model's float32 matrix products run on oneDNN.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._own_folders: set[Path] = set()  # whose checkpoints are all of this run
        self._resumed_at: dict[Path, dict[str, int]] = {}
        self.register_hook(ReportHook())
        self.register_hook(HistoryHook())
        self.register_hook(TrainingDataHook())
        self.register_hook(EpochSeedHook())
        self.register_hook(FiniteStateHook())
        self.register_hook(CheckpointContentHook())
        self.register_hook(ResumedValidationHook())
        self.register_hook(DeadLossHook(self.cfg.get("allow_zero_losses") or ()))
        self._gpu_step = GpuStepHook(**self.cfg.get("gpu_step") or {})
        self.register_hook(self._gpu_step)

    def setup_env(self, env_cfg: dict[str, Any]) -> None:
        dist_cfg = {"timeout": seconds_to_wait_for_scores(self.cfg), **env_cfg.get("dist_cfg", {})}
        super().setup_env({**env_cfg, "dist_cfg": dist_cfg})

    def dump_config(self) -> None:
        """It waits for ``train`` or ``test``, since another run may be using the folder."""

    def train(self) -> nn.Module:
        if get_device() == "cpu":
            reuse_freed_memory()
        with sole_run_in(Path(self.work_dir)), matmul_for(self.model, self.cfg.get("onednn")):
            super().dump_config()
            try:
                return super().train()
            except FloatingPointError as error:  # a layer noticed before the loss could
                raise divergence(self, str(error).rstrip(".")) from error
            finally:
                self._gpu_step.end_step()  # which an error may have cut short

    def test(self) -> dict[str, Any]:
        super().dump_config()
        with matmul_for(self.model, self.cfg.get("onednn")):
            return super().test()

    def build_train_loop(self, loop: Any) -> Any:
        loader, scales_rate = self._train_dataloader, (self.auto_scale_lr or {}).get("enable")
        if isinstance(loop, dict) and isinstance(loader, dict) and self.world_size > 1:
            if not scales_rate:
                self._train_dataloader = loader = share_of_batch(loader, self.world_size)
            each = loader.get("batch_size", 1)
            logger.info("A step has %d samples, %d in each process.", each * self.world_size, each)
        return super().build_train_loop(loop)

    def load_or_resume(self) -> None:
        if self.resumes_from_work_dir:
            last = last_whole_checkpoint(Path(self.work_dir))
            self.start_from(str(last) if last else cleared_load_from(self.cfg), resume=bool(last))
        super().load_or_resume()
        if self.world_size > 1:
            join_processes(self.model)
        self.wrap_for_processes()

    def resume(self, filename: str, *args: Any, **kwargs: Any) -> None:
        path = find_checkpoint(filename, latest=True)
        checkpoint = self.load_checkpoint(str(path))
        if not is_training(self):
            return
        meta = checkpoint.get("meta", {})
        if not {"epoch", "iter"} <= meta.keys():
            raise DataError(
                f"{path} holds weights alone, and no point in a schedule to resume from. To start "
                f"a run from them, leave out --resume and add `--cfg-options load_from={filename}`."
            )
        self._resumed_at[path.parent.resolve()] = {key: meta[key] for key in ("epoch", "iter")}
        if not self.go_on_from(checkpoint):
            logger.info("%s has no state for this optimiser, whose moments start at zero.", path)

    def load_checkpoint(
        self, filename: str, map_location: Any = "cpu", strict: bool = False, **kwargs: Any
    ) -> dict[str, Any]:
        path = find_checkpoint(filename)
        checkpoint = read_checkpoint(path)
        checkpoint.get("meta", {}).pop("config", None)  # resuming would execute it
        restore_log_buffers(checkpoint)
        self.call_hook("after_load_checkpoint", checkpoint=checkpoint)
        try:
            self.load_weights(checkpoint, strict, **kwargs)
        except UserError as error:
            raise type(error)(f"{path}: {error}") from None
        self.call_hook("after_load_weights", checkpoint=checkpoint, path=path)
        self.logger.info(f"Loaded {path}")
        return checkpoint

    @master_only
    def save_checkpoint(self, out_dir: str, filename: str, *args: Any, **kwargs: Any) -> None:
        if (folder := Path(out_dir).resolve()) not in self._own_folders:
            set_earlier_run_aside(folder, self._resumed_at.get(folder))
            self._own_folders.add(folder)
        with atomic_path(Path(out_dir, filename)) as scratch:
            super().save_checkpoint(out_dir, scratch.name, *args, **kwargs)
