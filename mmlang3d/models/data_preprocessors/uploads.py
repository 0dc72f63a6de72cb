"""Copies to a GPU that are few and large, and for which the host does not wait."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseDataPreprocessor
from torch import Tensor

from mmlang3d.compat.batches import map_tensors


def upload(tensors: Sequence[Tensor], device: torch.device) -> list[Tensor]:
    """The ``tensors`` on ``device``. Those of the host go to a GPU in one pinned buffer."""
    alike = defaultdict(list)
    for tensor in tensors if device.type == "cuda" else ():
        if tensor.is_cpu and tensor.ndim and tensor.numel() and not tensor.requires_grad:
            alike[tensor.dtype, tensor.shape[1:]].append(tensor)
    moved = _moved_together(list(alike.values()), device) if alike else {}
    return [moved[id(tensor)] if id(tensor) in moved else tensor.to(device) for tensor in tensors]


def upload_all(data: Any, device: torch.device) -> Any:
    """A copy of ``data``, such as a batch, with all its tensors sent by one ``upload``."""
    found: list[Tensor] = []
    map_tensors(found.append, data)
    moved = iter(upload(found, device))
    return map_tensors(lambda _: next(moved), data)


def _moved_together(groups: list[list[Tensor]], device: torch.device) -> dict[int, Tensor]:
    """By the id of each tensor. A group's tensors differ only in their number of rows."""
    # With the widest types first, every group starts at a multiple of its own width.
    groups = sorted(groups, key=lambda group: -group[0].element_size())
    sizes = [sum(tensor.nbytes for tensor in group) for group in groups]

    def rows_in(buffer: Tensor) -> list[Tensor]:
        parts = zip(buffer.split(sizes), (group[0] for group in groups), strict=True)
        return [part.view(like.dtype).view(-1, *like.shape[1:]) for part, like in parts]

    staged = torch.empty(sum(sizes), dtype=torch.uint8, pin_memory=True)
    for group, rows in zip(groups, rows_in(staged), strict=True):
        torch.cat(group, out=rows)
    moved: dict[int, Tensor] = {}
    for group, rows in zip(groups, rows_in(staged.to(device, non_blocking=True)), strict=True):
        # After a plain split, autograd would take a change to one part for a change to all.
        parts = rows.unsafe_split_with_sizes([len(tensor) for tensor in group])
        moved.update(zip(map(id, group), parts, strict=True))
    return moved


@MODELS.register_module()
class BatchUploader(BaseDataPreprocessor):
    """A data preprocessor that sends a whole training batch to a GPU in one copy."""

    def __init__(self) -> None:
        super().__init__(non_blocking=True)

    def forward(self, data: dict[str, Any], training: bool = False) -> Any:
        if not training or self.device.type != "cuda":
            return super().forward(data, training)
        return upload_all(data, self.device)
