"""Perceptrons of two layers, without BatchNorm."""

from __future__ import annotations

from torch import nn

from .dropout import LeanDropout


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(True), nn.Linear(hidden, outputs))


def projection(
    in_channels: int, channels: int, out_channels: int | None = None, dropout: float = 0.0
) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(in_channels, channels),
        nn.LayerNorm(channels),
        nn.ReLU(),
        LeanDropout(dropout),
        nn.Linear(channels, out_channels or channels),
    )
