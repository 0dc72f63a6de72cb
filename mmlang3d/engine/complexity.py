"""Count a model's parameters, and the FLOPs of its matrix products and convolutions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from mmlang3d import ops  # noqa: F401  (registers torch.ops.mmlang3d)

_CPU_SDPA = "_scaled_dot_product_flash_attention_for_cpu"


def count_parameters(model: nn.Module) -> tuple[int, int]:
    """All of them, and those that are trained."""
    sizes = [(weight.numel(), weight.requires_grad) for weight in model.parameters()]
    return sum(size for size, _ in sizes), sum(size for size, is_trained in sizes if is_trained)


def count_flops(work: Callable[[], object]) -> int:
    """A multiply-add counts as two. Attention counts every pair, also one that a mask blocks."""
    attentions = [torch.ops.mmlang3d.attend]  # torch's counter knows none that runs on a CPU
    if hasattr(torch.ops.aten, _CPU_SDPA):  # older versions run it as ops that are counted
        attentions.append(getattr(torch.ops.aten, _CPU_SDPA))
    formulas = dict.fromkeys(attentions, _attention_flops)
    with FlopCounterMode(display=False, custom_mapping=formulas) as counter:
        work()
    return counter.get_total_flops()


def _attention_flops(
    q: Sequence[int], k: Sequence[int], v: Sequence[int], *others: Any, **options: Any
) -> int:
    """From the shapes (B, H, L, D), (B, H, S, D) and (B, H, S, E)."""
    return 2 * math.prod(q[:3]) * k[2] * (q[3] + v[3])
