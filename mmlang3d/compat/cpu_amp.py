"""mmengine 0.10.7 refuses ``--amp`` without a GPU."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.optim import OptimWrapper
from torch import nn


class CpuAmpOptimWrapper(OptimWrapper):
    """Autocasts to bfloat16, whose range is float32's, so the loss needs no scale."""

    def __init__(self, loss_scale: Any = None, dtype: Any = None, **kwargs: Any) -> None:
        if dtype not in (None, "bfloat16", torch.bfloat16):
            raise ValueError(f"Mixed precision on a CPU is bfloat16, not {dtype}")
        super().__init__(**kwargs)

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        with super().optim_context(model), torch.autocast("cpu", torch.bfloat16):
            yield
