"""The backbone's step between neighbours. Shapes: P rows, K neighbours, G kernels, W channels."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from mmlang3d.ops import native
from mmlang3d.ops.backends import choose_backend
from mmlang3d.ops.points.functions import check_indices

KERNELS, WIDTH = 8, 32  # the G and W that the CPU kernel takes


def gated_convolution(
    query: Tensor, key: Tensor, value: Tensor, kernels: Tensor, rows: Tensor, backend: str = "auto"
) -> Tensor:
    """(P, G, W): each row's neighbours' values, summed under G gated kernels.

    A neighbour weighs ``kernels * sigmoid(query * key)``, with the row's query and its own key.

    Args:
        query, key: (P, G).
        value: (P, W).
        kernels: (P, K, G).
        rows: (P, K) int64, the neighbours.
        backend: "auto", "reference" or "cpu". A GPU runs the reference, and so do other sizes
            than G = 8 and W = 32.
    """
    count, width = value.shape
    if not query.shape == key.shape == (count, kernels.shape[2]) == (len(rows), query.shape[1]):
        raise ValueError("query and key must be (P, G), for P rows of value and of rows")
    if kernels.shape[:2] != rows.shape or rows.dtype != torch.long:
        raise ValueError("kernels must be (P, K, G), and rows (P, K) of int64")
    check_indices(rows, count)
    fits = (query.shape[1], width) == (KERNELS, WIDTH)
    if not fits and backend == "auto":
        backend = "reference"
    if not fits and backend == "cpu":
        raise ValueError("gated_convolution has no cpu kernel for these inputs")
    variant = (("dtype", value.dtype),)
    if choose_backend("gated_convolution", backend, value.device, variant) == "cpu":
        inputs = (part.float() for part in (query, key, value, kernels))
        return _OnCpu.apply(*inputs, rows).to(value.dtype)
    keys, values = (
        part.index_select(0, rows.flatten()).unflatten(0, rows.shape) for part in (key, value)
    )
    return (kernels * (query[:, None] * keys).sigmoid()).mT @ values


class _OnCpu(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, query: Tensor, key: Tensor, value: Tensor, kernels: Tensor, rows: Tensor
    ) -> Tensor:
        # Several layers' kernels may lie side by side, and need no copy.
        if kernels.stride() != (rows.shape[1] * kernels.stride(1), kernels.stride(1), 1):
            kernels = kernels.contiguous()
        inputs = (*(part.contiguous() for part in (query, key, value)), kernels, rows.contiguous())
        gates, out = value.new_empty(kernels.shape), value.new_empty(len(rows), KERNELS, WIDTH)
        native.call("gated_convolution", *inputs, *rows.shape, kernels.stride(1), gates, out)
        ctx.save_for_backward(*inputs, gates)
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        *inputs, gates = ctx.saved_tensors
        sizes = (*gates.shape[:2], inputs[3].stride(1))
        gradients = (*map(torch.zeros_like, inputs[:3]), torch.empty_like(gates))
        arguments = (*inputs, *sizes, gates, upstream.contiguous(), *gradients)
        native.call("gated_convolution_backward", *arguments)
        return *gradients, None
