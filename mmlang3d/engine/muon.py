"""Muon, by Jordan et al., for hidden matrices, with AdamW for the rest.

torch's own needs version 2.9, takes matrices alone, and works in bfloat16, which most CPUs lack.
"""

from __future__ import annotations

from typing import Any

import torch
from mmdet3d.registry import OPTIMIZERS
from torch import Tensor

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
            for weight in group["params"]:
                if weight.grad is not None:
                    is_hidden = weight.ndim == 2 and min(weight.shape) >= _NARROWEST
                    update = (_muon if is_hidden else _adam)(weight.grad, self.state[weight], group)
                    if weight.ndim > 1:
                        weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.sub_(update, alpha=group["lr"])


def _muon(gradient: Tensor, state: dict[str, Any], group: dict[str, Any]) -> Tensor:
    mean = state.setdefault("mean", torch.zeros_like(gradient))
    mean.lerp_(gradient, 1 - group["momentum"])
    is_tall = gradient.shape[0] > gradient.shape[1]
    ahead = gradient.lerp(mean, group["momentum"])
    wide = (ahead.T if is_tall else ahead) / (ahead.norm() + 1e-12)
    a, b, c = _NEWTON_SCHULZ
    for _ in range(5):
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=b, alpha=c), wide, beta=a)
    return 0.2 * wide.shape[1] ** 0.5 * (wide.T if is_tall else wide)


def _adam(gradient: Tensor, state: dict[str, Any], group: dict[str, Any]) -> Tensor:
    first, second = group["betas"]
    step = state["step"] = state.get("step", 0) + 1
    mean = state.setdefault("mean", torch.zeros_like(gradient)).lerp_(gradient, 1 - first)
    square = state.setdefault("square", torch.zeros_like(gradient)).lerp_(gradient**2, 1 - second)
    return mean / (1 - first**step) / ((square / (1 - second**step)).sqrt() + 1e-8)
