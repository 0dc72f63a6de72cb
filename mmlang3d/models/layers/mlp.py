"""Channel-last perceptrons."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from .dropout import LeanDropout


class BatchNormMLP(nn.Sequential):
    """Linear, BatchNorm, ReLU for each step of ``widths``; then, if asked, a plain linear output.

    Takes (..., widths[0]); every leading axis counts as batch.
    """

    def __init__(
        self, widths: Sequence[int], out_channels: int | None = None, dropout: float = 0.0
    ) -> None:
        layers: list[nn.Module] = []
        for fan_in, fan_out in pairwise(widths):
            layers += [nn.Linear(fan_in, fan_out, bias=False), nn.BatchNorm1d(fan_out)]
            # The two commute, and in this order the backward pass keeps one tensor less.
            layers += [LeanDropout(dropout), nn.ReLU(inplace=True)]
        if out_channels is not None:
            layers.append(nn.Linear(widths[-1], out_channels))
        super().__init__(*layers)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(0, -2)).unflatten(0, x.shape[:-1])
