"""Multi-head attention layers that differ only in geometry.

Shapes: B batch, L queries, S keys, C channels, H heads.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from mmcv.cnn.bricks.drop import build_dropout
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn
from torch.nn import functional as F

from mmlang3d import ops
from mmlang3d.ops.attention.functions import checked_positive

from .attention_probes import Heads, MaskCheck, weights_of

_CURVATURE_RANGE = (0.1, 10.0)


class ProjectedAttention(BaseModule):
    """The linear maps around an attention op, with the interface of mmcv's MultiheadAttention.

    A subclass supplies :meth:`mix`. One that lets a masked key through is an error when first used.

    Args:
        embed_dims: the width of the tokens, which the heads divide among them.
        num_heads: of each attention layer.
        attn_drop: the dropout rate of the attention weights.
        proj_drop: the dropout rate after the output map.
        dropout_layer: the config of a further dropout before the residual sum, as in mmcv.
        init_cfg: mmengine's initialisation.
        batch_first: ``forward`` takes (B, tokens, C), and not (tokens, B, C).
        dropout: mmcv's older name for ``attn_drop`` and the rate of ``dropout_layer`` together.
    """

    options: dict[str, Any]
    _linear_values: dict[str, Any] = {}  # the ``options`` under which the op maps no value

    def __init__(
        self,
        embed_dims: int,
        num_heads: int,
        attn_drop: float = 0.0,
        proj_drop: float = 0.0,
        dropout_layer: dict[str, Any] | None = None,
        init_cfg: dict[str, Any] | None = None,
        batch_first: bool = False,
        dropout: float | None = None,
    ) -> None:
        super().__init__(init_cfg)
        if embed_dims % num_heads:
            raise ValueError(f"num_heads={num_heads} must divide embed_dims={embed_dims}")
        if dropout is not None:  # mmcv's older name for these two
            attn_drop = dropout
            dropout_layer = {"type": "Dropout", **(dropout_layer or {}), "drop_prob": dropout}
        self.embed_dims, self.num_heads = embed_dims, num_heads
        self.attn_drop, self.batch_first = attn_drop, batch_first
        self.observer: Callable[[Heads], None] | None = None
        self._mask_check = None if type(self).mix.__module__ == __name__ else MaskCheck()
        self.query = nn.Linear(embed_dims, embed_dims)
        self.key = nn.Linear(embed_dims, embed_dims)
        self.value = nn.Linear(embed_dims, embed_dims)
        self.output = nn.Linear(embed_dims, embed_dims)
        self.proj_drop = nn.Dropout(proj_drop)
        self.dropout_layer = build_dropout(dropout_layer) if dropout_layer else nn.Identity()
        # Xavier bounds as for torch's attention, which stacks the three input maps.
        for linear in (self.query, self.key, self.value, self.output):
            nn.init.xavier_uniform_(linear.weight, gain=1 if linear is self.output else 0.5**0.5)
            nn.init.zeros_(linear.bias)

    def mix(self, q: Tensor, k: Tensor, v: Tensor, **options: Any) -> Tensor:
        """Attend on (B, H, tokens, C / H); ``options`` are the masks and dropout of the ops.

        Here a True mask entry attends, which is the opposite of :meth:`forward`'s masks.
        """
        raise NotImplementedError

    def weights(self, heads: Heads, scene: int, queries: Tensor) -> Tensor:
        """(H, n, S): how the ``queries`` (n,) of one scene weigh its keys, without dropout."""
        if self._mask_check is None:  # ours can take some of the queries alone
            return weights_of(self._mix_linearly, heads.of_scene(scene).of_queries(queries))
        return weights_of(self._mix_linearly, heads.of_scene(scene))[:, queries]

    def geometry(self) -> dict[str, float]:
        """Its ``c`` and ``tau`` as they now stand, where it has them."""
        own = (item for item in self.named_children() if isinstance(item[1], _Positive))
        with torch.no_grad():
            return {name: float(number()) for name, number in own}

    def _mix_linearly(self, q: Tensor, k: Tensor, v: Tensor, **options: Any) -> Tensor:
        """:meth:`mix`, with the values summed as they are."""
        if not self._linear_values:
            return self.mix(q, k, v, **options)
        usual, self.options = self.options, self.options | self._linear_values
        try:
            return self.mix(q, k, v, **options)
        finally:
            self.options = usual

    def attend(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attn_mask: Tensor | None = None,
        neighbors: ops.Neighbors | None = None,
    ) -> Tensor:
        """(B, L, C) from batch-first inputs, with no residual. Here a True mask entry attends."""
        maps = zip((self.query, self.key, self.value), (query, key, value), strict=True)
        q, k, v = (self.split_heads(linear(x), len(x))[0] for linear, x in maps)
        return self.finish(self.mix_heads(q, k, v, attn_mask, neighbors).view(query.shape))

    def split_heads(self, mapped: Tensor, batch: int) -> list[Tensor]:
        """From the results (..., n * C) of n maps to n tensors (B, H, tokens, C / H)."""
        count, head = mapped.shape[-1] // self.embed_dims, self.embed_dims // self.num_heads
        if count == 1:
            return [mapped.view(batch, -1, self.num_heads, head).transpose(1, 2)]
        parts = mapped.view(batch, -1, count, self.num_heads, head).unbind(2)
        return [part.transpose(1, 2) for part in parts]

    def mix_heads(
        self,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        attn_mask: Tensor | None = None,
        neighbors: ops.Neighbors | None = None,
    ) -> Tensor:
        """The step between the linear maps, from (B, H, tokens, C / H) to rows (B * L, C)."""
        if self._mask_check is not None:
            self._mask_check(self, Heads(q, k, v, attn_mask, neighbors))
        if self.observer is not None:
            self.observer(Heads(q, k, v, attn_mask, neighbors))
        dropout_p = self.attn_drop if self.training else 0.0
        mixed = self.mix(q, k, v, attn_mask=attn_mask, neighbors=neighbors, dropout_p=dropout_p)
        return mixed.transpose(1, 2).reshape(-1, self.embed_dims)

    def finish(self, mixed: Tensor) -> Tensor:
        return self.dropout_layer(self.proj_drop(self.output(mixed)))

    def forward(
        self,
        query: Tensor,
        key: Tensor | None = None,
        value: Tensor | None = None,
        identity: Tensor | None = None,
        query_pos: Tensor | None = None,
        key_pos: Tensor | None = None,
        attn_mask: Tensor | None = None,
        key_padding_mask: Tensor | None = None,
        **kwargs: Any,
    ) -> Tensor:
        """``identity`` (by default the query) plus the attention, by mmcv's conventions.

        Args:
            attn_mask: (L, S) or (B * H, L, S). True *blocks*; a float adds.
            key_padding_mask: (B, S), likewise.
        """
        identity = query if identity is None else identity
        key = query if key is None else key
        value = key if value is None else value
        if key_pos is None and query_pos is not None and query_pos.shape == key.shape:
            key_pos = query_pos
        query = query if query_pos is None else query + query_pos
        key = key if key_pos is None else key + key_pos
        if not self.batch_first:
            query, key, value = (tokens.transpose(0, 1) for tokens in (query, key, value))
        mixed = self.attend(query, key, value, self._additive_mask(attn_mask, key_padding_mask))
        return identity + (mixed if self.batch_first else mixed.transpose(0, 1))

    def _additive_mask(self, pairs: Tensor | None, padding: Tensor | None) -> Tensor | None:
        masks = []
        if pairs is not None:
            masks.append(pairs.unflatten(0, (-1, self.num_heads)) if pairs.ndim == 3 else pairs)
        if padding is not None:
            masks.append(padding[:, None, None])
        terms = [
            m if m.is_floating_point() else torch.where(m.bool(), -torch.inf, 0) for m in masks
        ]
        return sum(terms[1:], terms[0]) if terms else None


@MODELS.register_module()
class DotProductAttention(ProjectedAttention):
    """Ordinary scaled dot-product attention.

    Args:
        embed_dims: the width of the tokens, which the heads divide among them.
        num_heads: of each attention layer.
        backend: "auto", "reference", "cpu" or "triton".
    """

    def __init__(
        self, embed_dims: int, num_heads: int, backend: str = "auto", **kwargs: Any
    ) -> None:
        super().__init__(embed_dims, num_heads, **kwargs)
        self.backend = backend
        # It would shift a whole row of logits, which softmax ignores.
        self.key.register_parameter("bias", None)

    def mix(self, q: Tensor, k: Tensor, v: Tensor, **options: Any) -> Tensor:
        return ops.dot_product_attention(q, k, v, backend=self.backend, **options)


@MODELS.register_module()
class ObliqueAttention(ProjectedAttention):
    """Attention by distance on the oblique manifold; see ``ops.oblique_attention``.

    Args:
        embed_dims: the width of the tokens, which the heads divide among them.
        num_heads: of each attention layer.
        tau: the temperature; a lower one sharpens the attention.
        columns_per_head: how many unit vectors each head is cut into.
        normalize_value: project the values onto the manifold too.
        learn_tau: make ``tau`` a parameter.
        backend: "auto", "reference", "cpu" or "triton".
    """

    _linear_values = {"normalize_value": False}

    def __init__(
        self,
        embed_dims: int,
        num_heads: int,
        tau: float = 1.0,
        columns_per_head: int = 1,
        normalize_value: bool = True,
        learn_tau: bool = False,
        backend: str = "auto",
        **kwargs: Any,
    ) -> None:
        super().__init__(embed_dims, num_heads, **kwargs)
        if columns_per_head < 1 or embed_dims // num_heads % columns_per_head:
            raise ValueError(
                f"columns_per_head={columns_per_head} must divide {embed_dims // num_heads}, "
                "the width of a head"
            )
        self.tau = _Positive("tau", tau, learn_tau)
        self.options = {
            "columns": columns_per_head,
            "normalize_value": normalize_value,
            "backend": backend,
        }

    def mix(self, q: Tensor, k: Tensor, v: Tensor, **options: Any) -> Tensor:
        return ops.oblique_attention(q, k, v, tau=self.tau(), **self.options, **options)


@MODELS.register_module()
class LorentzAttention(ProjectedAttention):
    """Attention in hyperbolic space of curvature -c; see ``ops.lorentz_attention``.

    With ``learn_c``, c is stored as its logarithm and kept within [0.1, 10].

    Args:
        embed_dims: the width of the tokens, which the heads divide among them.
        num_heads: of each attention layer.
        c: the curvature is -c.
        tau: the temperature; a lower one sharpens the attention.
        score: "exp" is the paper's softmax(exp(-d / tau)), and "neg_distance" is softmax(-d / tau).
        aggregation: "centroid" averages the values on the manifold, and "tangent" as they are.
        learn_c: make ``c`` a parameter.
        learn_tau: make ``tau`` a parameter.
        backend: "auto", "reference", "cpu" or "triton".
        scale: multiplies the tokens before the exponential map; None is 1 / the root of a head's
            width. A larger one spreads the distances.
    """

    _linear_values = {"aggregation": "tangent"}

    def __init__(
        self,
        embed_dims: int,
        num_heads: int,
        c: float = 1.0,
        tau: float = 1.0,
        score: str = "exp",
        aggregation: str = "centroid",
        learn_c: bool = False,
        learn_tau: bool = False,
        backend: str = "auto",
        scale: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(embed_dims, num_heads, **kwargs)
        self.c = _Positive("c", c, learn_c, _CURVATURE_RANGE)
        self.tau = _Positive("tau", tau, learn_tau)
        self.options = {
            "scale": scale,
            "score": score,
            "aggregation": aggregation,
            "backend": backend,
        }

    def mix(self, q: Tensor, k: Tensor, v: Tensor, **options: Any) -> Tensor:
        return ops.lorentz_attention(q, k, v, c=self.c(), tau=self.tau(), **self.options, **options)


def joint_map(maps: Sequence[nn.Linear], rows: Tensor) -> Tensor:
    """The results of several ``maps`` of the same ``rows``, side by side. In training that is one
    product. Otherwise the rows may be too few to pay for joining the weights."""
    if not maps[0].training:
        return torch.cat([linear(rows) for linear in maps], dim=-1)
    weight = torch.cat(tuple(linear.weight for linear in maps))
    if all(linear.bias is None for linear in maps):
        return F.linear(rows, weight)
    biases = [weight.new_zeros(m.out_features) if m.bias is None else m.bias for m in maps]
    return F.linear(rows, weight, torch.cat(tuple(biases)))


@contextmanager
def recorded_attention(model: nn.Module) -> Iterator[dict[str, tuple[ProjectedAttention, Heads]]]:
    """By name, each attention layer that runs within the block, with its last call's inputs."""
    calls: dict[str, tuple[ProjectedAttention, Heads]] = {}
    layers = {n: m for n, m in model.named_modules() if isinstance(m, ProjectedAttention)}

    def record(name: str, heads: Heads) -> None:
        calls[name] = layers[name], heads

    for name, layer in layers.items():
        layer.observer = partial(record, name)
    try:
        yield calls
    finally:
        for layer in layers.values():
            layer.observer = None


def build_attention(
    config: dict[str, Any] | None, channels: int, num_heads: int, dropout: float
) -> ProjectedAttention:
    """Dot-product attention by default. ``config`` may override the other arguments."""
    shared = {
        "type": "DotProductAttention",
        "embed_dims": channels,
        "num_heads": num_heads,
        "attn_drop": dropout,
        "proj_drop": dropout,
    }
    return MODELS.build({**shared, **(config or {})})


class _Positive(nn.Module):
    """A positive number, fixed or learned through its logarithm."""

    def __init__(
        self, name: str, value: float, learn: bool, limits: tuple[float, float] = (0, math.inf)
    ) -> None:
        super().__init__()
        self.value, self.limits = float(checked_positive(name, value)), limits
        if learn and not limits[0] <= value <= limits[1]:
            raise ValueError(f"a learned {name} must start within {limits}, got {value}")
        self.log = nn.Parameter(torch.tensor(math.log(value))) if learn else None

    def forward(self) -> float | Tensor:
        return self.value if self.log is None else self.log.float().exp().clamp(*self.limits)
