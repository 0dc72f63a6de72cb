"""mmengine 0.10.7 assumes CUDA when it starts several processes, and when it wraps the model."""

from __future__ import annotations

import os
import subprocess
from datetime import timedelta

import torch.distributed
from mmengine.model import MMDistributedDataParallel
from torch import nn


def start_gloo(launcher: str, timeout: float) -> None:
    """From the variables that ``torchrun`` or Slurm sets. The runner then skips its own start."""
    if torch.distributed.is_initialized():
        return
    if launcher == "slurm":
        os.environ["RANK"] = os.environ["SLURM_PROCID"]
        os.environ["WORLD_SIZE"] = os.environ["SLURM_NTASKS"]
        os.environ.setdefault("MASTER_PORT", "29500")
        if "MASTER_ADDR" not in os.environ:
            command = ["scontrol", "show", "hostnames", os.environ["SLURM_NODELIST"]]
            os.environ["MASTER_ADDR"] = subprocess.check_output(command, text=True).split()[0]
    torch.distributed.init_process_group("gloo", timeout=timedelta(seconds=timeout))


def wrap_without_devices(model: nn.Module, find_unused_parameters: bool) -> nn.Module:
    return MMDistributedDataParallel(
        module=model, broadcast_buffers=False, find_unused_parameters=find_unused_parameters
    )
