"""Turn tensors into kernel arguments."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
import triton
from torch import Tensor

from mmlang3d.ops import triton_launch
from mmlang3d.ops.attention.problem import Gradients, Outputs, Problem

from .clusters import tile_lists
from .kernel import FORWARD, KEY_GRADIENT, QUERY_GRADIENT, attention_kernel
from .pairs import BOOL_MASK, FLOAT_MASK

_BACKWARD_TENSORS = (
    "grad_out",
    "upstreams",
    "query_terms",
    "grad_q",
    "grad_k",
    "grad_v",
    "grad_beta",
    "grad_mask",
)


class Tiling(NamedTuple):
    """The fields are named as the kernel and Triton's launcher take them."""

    BLOCK: int
    STEP: int
    num_warps: int
    num_stages: int


def attend(problem: Problem, outputs: Outputs) -> None:
    tiling = _tiling(problem, FORWARD.value)
    arguments = _attention_arguments(problem, outputs, tiling)
    unused = dict.fromkeys(_BACKWARD_TENSORS, problem.beta)
    _run_pass(FORWARD.value, problem.q, **arguments, **unused, MASK_GRADIENT=False)


def attend_backward(problem: Problem, outputs: Outputs, grad_out: Tensor, grads: Gradients) -> None:
    tiling = _tiling(problem, QUERY_GRADIENT.value)
    arguments = _attention_arguments(problem, outputs, tiling)
    per_program = problem.beta.new_empty(_programs(problem.q, tiling.BLOCK))
    is_timed = grad_out.shape[3] > problem.v.shape[3]
    upstreams = (
        problem.v.new_empty(*grad_out.shape[:3], problem.v.shape[3]) if is_timed else grad_out
    )
    with_mask = bool(grads.mask.numel())
    tensors = (
        *(grad_out, upstreams, torch.empty_like(outputs.stats), *grads[:3]),
        *(per_program, grads.mask if with_mask else grads.q),
    )
    arguments |= dict(zip(_BACKWARD_TENSORS, tensors, strict=True))
    _run_pass(QUERY_GRADIENT.value, problem.q, **arguments, MASK_GRADIENT=with_mask)
    arguments |= _tiling(problem, KEY_GRADIENT.value)._asdict()
    _run_pass(KEY_GRADIENT.value, problem.k, **arguments, MASK_GRADIENT=False)
    if grads.beta.numel():
        torch.sum(per_program, 0, out=grads.beta)


def _tiling(problem: Problem, which: int) -> Tiling:
    """Sized to fit the 99 KiB of shared memory of the smaller Ampere and Ada GPUs, and to spill
    hardly a register with heads of 64, as ``benchmarks/speed/kernel_counts.py`` shows."""
    generation = triton_launch.generation(problem.q.device)
    if generation < 8:  # Triton uses no tensor cores there
        return Tiling(16, 16, 4, 1)
    columns, timed = problem.layout(problem.k_factors)
    is_widened = timed and problem.q.dtype == torch.float16
    entry_bytes = 4 if is_widened else problem.q.element_size()
    row_bytes = max(_padded_width(problem.q), _padded_width(problem.v)) * entry_bytes
    if row_bytes <= 128 and columns == 1 and problem.xyz is None:
        is_forward = which == FORWARD.value
        is_plain_on_hopper = generation == 9 and problem.mask is None and problem.seed is None
        if is_plain_on_hopper and not timed:  # these two were chosen by their times on an H100
            return Tiling(128, 64, 4, 2) if is_forward else Tiling(64, 32, 4, 2)
        if is_plain_on_hopper or not timed:
            return Tiling(64, 32 if is_forward else 16, 4, 2)
    # Square and alike in all passes, because the lists of near tiles are for tiles of one size.
    if row_bytes > 256:
        return Tiling(32, 32, 4, 1) if columns == 1 else Tiling(16, 16, 4, 1)
    return Tiling(32, 32, 8 if which == KEY_GRADIENT.value and row_bytes > 128 else 4, 2)


def _padded_width(tokens: Tensor) -> int:
    return max(16, triton.next_power_of_2(tokens.shape[3]))


def _programs(tokens: Tensor, block: int) -> int:
    return tokens.shape[0] * tokens.shape[1] * triton.cdiv(tokens.shape[2], block)


def _run_pass(which: int, owned: Tensor, **arguments: Any) -> None:
    programs = _programs(owned, arguments["BLOCK"])
    triton_launch.launch(attention_kernel, programs, owned.device, PASS=which, **arguments)


def _attention_arguments(problem: Problem, outputs: Outputs, tiling: Tiling) -> dict[str, Any]:
    absent = problem.beta  # stands in for a pointer that the kernel will not read
    q, k, v = problem.q, problem.k, problem.v
    arguments: dict[str, Any] = {}
    for name, tokens, factors in zip("qkv", (q, k, v), problem[3:6], strict=True):
        values = (tokens, *tokens.stride()[:3], absent if factors is None else factors)
        keys = (f"{name}_{part}" for part in ("tokens", "batch", "head", "row", "factors"))
        arguments |= dict(zip(keys, values, strict=True))

    mask, kind = absent.expand(1, 1, 1, 1), 0
    if problem.mask is not None:
        mask, kind = problem.mask.expand(problem.pair_shape), FLOAT_MASK.value
        if mask.dtype == torch.bool:
            mask, kind = mask.view(torch.uint8), BOOL_MASK.value
    keys = (f"mask_{part}" for part in ("batch", "head", "row", "col"))
    arguments |= dict(zip(keys, mask.stride(), strict=True))

    (columns, timed), (v_columns, v_timed) = map(problem.layout, problem[4:6])
    xyz, order, lists = absent, absent, absent
    if problem.xyz is not None:
        xyz, (order, lists) = problem.xyz, tile_lists(problem.xyz, problem.radius, tiling.BLOCK)
    return arguments | {
        "mask": mask,
        "xyz": xyz,
        "order": order,
        "lists": lists,
        "squared_radius": problem.radius**2,
        "seed": absent if problem.seed is None else problem.seed,
        "drop_below": int(problem.dropout_p * 2**24),
        "keep_scale": 1 / (1 - problem.dropout_p) if problem.dropout_p < 1 else 0.0,
        "beta_place": problem.beta,
        "heads": q.shape[1],
        "queries": q.shape[2],
        "keys": k.shape[2],
        "out": outputs.out,
        "stats": outputs.stats,
        "GEOMETRY": problem.geometry,
        **tiling._asdict(),
        "D": q.shape[3],
        "DP": _padded_width(q),
        "COLUMNS": 0 if problem.k_factors is None else columns,
        "TIMED": timed,
        "E": v.shape[3],
        "EP": _padded_width(v),
        "V_COLUMNS": 0 if problem.v_factors is None else v_columns,
        "V_TIMED": v_timed,
        "MASK": kind,
        "NEAR": problem.xyz is not None,
        "DROPOUT": problem.seed is not None,
        "enable_fp_fusion": True,  # no longer the default from Triton 3.10
    }
