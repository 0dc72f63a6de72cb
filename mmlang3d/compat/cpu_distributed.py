"""mmengine 0.10.7 assumes CUDA when it starts several processes, and when it wraps the model."""

from __future__ import annotations

import torch.distributed
from mmengine.model import MMDistributedDataParallel
from torch import nn


def start_gloo() -> None:
    """From the variables that ``torchrun`` sets. The runner then skips its own start."""
    if not torch.distributed.is_initialized():
        torch.distributed.init_process_group("gloo")


def wrap_without_devices(model: nn.Module, find_unused_parameters: bool) -> nn.Module:
    return MMDistributedDataParallel(
        module=model, broadcast_buffers=False, find_unused_parameters=find_unused_parameters
    )
