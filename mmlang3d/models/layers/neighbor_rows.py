"""BatchNorm and the maximum over groups of neighbours, with fewer passes than the plain layers.

Shapes: G groups of K members, R rows, C channels.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from mmlang3d.ops.points.functions import neighbor_argmax

from .sync_batch_norm import training_affine

# The share of distinct members, above which leaving out the rest saves nothing.
_WORTH_PACKING = 0.8


class NeighborRows:
    """Lays out the members of ``groups`` (G, K), as a ball query gives them, as rows.

    A short group repeats its first member. On a CPU those repeats get no rows, and count only in
    BatchNorm's statistics. A GPU keeps them, since finding their number would make the host wait.

    Attributes:
        points: (R,), each row's point.
        count: G * K.
    """

    def __init__(self, groups: Tensor) -> None:
        self.size = groups.shape[1]
        self.count = groups.numel()
        self.points = groups.flatten()
        self.members: Tensor | None = None  # (G, K), each member's row, if repeats are left out
        if groups.device.type == "cpu":
            is_new = groups != groups[:, :1]
            is_new[:, 0] = True
            if is_new.sum() < _WORTH_PACKING * groups.numel():
                rows = is_new.flatten().cumsum(0).view_as(groups) - 1
                self.members = rows.where(is_new, rows[:, :1])
                self.repeats = self.size - is_new.sum(1, keepdim=True)
                places = is_new.flatten().nonzero()[:, 0]
                self.points, self._owners = self.points[places], places // self.size

    def offsets(self, xyz: Tensor, centers: Tensor) -> Tensor:
        """(R, 3): each row's point among ``xyz`` (N, 3), less its group's centre (G, 3)."""
        own = xyz.index_select(0, self.points)
        if self.members is None:
            return (own.view(-1, self.size, 3) - centers[:, None]).view(-1, 3)
        return own - centers.index_select(0, self._owners)

    def next_layer(self, rows: Tensor, norm: nn.BatchNorm1d, weight: Tensor) -> Tensor:
        """``norm`` of the ``rows`` (R, C) and their repeats, then ReLU and a linear map."""
        if self.members is None or not norm.training:
            return F.linear(F.relu(norm(rows), inplace=True), weight)
        mean, variance, _ = _Moments.apply(rows, self, rows.new_empty(0, rows.shape[1]).long())
        # The activations are as large as the rows, and take one pass to compute again.
        inputs = (rows, *training_affine(norm, mean, variance, self.count), weight)
        return checkpoint(_scaled_layer, *inputs, use_reentrant=False, preserve_rng_state=False)

    def pooled(self, rows: Tensor, signs: Tensor, norm: nn.BatchNorm1d) -> Tensor:
        """(G, C): each group's maximum of ``norm(rows * signs)``.

        BatchNorm keeps a channel's order or reverses it, so only the winners need normalising.
        ``signs`` (C,) must be those of its weights.
        """
        with torch.no_grad():
            winners = self._winners(rows)
        if not norm.training:
            return norm(rows.gather(0, winners) * signs.to(rows.dtype))
        mean, variance, best = _Moments.apply(rows, self, winners)
        scale, shift = training_affine(norm, mean * signs, variance, self.count)
        return torch.addcmul(shift, best, scale * signs).to(rows.dtype)

    def _winners(self, rows: Tensor) -> Tensor:
        if rows.device.type != "cpu":
            first_rows = torch.arange(0, len(rows), self.size, device=rows.device)
            return first_rows[:, None] + rows.unflatten(0, (-1, self.size)).argmax(1)
        every_row = torch.arange(len(rows))
        members = every_row.view(-1, self.size) if self.members is None else self.members
        return neighbor_argmax(rows[None], members[None])[0]


def _scaled_layer(rows: Tensor, scale: Tensor, shift: Tensor, weight: Tensor) -> Tensor:
    # One fused kernel for scale * rows + shift, and one for its three gradients.
    unit = (torch.zeros_like(scale), torch.ones_like(scale))
    scaled = F.batch_norm(rows, *unit, scale, shift, eps=1e-30)
    return F.linear(F.relu(scaled, inplace=True), weight)


class _Moments(torch.autograd.Function):
    """Each channel's mean and variance over all members, and the rows' values at ``winners``.

    Taken together, their gradients need one tensor of the rows' size, and not three.
    """

    @staticmethod
    def forward(
        context: Any, rows: Tensor, layout: NeighborRows, winners: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        # Running statistics, though unused, make the results float32 for rows of half precision.
        wide = torch.promote_types(rows.dtype, torch.float32)
        unused = rows.new_zeros(2, rows.shape[1], dtype=wide)
        mean, variance = torch.batch_norm_update_stats(rows, unused[0], unused[1], 0.0)
        if layout.members is not None:
            count = layout.count
            apart = rows[layout.members[:, 0]] - mean
            shift = (layout.repeats * apart).sum(0) / count
            squares = len(rows) * variance + (layout.repeats * apart.square()).sum(0)
            mean, variance = mean + shift, squares / count - shift.square()
        context.save_for_backward(rows, winners, mean)
        context.layout = layout
        return mean, variance, rows.gather(0, winners)

    @staticmethod
    @once_differentiable
    def backward(
        context: Any, of_mean: Tensor, of_variance: Tensor, of_best: Tensor
    ) -> tuple[Tensor, None, None]:
        (rows, winners, mean), layout = context.saved_tensors, context.layout
        count = layout.count
        slope = 2 * of_variance / count
        gradient = torch.empty_like(rows)
        torch.addcmul(of_mean / count - slope * mean, rows, slope, out=gradient)
        if layout.members is not None:
            gradient[layout.members[:, 0]] *= 1 + layout.repeats
        return gradient.scatter_add_(0, winners, of_best), None, None
