"""BatchNorm over the batches of all processes. torch's own runs only on a GPU."""

from __future__ import annotations

import torch
from mmdet3d.models.layers.norm import AllReduce
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

_PLAIN_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.SyncBatchNorm)


class PortableSyncBatchNorm(_BatchNorm):
    """Takes (N, C, ...), where N may differ between the processes, and may be zero in some."""

    def _check_input_dim(self, x: Tensor) -> None:
        if x.ndim < 2:
            raise ValueError(f"BatchNorm takes (N, C, ...), not {tuple(x.shape)}")

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        wide = x.to(torch.promote_types(x.dtype, torch.float32))
        axes, count = [0, *range(2, x.ndim)], x.numel() // x.shape[1]
        if count:
            variance, mean = torch.var_mean(wide, axes, correction=0)
        else:
            variance = mean = wide.sum(axes)  # zeros that keep this process in the backward pass
        scale, shift = training_affine(self, mean, variance, count)
        shape = (-1, *[1] * (x.ndim - 2))
        return torch.addcmul(shift.view(shape), wide, scale.view(shape)).to(x.dtype)


def sync_batch_norms(model: nn.Module) -> None:
    """In place, and with the same parameters, so that an optimiser which holds them stays valid."""
    for module in model.modules():
        if type(module) in _PLAIN_NORMS:
            module.__class__ = PortableSyncBatchNorm


def training_affine(
    norm: _BatchNorm, mean: Tensor, variance: Tensor, count: int
) -> tuple[Tensor, Tensor]:
    """The scale and the shift (C,) of a training step. It updates the running statistics.

    Args:
        mean: (C,), of this process's values.
        variance: (C,), likewise, without Bessel's correction.
        count: how many values each channel has in this process.
    """
    correction: Tensor | float = count / max(1, count - 1)
    if isinstance(norm, PortableSyncBatchNorm):
        mean, variance, correction = _over_all_processes(mean, variance, count)
    if norm.track_running_stats:
        with torch.no_grad():
            steps = norm.get_buffer("num_batches_tracked").add_(1)
            rate = 1 / steps if norm.momentum is None else norm.momentum
            norm.get_buffer("running_mean").lerp_(mean, rate)
            norm.get_buffer("running_var").lerp_(variance * correction, rate)
    scale = (variance + norm.eps).rsqrt()
    if not norm.affine:
        return scale, -mean * scale
    scale = norm.weight * scale
    return scale, norm.bias - mean * scale


def _over_all_processes(
    mean: Tensor, variance: Tensor, count: int
) -> tuple[Tensor, Tensor, Tensor]:
    """The joint mean and variance, and Bessel's correction."""
    first = mean.double()  # the variance is a difference of squares, which float32 would lose
    own = count * torch.stack([torch.ones_like(first), first, variance + first.square()])
    total, sums, squares = AllReduce.apply(own)
    total = total.detach().clamp_min(1)
    first = sums / total
    joint = (first, squares / total - first.square(), total / (total - 1).clamp_min(1))
    return joint[0].to(mean.dtype), joint[1].to(mean.dtype), joint[2].to(mean.dtype)
