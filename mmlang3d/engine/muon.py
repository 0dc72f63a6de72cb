"""Muon, by Jordan et al., for hidden matrices, with AdamW for the rest.

torch's own needs version 2.9, takes matrices alone, and works in bfloat16 even on a CPU that
has to emulate it.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import torch
from mmdet3d.registry import OPTIMIZERS
from torch import Tensor

from mmlang3d.compat.precision import has_fast_bfloat16

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_NARROWEST = 32  # a narrower matrix is a model's first or last, where Adam does better


@OPTIMIZERS.register_module()
class MuonAdamW(torch.optim.Optimizer):
    """A matrix steps along its orthogonalised momentum, scaled to the size of an Adam step.

    Args:
        params: the parameters, or groups of them.
        lr: the learning rate of both methods.
        betas: Adam's.
        momentum: Muon's.
        weight_decay: of matrices; vectors have none.
    """

    def __init__(
        self,
        params: Any,
        lr: float,
        betas: tuple[float, float] = (0.9, 0.98),
        momentum: float = 0.9,
        weight_decay: float = 0.0,
    ) -> None:
        defaults = {"lr": lr, "betas": betas, "momentum": momentum, "weight_decay": weight_decay}
        super().__init__(params, defaults)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            weights = [weight for weight in group["params"] if weight.grad is not None]
            hidden = [weight for weight in weights if _is_hidden(weight)]
            others = [weight for weight in weights if not _is_hidden(weight)]
            if decaying := [weight for weight in weights if weight.ndim > 1]:
                torch._foreach_mul_(decaying, 1 - group["lr"] * group["weight_decay"])
            if hidden:
                self._muon(hidden, group)
            if others:
                self._adam(others, group)

    def _muon(self, weights: list[Tensor], group: dict[str, Any]) -> None:
        gradients: list[Any] = [weight.grad for weight in weights]
        means = self._moments(weights, "mean")
        torch._foreach_lerp_(means, gradients, 1 - group["momentum"])
        aheads = torch._foreach_lerp(gradients, means, group["momentum"])
        by_shape = defaultdict(list)
        for weight, ahead in zip(weights, aheads, strict=True):
            pair = (weight.T, ahead.T) if weight.shape[0] > weight.shape[1] else (weight, ahead)
            by_shape[pair[0].shape].append(pair)
        for (_, columns), pairs in by_shape.items():
            updates = _orthogonalized(torch.stack([ahead for _, ahead in pairs]))
            for (weight, _), update in zip(pairs, updates, strict=True):
                weight.sub_(update, alpha=group["lr"] * 0.2 * columns**0.5)

    def _adam(self, weights: list[Tensor], group: dict[str, Any]) -> None:
        first, second = group["betas"]
        gradients: list[Any] = [weight.grad for weight in weights]
        means, squares = self._moments(weights, "mean"), self._moments(weights, "square")
        steps = [self.state[weight].get("step", 0) + 1 for weight in weights]
        for weight, step in zip(weights, steps, strict=True):
            self.state[weight]["step"] = step
        torch._foreach_lerp_(means, gradients, 1 - first)
        torch._foreach_lerp_(squares, torch._foreach_mul(gradients, gradients), 1 - second)
        spreads = torch._foreach_div(squares, [1 - second**step for step in steps])
        torch._foreach_sqrt_(spreads)
        torch._foreach_add_(spreads, 1e-8)
        rates = [-group["lr"] / (1 - first**step) for step in steps]
        torch._foreach_addcdiv_(weights, means, spreads, rates)

    def _moments(self, weights: list[Tensor], name: str) -> list[Tensor]:
        for weight in weights:
            if name not in self.state[weight]:
                self.state[weight][name] = torch.zeros_like(weight)
        return [self.state[weight][name] for weight in weights]


def _is_hidden(weight: Tensor) -> bool:
    return weight.ndim == 2 and min(weight.shape) >= _NARROWEST


def _orthogonalized(wide: Tensor) -> Tensor:
    """Matrices (n, rows, columns), with no more rows than columns, by Newton-Schulz steps."""
    wide = wide / (torch.linalg.matrix_norm(wide, keepdim=True) + 1e-12)
    if has_fast_bfloat16(wide.device):  # the steps correct their own rounding
        wide = wide.bfloat16()
    a, b, c = _NEWTON_SCHULZ
    for _ in range(5):
        gram = wide @ wide.mT
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        wide = torch.baddbmm(wide, factor, wide, beta=a)
    return wide
