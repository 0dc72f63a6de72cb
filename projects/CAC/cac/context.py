"""Two-way attention between instance features (IF) and context features (CF)."""

from __future__ import annotations

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmlang3d.models import build_attention

from .layers import Config

_STREAMS = ("instance", "context", "oac")


@MODELS.register_module()
class BidirectionalContext(BaseModule):
    """Makes the object-aware context (OAC) and the context-aware object (CAO).

    OAC always has IF ask CF. For CAO, ``cao_query`` asks ``cao_source``; each is ``"instance"``,
    ``"context"`` or ``"oac"``. Both directions add their query back and normalise.

    Args:
        channels: the width of its tokens.
        attention: the config of the attention layer; by default dot-product attention.
        num_heads: of each attention layer.
        dropout: the dropout rate.
        cao_query: which stream asks, for CAO.
        cao_source: which stream it attends to.
        init_cfg: mmengine's initialisation.
    """

    def __init__(
        self,
        channels: int,
        attention: Config | None = None,
        num_heads: int = 4,
        dropout: float = 0.1,
        cao_query: str = "context",
        cao_source: str = "instance",
        init_cfg: Config | None = None,
    ) -> None:
        super().__init__(init_cfg)
        if not {cao_query, cao_source} <= set(_STREAMS):
            raise ValueError(
                f"cao_query and cao_source must be in {_STREAMS}, got {cao_query!r}, {cao_source!r}"
            )
        self.cao_query, self.cao_source, self.out_channels = cao_query, cao_source, 3 * channels
        self.oac_attention = build_attention(attention, channels, num_heads, dropout)
        self.cao_attention = build_attention(attention, channels, num_heads, dropout)
        self.oac_norm, self.cao_norm = nn.LayerNorm(channels), nn.LayerNorm(channels)

    def forward(self, instance: Tensor, context: Tensor, is_query: Tensor | None = None) -> Tensor:
        """Two row-aligned (B, Q, C) tensors to (B, Q, 3 C): IF, OAC and CAO side by side.

        ``is_query`` (B, Q) is False at padding, to which nothing attends.
        """
        mask = None if is_query is None else is_query[:, None, None]
        oac = self.oac_norm(instance + self.oac_attention.attend(instance, context, context, mask))
        streams = dict(zip(_STREAMS, (instance, context, oac), strict=True))
        query, source = streams[self.cao_query], streams[self.cao_source]
        cao = self.cao_norm(query + self.cao_attention.attend(query, source, source, mask))
        return torch.cat([instance, oac, cao], dim=-1)
