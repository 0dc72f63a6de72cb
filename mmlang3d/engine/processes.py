"""What makes a run on several processes the same run as on one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from mmengine.dist import broadcast, broadcast_object_list, is_main_process
from torch import nn

from mmlang3d.models.layers.sync_batch_norm import sync_batch_norms
from mmlang3d.utils.errors import UserError

_LOCK_FILE = ".training.lock"
_LOCK_SECONDS = 6.0  # a killed run's loader workers hold its lock for up to 5 s more


def share_of_batch(loader: Mapping[str, Any], processes: int) -> dict[str, Any]:
    """The config of one process's loader, from one whose ``batch_size`` counts all of them."""
    total = loader.get("batch_size", 1)
    if total % processes:
        raise UserError(
            f"train_dataloader.batch_size={total} is the batch of all processes together, and "
            f"{processes} processes cannot share it evenly. Use a number of processes that divides "
            f"it, or set it to a multiple of {processes}. Or add --auto-scale-lr, which gives each "
            f"process a batch of {total} and scales the learning rate."
        )
    return {**loader, "batch_size": total // processes}


def join_processes(model: nn.Module) -> None:
    """Give all processes the same buffers, now and after every step."""
    for buffer in model.buffers():
        if buffer.is_floating_point() and buffer.is_contiguous():
            broadcast(buffer)  # some are drawn at random, and ranks may have their own seeds
    sync_batch_norms(model)


@contextmanager
def sole_run_in(work_dir: Path) -> Iterator[None]:
    """Refuse to start while another run trains in this folder."""
    with ExitStack() as stack:
        is_taken = [False]
        if is_main_process():
            try:
                stack.enter_context(FileLock(work_dir / _LOCK_FILE, timeout=_LOCK_SECONDS))
            except Timeout:
                is_taken = [True]
        broadcast_object_list(is_taken)
        if is_taken[0]:
            raise UserError(
                f"Another run is training in {work_dir}, and the two would overwrite each other's "
                "checkpoints. Give this one its own --work-dir."
            )
        yield
