"""Padded batches, made from counts that the host knows, so that it waits for no GPU."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

_HOST = torch.device("cpu")


def leading_mask(counts: Sequence[int], device: torch.device = _HOST, width: int = 0) -> Tensor:
    """(B, max(counts)), or wider to ``width``; True in each row's first ``counts`` places."""
    mask = torch.arange(max(width, *counts)) < torch.tensor(counts)[:, None]
    return mask.to(device, non_blocking=True)


class Padding(NamedTuple):
    """Where the rows of B items stand in a batch that is padded to one width."""

    is_real: Tensor  # (B, width)
    places: Tensor  # (rows,), into the flattened batch

    @classmethod
    def of(cls, counts: Sequence[int], width: int = 0) -> Padding:
        """On the host, for items with ``counts`` rows. It is as wide as the longest, at least."""
        is_real = leading_mask(counts, width=width)
        return cls(is_real, is_real.flatten().nonzero()[:, 0])

    def spread(self, rows: Tensor) -> Tensor:
        """(rows, ...) to (B, width, ...), with zeros at the padding."""
        blank = rows.new_zeros(self.is_real.numel(), *rows.shape[1:])
        return blank.index_copy_(0, self.places, rows).unflatten(0, self.is_real.shape)
