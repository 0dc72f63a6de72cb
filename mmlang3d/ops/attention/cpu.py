"""Call the C++ attention kernel. The structures mirror ``csrc/attention.h``."""

from __future__ import annotations

from ctypes import Structure, c_double, c_int64, c_void_p

import torch
from torch import Tensor

from mmlang3d.ops import native

from .problem import Gradients, Outputs, Problem


class _Tokens(Structure):
    _fields_ = [
        *((name, c_void_p) for name in ("data", "factors", "grad")),
        *((name, c_int64) for name in ("count", "width", "columns", "timed")),
        *((name, c_int64) for name in ("batch_stride", "head_stride", "row_stride")),
    ]


class _Problem(Structure):
    _fields_ = [
        *((name, _Tokens) for name in "qkv"),
        *((name, c_int64) for name in ("batch", "heads", "geometry")),
        ("beta", c_double),
        ("mask", c_void_p),
        ("mask_is_bool", c_int64),
        ("mask_strides", c_int64 * 4),
        ("xyz", c_void_p),
        ("squared_radius", c_double),
        ("dropout", c_double),
        ("seed", c_int64),
        *((name, c_void_p) for name in ("out", "stats", "grad_out", "grad_mask", "grad_beta")),
        ("stretch", c_double),
    ]


def attend(problem: Problem, outputs: Outputs) -> None:
    _run(_describe(problem, outputs))


def attend_backward(problem: Problem, outputs: Outputs, grad_out: Tensor, grads: Gradients) -> None:
    per_head = torch.zeros(problem.q.shape[:2], dtype=torch.float64, device="cpu")
    described = _describe(problem, outputs)
    described.q.grad, described.k.grad, described.v.grad = map(_address, grads[:3])
    described.grad_out = _address(grad_out)
    described.grad_beta = _address(per_head) if grads.beta.numel() else None
    described.grad_mask = _address(grads.mask) if grads.mask.numel() else None
    described.stretch = float(problem.stretch or 0) if problem.backend == "cpu" else 0
    _run(described)
    grads.beta.copy_(per_head.sum())


def _run(described: _Problem) -> None:
    native.call("attend", described, native.INSTRUCTION_SETS.index(native.instruction_set()))


def _address(tensor: Tensor | None) -> int | None:
    return None if tensor is None else tensor.data_ptr()


def _describe(problem: Problem, outputs: Outputs) -> _Problem:
    tokens = (
        _Tokens(_address(x), _address(f), None, *x.shape[2:], *problem.layout(f), *x.stride()[:3])
        for x, f in zip((problem.q, problem.k, problem.v), problem[3:6], strict=True)
    )
    described = _Problem(*tokens, *problem.q.shape[:2], problem.geometry, float(problem.beta))
    if problem.mask is not None:
        described.mask = _address(problem.mask)
        described.mask_is_bool = problem.mask.dtype == torch.bool
        described.mask_strides = problem.mask.expand(problem.pair_shape).stride()
    described.xyz, described.squared_radius = _address(problem.xyz), problem.radius**2
    if problem.seed is not None:
        described.dropout, described.seed = problem.dropout_p, int(problem.seed)
    described.out, described.stats = map(_address, outputs)
    return described
