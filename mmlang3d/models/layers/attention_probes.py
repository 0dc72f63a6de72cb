"""Learn what an attention layer does by calling it, since a fused kernel keeps no weights.

Shapes: B batch, H heads, L queries, S keys, D the width of a head.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from mmlang3d.ops import Neighbors

_SENSE = (
    "In `mix`, True means attend, as in torch's scaled_dot_product_attention, whereas in the "
    "layer's `forward`, as in mmcv, True blocks."
)


class Heads(NamedTuple):
    """What a layer's ``mix`` is given."""

    q: Tensor  # (B, H, L, D)
    k: Tensor  # (B, H, S, D)
    v: Tensor  # (B, H, S, D)
    attn_mask: Tensor | None
    neighbors: Neighbors | None

    def masks(self) -> Iterator[tuple[str, Tensor]]:
        """Each mask that is given, by name, as (B, H, L, S). True attends; a float adds."""
        shape = (*self.q.shape[:3], self.k.shape[2])
        if self.attn_mask is not None:
            yield "attn_mask", self.attn_mask.expand(shape)
        if self.neighbors is not None:
            yield "neighbors", self.neighbors.to_mask().expand(shape)

    def of_scene(self, scene: int) -> Heads:
        """A batch of one."""
        own, mask, neighbors = slice(scene, scene + 1), self.attn_mask, self.neighbors
        if mask is not None and mask.ndim == 4 and len(mask) > 1:
            mask = mask[own]
        if neighbors is not None:
            neighbors = Neighbors(neighbors.xyz[own], neighbors.radius)
        return Heads(self.q[own], self.k[own], self.v[own], mask, neighbors)

    def of_queries(self, queries: Tensor) -> Heads:
        """With only the ``queries`` (n,), and all masks as one that adds to the logits."""
        q = self.q[:, :, queries]
        terms = q.new_zeros(*q.shape[:3], self.k.shape[2], dtype=torch.float32)
        for _, mask in self.masks():
            rows = mask[:, :, queries]
            terms = terms + (rows if rows.is_floating_point() else rows.float().log())
        return Heads(q, self.k, self.v, terms, None)

    def open_keys(self, scene: int, queries: Tensor) -> Tensor:
        """(H, n, S): which keys the masks allow some ``queries`` (n,) of one scene."""
        terms = self.of_scene(scene).of_queries(queries).attn_mask
        assert terms is not None
        return terms[0].isfinite()


def weights_of(mix: Callable[..., Tensor], scene: Heads) -> Tensor:
    """(H, L, S) for a batch of one. Attention over one-hot values gives them, D keys at a time."""
    scene = scene._replace(q=scene.q.float(), k=scene.k.float())
    count, width = scene.k.shape[2:]
    keys, parts = torch.arange(count, device=scene.k.device), []
    with torch.autocast(scene.k.device.type, enabled=False):
        for start in range(0, count, width):
            one_hot = keys[:, None] == start + torch.arange(width, device=keys.device)
            parts.append(_mixed(mix, scene, one_hot.expand_as(scene.k).float()))
    return torch.cat(parts, dim=-1)[0, ..., :count]


def entropy_share(weights: Tensor, is_open: Tensor) -> float:
    """The entropy of ``weights`` (..., S), as a share of uniform weights' over the open keys."""
    most = is_open.sum(-1).clamp_min(1).log().sum()
    return float(torch.special.entr(weights.clamp_min(0)).sum() / most) if most else 1.0


class MaskCheck:
    """Refuses a ``mix`` that reads a mask in the opposite sense, or that lets masked keys through.

    It tries each kind of mask on its first call, and on the first in which it blocks something.
    """

    def __init__(self) -> None:
        self._passed: set[tuple[str, bool]] = set()
        self._finite: set[tuple[str, bool]] = set()

    @torch.no_grad()
    def __call__(self, layer: Any, heads: Heads) -> None:
        given = {(n, layer.training) for n in Heads._fields[3:] if getattr(heads, n) is not None}
        if given <= self._passed:
            return
        blocked = {
            name: (mask == -torch.inf if mask.is_floating_point() else ~mask).all(1)
            for name, mask in heads.masks()
        }
        has_open_key = ~torch.stack(list(blocked.values())).any(0).all(-1)
        if not given <= self._finite:
            _check_finite(layer, heads, has_open_key)
            self._finite |= given
        for name, is_blocked in blocked.items():
            counts = is_blocked.sum(-1) * has_open_key
            if (name, layer.training) in self._passed or not counts.any():
                continue
            scene, query = divmod(int(counts.argmax()), counts.shape[1])
            changed = heads.v.where(~is_blocked[scene, query, :, None], 1 - 2 * heads.v)
            before, after = (
                _mixed(layer.mix, heads, v)[scene, :, query] for v in (heads.v, changed)
            )
            if not torch.allclose(before, after, rtol=1e-3, atol=1e-5, equal_nan=True):
                raise ValueError(
                    f"{type(layer).__name__}.mix ignores `{name}`, or reads it in the opposite "
                    f"sense: a query attends to masked keys. {_SENSE} Pass `**options` on to the "
                    "attention op, or apply both `attn_mask` and `neighbors.to_mask()` yourself."
                )
            self._passed.add((name, layer.training))


def _check_finite(layer: Any, heads: Heads, has_open_key: Tensor) -> None:
    """Read in the opposite sense, a mask that blocks nothing leaves softmax no key."""
    is_nan = _mixed(layer.mix, heads, heads.v).isnan().any(-1).any(1)
    if (is_nan & has_open_key).any() and all(part.isfinite().all() for part in heads[:3]):
        raise ValueError(
            f"{type(layer).__name__}.mix gives NaN for finite inputs, most likely because it reads "
            f"a mask in the opposite sense. {_SENSE}"
        )


@torch.no_grad()
def _mixed(mix: Callable[..., Tensor], heads: Heads, values: Tensor) -> Tensor:
    masks = {"attn_mask": heads.attn_mask, "neighbors": heads.neighbors}
    # A dropout of the layer's own then draws the same each time, and leaves the run's draws alone.
    with torch.random.fork_rng([values.device] if values.is_cuda else []):
        mixed = mix(heads.q, heads.k, values, dropout_p=0.0, **masks)
    torch.clear_autocast_cache()  # it may now hold weight casts that carry no gradient
    return mixed
