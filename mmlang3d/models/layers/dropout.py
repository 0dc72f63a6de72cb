"""Dropout that keeps little for the backward pass."""

from __future__ import annotations

import torch
from torch import Tensor, nn


class LeanDropout(nn.Dropout):
    """Keeps a mask of one byte for each element. On a CPU, ``nn.Dropout`` keeps four."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.native_dropout(x, self.p, True)[0] if self.training and self.p else x
