"""Padded batches, made from counts that the host knows, so that it waits for no GPU."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor


def leading_mask(counts: Sequence[int], device: torch.device, width: int = 0) -> Tensor:
    """(B, max(counts)), or wider to ``width``; True in each row's first ``counts`` places."""
    mask = torch.arange(max(width, *counts)) < torch.tensor(counts)[:, None]
    return mask.to(device, non_blocking=True)


def padded(rows: Tensor, counts: Sequence[int], width: int = 0) -> Tensor:
    """Spread ``rows`` (sum(counts), ...) over the True places of that mask, and zeros elsewhere."""
    mask = leading_mask(counts, torch.device("cpu"), width)
    places = mask.flatten().nonzero()[:, 0].to(rows.device, non_blocking=True)
    blank = rows.new_zeros(mask.numel(), *rows.shape[1:])
    return blank.index_copy(0, places, rows).unflatten(0, mask.shape)
