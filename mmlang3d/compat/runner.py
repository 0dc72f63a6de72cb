"""mmengine 0.10.7's runner, with public names for what it keeps private, and able to use CPUs."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from mmengine.dataset import worker_init_fn
from mmengine.device import get_device
from mmengine.model import BaseTTAModel, is_model_wrapper
from mmengine.optim import OptimWrapper
from mmengine.runner import BaseLoop, Runner
from mmengine.runner.checkpoint import _load_checkpoint_to_model
from torch import nn

from .cpu_amp import CpuAmpOptimWrapper
from .cpu_distributed import start_gloo, wrap_without_devices
from .resuming import load_moments, load_plateaus, move_to, replay_schedule


class OpenRunner(Runner):
    """Without a GPU, several processes run on gloo, and ``--amp`` in bfloat16.

    The model is wrapped for several processes only after loading, since a vocabulary may still
    resize its parameters until then.
    """

    model: nn.Module
    _load_from: str | None
    optim_wrapper: Any
    _train_dataloader: Any
    _train_loop: Any
    _resume: bool
    _has_loaded: bool

    @property
    def resumes_from_work_dir(self) -> bool:
        """True while it has yet to find its own last checkpoint."""
        return self._resume and self._load_from is None and not self._has_loaded

    def start_from(self, checkpoint: str | None, resume: bool) -> None:
        self._load_from, self._resume = checkpoint, resume

    def prepare_model(self, for_training: bool) -> None:
        """What ``train`` or ``test`` does to the model before the first step."""
        if for_training:
            self._train_loop = self.build_train_loop(self._train_loop)
        self.call_hook("before_run")
        self._init_model_weights()
        self.load_or_resume()

    def go_on_from(self, checkpoint: dict[str, Any]) -> bool:
        """Take up the config's run at the checkpoint's point. False if its moments do not fit."""
        meta, loop, schedulers = checkpoint["meta"], self.train_loop, self.param_schedulers or []
        move_to(loop, meta["epoch"], meta["iter"])
        if self._randomness_cfg.get("seed") is None and "seed" in meta:
            self.set_randomness(**{**self._randomness_cfg, "seed": meta["seed"]})
        if "message_hub" in checkpoint:
            self.message_hub.load_state_dict(checkpoint["message_hub"])
        has_moments = load_moments(self.optim_wrapper, checkpoint)
        replay_schedule(schedulers, loop)
        load_plateaus(schedulers, checkpoint)
        self.logger.info(f"resumed epoch: {self.epoch}, iter: {self.iter}")
        return has_moments

    def load_weights(self, checkpoint: dict[str, Any], strict: bool, **options: Any) -> None:
        known = set(self.model.parameters())
        _load_checkpoint_to_model(bare_model(self), checkpoint, strict, **options)
        self._has_loaded = True
        is_built = isinstance(self.optim_wrapper, OptimWrapper) and self.cfg.get("optim_wrapper")
        if set(self.model.parameters()) - known and is_built:
            self._renew_optimizer()

    def _renew_optimizer(self) -> None:
        """mmengine builds it before loading, and so without layers that a checkpoint brings."""
        self.optim_wrapper = self.build_optim_wrapper(deepcopy(self.cfg.optim_wrapper))
        self.scale_lr(self.optim_wrapper, self.auto_scale_lr)
        if schedule := self.cfg.get("param_scheduler"):
            self.param_schedulers = self.build_param_scheduler(deepcopy(schedule))

    def setup_env(self, env_cfg: dict[str, Any]) -> None:
        if self.launcher in ("pytorch", "slurm") and get_device() == "cpu":
            start_gloo(self.launcher, env_cfg.get("dist_cfg", {}).get("timeout", 1800))
        super().setup_env(env_cfg)

    def wrap_model(self, model_wrapper_cfg: dict[str, Any] | None, model: nn.Module) -> nn.Module:
        return model.to(get_device())

    def wrap_for_processes(self) -> None:
        if self.distributed and get_device() == "cpu" and not is_model_wrapper(self.model):
            unused = self.cfg.get("find_unused_parameters", False)
            self.model = wrap_without_devices(self.model, unused)
        self.model = super().wrap_model(self.cfg.get("model_wrapper_cfg"), self.model)

    def build_train_loop(self, loop: Any) -> Any:
        """A loop that counts steps would sleep for 2 s whenever its sampler ran out."""
        loader = self._train_dataloader
        if isinstance(loop, dict) and isinstance(loader, dict):
            counts_steps = _type_of(loop) == "IterBasedTrainLoop" or loop.get("by_epoch") is False
            sampler = loader.get("sampler", {})
            if counts_steps and _type_of(sampler) == "DefaultSampler":
                shared = {key: sampler[key] for key in ("shuffle", "seed") if key in sampler}
                self._train_dataloader = {
                    **loader,
                    "sampler": {"type": "InfiniteSampler", **shared},
                }
        return super().build_train_loop(loop)

    def build_evaluator(self, evaluator: Any) -> Any:
        """mmengine would gather the results in ``./.dist_test``, which nodes need not share."""
        built = super().build_evaluator(evaluator)
        for metric in built.metrics if self.distributed else ():
            if metric.collect_device == "cpu" and metric.collect_dir is None:
                metric.collect_device = "gpu"  # which means the process group, be it gloo's
        return built

    def build_optim_wrapper(self, optim_wrapper: Any) -> Any:
        is_amp = isinstance(optim_wrapper, dict) and optim_wrapper.get("type") == "AmpOptimWrapper"
        if is_amp and get_device() == "cpu":
            optim_wrapper = {**optim_wrapper, "type": CpuAmpOptimWrapper}
        return super().build_optim_wrapper(optim_wrapper)


def _type_of(config: Any) -> str:
    """Its class's bare name, however the config gives it."""
    kind = config.get("type", "") if isinstance(config, dict) else ""
    return getattr(kind, "__name__", str(kind)).rpartition(".")[2]


def bare_model(runner: Runner) -> Any:
    """Without the wrappers for several processes and for test-time augmentation."""
    model = runner.model
    while is_model_wrapper(model) or isinstance(model, BaseTTAModel):
        model = model.module
    return model


def is_training(runner: Runner) -> bool:
    return isinstance(runner._train_loop, BaseLoop)


def is_resuming(runner: Runner) -> bool:
    return runner._resume


def validates(runner: Runner) -> bool:
    return runner._val_loop is not None


def built_dataset(runner: Runner) -> Any:
    """That of the first loop that is built already, or None. Asking for a loop would build it."""
    loops = (runner._train_loop, runner._test_loop, runner._val_loop)
    return next((loop.dataloader.dataset for loop in loops if isinstance(loop, BaseLoop)), None)


def drop_fixed_worker_seeds(loader: Any) -> None:
    """mmengine gives new workers the same seed in every epoch. torch's own follows the epoch's."""
    if getattr(loader.worker_init_fn, "func", None) is worker_init_fn:
        loader.worker_init_fn = None
