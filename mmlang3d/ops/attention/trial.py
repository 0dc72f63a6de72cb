"""The small input on which an attention kernel is checked before its first use."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from mmlang3d.ops.self_check import TRIAL_TOKENS

from .neighbors import radius_neighbors

_LEARNED = {"oblique_attention": ("tau",), "lorentz_attention": ("tau", "c")}
_FAR = 3.5  # a rapidity at which the Lorentz kernel's loop for near pairs runs
_SEED = 20_260_101


def run_trial(
    op: Callable[..., Tensor],
    backend: str,
    device: torch.device,
    dtype: torch.dtype = torch.float32,
    width: int = 64,
    value_width: int = 64,
    mask_dtype: torch.dtype | None = None,
    near: bool = False,
    dropout: bool = False,
    **options: Any,
) -> list[Tensor]:
    """The output of ``op``, and the gradients of q, k and v, and of tau and c where it has them."""
    random = partial(torch.randn, generator=torch.Generator().manual_seed(0))
    q, k, v = (random(1, 2, TRIAL_TOKENS, size) for size in (width, width, value_width))
    if op.__name__ == "lorentz_attention":
        for tokens in (q, k):  # a tight cluster, in the second head
            tokens[:, 1] = _FAR + 0.15 * tokens[:, 1]
    inputs = {"q": q.to(dtype), "k": k.to(dtype), "v": v.to(dtype)}
    inputs |= {name: torch.tensor(0.8) for name in _LEARNED.get(op.__name__, ())}
    noise, xyz = random(TRIAL_TOKENS, TRIAL_TOKENS), random(1, TRIAL_TOKENS, 3)

    def attend(backend: str, device: torch.device, inputs: dict[str, Tensor]) -> Tensor:
        pairs: dict[str, Any] = {"dropout_p": 0.25 * dropout}
        if mask_dtype is not None:
            mask = noise > 0 if mask_dtype == torch.bool else noise.to(mask_dtype)
            pairs["attn_mask"] = mask.to(device)
        if near:
            pairs["neighbors"] = radius_neighbors(xyz.to(device), 1.5)
        with _FixedDropout():
            return op(**inputs, **pairs, **options, backend=backend)

    leaves = {name: value.to(device, copy=True).requires_grad_() for name, value in inputs.items()}
    out = attend(backend, device, leaves)

    def gradients(upstream: Tensor, *names: str) -> list[Tensor]:
        wanted = [leaves[name] for name in names]
        found = torch.autograd.grad(out, wanted, upstream.to(device, dtype), retain_graph=True)
        return [gradient.to(dtype) for gradient in found]

    results = [out, *gradients(random(out.shape), "q", "k", "v")]
    plainly = partial(attend, "reference", torch.device("cpu"))
    wide = {name: value.float() for name, value in inputs.items()}
    for name in _LEARNED.get(op.__name__, ()):
        # Along the output's own change, so that the terms of this one number do not cancel.
        change = plainly(wide | {name: 1.1 * wide[name]}) - plainly(wide)
        results += gradients(change / change.abs().max(), name)
    return results


class _FixedDropout(TorchFunctionMode):
    """Gives the kernels a known seed, and has the reference drop the pairs that they then do."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if function is torch.randint:
            return torch.full((), _SEED, **kwargs)
        if function is F.dropout and (rate := kwargs["p"]):
            return args[0] * _is_kept(args[0].shape, rate) / (1 - rate)
        return function(*args, **kwargs)


def _is_kept(shape: torch.Size, rate: float) -> Tensor:
    """The kernels' hash of each pair of (B, H, L, S), with int64 in place of uint32."""

    def scramble(x: Tensor) -> Tensor:
        x = x & 0xFFFFFFFF
        x = (x ^ x >> 16) * 0x7FEB352D & 0xFFFFFFFF
        x = (x ^ x >> 15) * 0x846CA68B & 0xFFFFFFFF
        return x ^ x >> 16

    queries, keys = torch.arange(shape[:3].numel()).view(*shape[:3], 1), torch.arange(shape[3])
    hashed = scramble(scramble(scramble(queries) + _SEED) ^ keys * 0x9E3779B9)
    return hashed >> 8 >= int(rate * 2**24)
