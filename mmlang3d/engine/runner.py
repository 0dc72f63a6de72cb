"""The runner that our configs name as ``runner_type``."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any

from mmdet3d.registry import RUNNERS
from mmengine.device import get_device
from mmengine.dist import is_main_process, master_only
from mmengine.logging import print_log
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner
from mmengine.runner.checkpoint import _load_checkpoint_to_model
from torch import nn

from mmlang3d import __version__
from mmlang3d.compat.cpu_amp import CpuAmpOptimWrapper
from mmlang3d.compat.cpu_distributed import start_gloo, wrap_without_devices
from mmlang3d.compat.plain_checkpoint import make_plain, restore_log_buffers
from mmlang3d.compat.resume_start import cleared_load_from
from mmlang3d.synthetic.data_root import holds_generated_rooms
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import atomic_path, write_json
from mmlang3d.zoo.checkpoints import (
    FORMAT_KEY,
    FORMAT_VERSION,
    check_classes,
    check_weights_fit,
    find_checkpoint,
    last_whole_checkpoint,
    read_checkpoint,
)
from mmlang3d.zoo.settings import GENERATED_KEY, SETTINGS_KEY, as_plain_data, settings_of

from .hooks import EpochSeedHook, FiniteStateHook, divergence


@RUNNERS.register_module()
class Lang3DRunner(Runner):
    """mmengine's runner, with these differences.

    - Before training, each module with a ``bind_training_data(dataset)`` method is called. That
      is how a model gets its vocabulary or class list.
    - Checkpoints are plain data, written atomically and loaded safely. A work folder stands for
      its best checkpoint.
    - A resumed run continues exactly, from the last whole checkpoint. A diverged one stops.
    - Without a GPU, several processes run on gloo, and ``--amp`` in bfloat16.
    - Testing writes ``metrics.json`` to the work folder.
    """

    model: nn.Module
    _load_from: str | None
    _resume: bool
    _has_loaded: bool

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.register_hook(EpochSeedHook())
        self.register_hook(FiniteStateHook())
        self._is_training, self._started_from_generated = False, True
        package_logger = logging.getLogger("mmlang3d")
        package_logger.handlers = [_IntoRunLog()]
        package_logger.setLevel(logging.INFO)
        package_logger.propagate = False

    def setup_env(self, env_cfg: dict[str, Any]) -> None:
        if self.launcher in ("pytorch", "slurm") and get_device() == "cpu":
            start_gloo(self.launcher)
        super().setup_env(env_cfg)

    def wrap_model(self, model_wrapper_cfg: dict[str, Any] | None, model: nn.Module) -> nn.Module:
        # Wrapping waits for load_or_resume: until then, a vocabulary may resize parameters.
        return model.to(get_device())

    def build_optim_wrapper(self, optim_wrapper: Any) -> Any:
        is_amp = isinstance(optim_wrapper, dict) and optim_wrapper.get("type") == "AmpOptimWrapper"
        if is_amp and get_device() == "cpu":
            optim_wrapper = {**optim_wrapper, "type": CpuAmpOptimWrapper}
        return super().build_optim_wrapper(optim_wrapper)

    def train(self) -> nn.Module:
        self._is_training, dataset = True, self.train_dataloader.dataset
        for module in self.model.modules():
            if bind := getattr(module, "bind_training_data", None):
                bind(dataset)
        for leftover in Path(self.work_dir).glob(".*.pth.*.partial") if is_main_process() else ():
            leftover.unlink()  # of a run that was killed while it saved
        try:
            return super().train()
        except FloatingPointError as error:  # a layer noticed before the loss could
            raise divergence(self, str(error).rstrip(".")) from error

    def test(self) -> dict[str, float]:
        metrics = super().test()
        if is_main_process():
            write_json(Path(self.work_dir, "metrics.json"), metrics, indent=1)
        return metrics

    def load_or_resume(self) -> None:
        if self._resume and self._load_from is None and not self._has_loaded:
            last = last_whole_checkpoint(Path(self.work_dir))
            self._resume = last is not None
            self._load_from = str(last) if last else cleared_load_from(self.cfg)
        super().load_or_resume()
        if self.distributed and get_device() == "cpu" and not is_model_wrapper(self.model):
            unused = self.cfg.get("find_unused_parameters", False)
            self.model = wrap_without_devices(self.model, unused)
        self.model = super().wrap_model(self.cfg.get("model_wrapper_cfg"), self.model)

    def resume(self, filename: str, *args: Any, **kwargs: Any) -> None:
        super().resume(str(find_checkpoint(filename, latest=True)), *args, **kwargs)

    def load_checkpoint(
        self, filename: str, map_location: Any = "cpu", strict: bool = False, **kwargs: Any
    ) -> dict[str, Any]:
        path = find_checkpoint(filename)
        checkpoint = read_checkpoint(path)
        meta = checkpoint.get("meta", {})
        meta.pop("config", None)  # resuming would execute it
        restore_log_buffers(checkpoint)
        self.call_hook("after_load_checkpoint", checkpoint=checkpoint)
        model: Any = self.model.module if is_model_wrapper(self.model) else self.model
        # A model with its own class list checks that as it loads.
        if FORMAT_KEY in meta and not hasattr(model, "class_names"):
            check_classes(meta, getattr(self._built_dataset(), "metainfo", {}), path)
        try:
            _load_checkpoint_to_model(model, checkpoint, strict, **kwargs)
        except UserError as error:
            raise type(error)(f"{path}: {error}") from None
        if FORMAT_KEY in meta and (self._resume or not self._is_training):
            check_weights_fit(model, checkpoint["state_dict"], path)
        self._has_loaded, self._started_from_generated = True, meta.get(GENERATED_KEY, False)
        self.logger.info(f"Loaded {path}")
        return checkpoint

    @master_only
    def save_checkpoint(self, out_dir: str, filename: str, *args: Any, **kwargs: Any) -> None:
        with atomic_path(Path(out_dir, filename)) as scratch:
            super().save_checkpoint(out_dir, scratch.name, *args, **kwargs)

    def call_hook(self, fn_name: str, **kwargs: Any) -> None:
        super().call_hook(fn_name, **kwargs)
        if fn_name == "before_save_checkpoint":  # last, so it covers what other hooks added
            data_root = getattr(self.train_dataloader.dataset, "data_root", None)
            generated = bool(data_root) and holds_generated_rooms(Path(str(data_root)))
            kwargs["checkpoint"]["meta"] |= {
                FORMAT_KEY: FORMAT_VERSION,
                "mmlang3d_version": __version__,
                SETTINGS_KEY: as_plain_data(settings_of(self.cfg)),
                GENERATED_KEY: generated and self._started_from_generated,
            }
            make_plain(kwargs["checkpoint"])

    def _built_dataset(self) -> Any:
        loops = (self._train_loop, self._test_loop, self._val_loop)
        return next((loop.dataloader.dataset for loop in loops if hasattr(loop, "run")), None)


class _IntoRunLog(logging.Handler):
    """Code that must not import mmengine logs to "mmlang3d"; this passes that on."""

    def emit(self, record: logging.LogRecord) -> None:
        print_log(record.getMessage(), "current", record.levelno)
