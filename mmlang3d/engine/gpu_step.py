"""What a config's ``gpu_step`` does to each training step."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from mmengine.hooks import Hook
from torch import nn

from mmlang3d.compat.precision import tf32 as allow_tf32
from mmlang3d.compat.runner import bare_model
from mmlang3d.models import ProjectedAttention
from mmlang3d.models.contracts import HasFixedShapes
from mmlang3d.utils.errors import UserError


class GpuStepHook(Hook):
    """It changes only training steps. Validation runs as a test does, eagerly and in float32.

    Args:
        tf32: let the layers' matrix products use TF32, on a GPU that has it.
        compile: run the model's ``fixed_shape_parts`` through ``torch.compile``. A dictionary has
            its arguments, such as ``mode="reduce-overhead"`` for CUDA graphs.
    """

    priority = "LOWEST"  # after any hook that starts to observe the attention layers

    def __init__(self, tf32: bool = False, compile: bool | dict[str, Any] = False) -> None:
        if compile and torch.__version__ < "2.6":
            raise UserError(f"gpu_step.compile needs torch 2.6 or later, not {torch.__version__}.")
        self.tf32, self.compile = tf32, compile
        self._compiled: dict[nn.Module, Callable[..., Any]] = {}
        self._step = ExitStack()

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        self._step.enter_context(self.applied_to(bare_model(runner)))

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        self.end_step()

    def end_step(self) -> None:
        self._step.close()

    @contextmanager
    def applied_to(self, model: nn.Module) -> Iterator[None]:
        """For one training step."""
        with ExitStack() as stack:
            if self.tf32 and next(model.parameters()).is_cuda:
                stack.enter_context(allow_tf32(True))
            if self.compile and not _is_observed(model):
                for part, forward in self._compiled_parts(model).items():
                    part.forward = forward
                    stack.callback(delattr, part, "forward")
                torch.compiler.cudagraph_mark_step_begin()
            yield

    def _compiled_parts(self, model: nn.Module) -> dict[nn.Module, Callable[..., Any]]:
        if not isinstance(model, HasFixedShapes):
            raise UserError(f"gpu_step.compile: {type(model).__name__} has no parts to compile.")
        options = self.compile if isinstance(self.compile, dict) else {}
        for part in model.fixed_shape_parts():
            if part not in self._compiled:
                self._compiled[part] = torch.compile(part.forward, **options)
        return self._compiled


def _is_observed(model: nn.Module) -> bool:
    """A step in which attention is recorded runs eagerly, or it would be compiled anew."""
    return any(isinstance(m, ProjectedAttention) and m.observer for m in model.modules())
