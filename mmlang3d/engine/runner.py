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

from .. import __version__
from ..compat.cpu_distributed import start_gloo, wrap_without_devices
from ..compat.plain_checkpoint import make_plain, restore_log_buffers
from ..files import atomic_path, write_json
from .checkpoints import FORMAT_KEY, FORMAT_VERSION, find_checkpoint, read_checkpoint


@RUNNERS.register_module()
class Lang3DRunner(Runner):
    """mmengine's runner, with these differences.

    - Before training, each module with a ``bind_training_data(dataset)`` method is called. That
      is how a caption head gets its vocabulary.
    - Checkpoints are plain data, written atomically and loaded safely.
    - A checkpoint path may be a work folder, which stands for its best checkpoint.
    - Without a GPU, ``--launcher pytorch`` runs on gloo.
    - Testing writes ``metrics.json`` to the work folder.
    """

    model: nn.Module

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        package_logger = logging.getLogger("mmlang3d")
        package_logger.handlers = [_IntoRunLog()]
        package_logger.setLevel(logging.INFO)
        package_logger.propagate = False

    def setup_env(self, env_cfg: dict[str, Any]) -> None:
        if self.launcher == "pytorch" and get_device() == "cpu":
            start_gloo()
        super().setup_env(env_cfg)

    def wrap_model(self, model_wrapper_cfg: dict[str, Any] | None, model: nn.Module) -> nn.Module:
        # Wrapping waits for load_or_resume: until then, a vocabulary may resize parameters.
        return model.to(get_device())

    def train(self) -> nn.Module:
        dataset = self.train_dataloader.dataset
        for module in self.model.modules():
            if bind := getattr(module, "bind_training_data", None):
                bind(dataset)
        return super().train()

    def test(self) -> dict[str, float]:
        metrics = super().test()
        if is_main_process():
            write_json(Path(self.work_dir, "metrics.json"), metrics, indent=1)
        return metrics

    def load_or_resume(self) -> None:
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
        checkpoint.get("meta", {}).pop("config", None)  # resuming would execute it
        restore_log_buffers(checkpoint)
        self.call_hook("after_load_checkpoint", checkpoint=checkpoint)
        model = self.model.module if is_model_wrapper(self.model) else self.model
        _load_checkpoint_to_model(model, checkpoint, strict, **kwargs)
        self._has_loaded = True
        self.logger.info(f"Loaded {path}")
        return checkpoint

    @master_only
    def save_checkpoint(self, out_dir: str, filename: str, *args: Any, **kwargs: Any) -> None:
        with atomic_path(Path(out_dir, filename)) as scratch:
            super().save_checkpoint(out_dir, scratch.name, *args, **kwargs)

    def call_hook(self, fn_name: str, **kwargs: Any) -> None:
        super().call_hook(fn_name, **kwargs)
        if fn_name == "before_save_checkpoint":  # last, so it covers what other hooks added
            checkpoint = kwargs["checkpoint"]
            checkpoint["meta"].update({FORMAT_KEY: FORMAT_VERSION, "mmlang3d_version": __version__})
            make_plain(checkpoint)


class _IntoRunLog(logging.Handler):
    """Code that must not import mmengine logs to "mmlang3d"; this passes that on."""

    def emit(self, record: logging.LogRecord) -> None:
        print_log(record.getMessage(), "current", record.levelno)
