"""The text module, the scene module and fusion.

Shapes: B queries, N views, M objects, S sentences, T tokens, C channels.
"""

from __future__ import annotations

from functools import partial

import torch
from mmdet3d.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from .layers import Config, PostNormLayer, checked_pooling, pooled_views
from .pairwise import pair_features


@MODELS.register_module()
class ViewTextModule(nn.Module):
    """Lets the text read the view tokens, each weighted by its similarity to the sentences.

    Args:
        channels: the width of its tokens.
        num_heads: of each attention layer.
        feedforward_channels: the hidden width of each feed-forward branch.
        dropout: the dropout rate.
        attention: the config of the attention layer; by default dot-product attention.
        weigh_views: without it, the tokens are read as they are.
        with_views: set by the model; False if it has no view tokens.
        zero_init: start as the identity, so that an object still finds its name in the text.
    """

    def __init__(
        self,
        channels: int,
        num_heads: int = 8,
        feedforward_channels: int = 2048,
        dropout: float = 0.1,
        attention: Config | None = None,
        weigh_views: bool = True,
        with_views: bool = True,
        zero_init: bool = False,
    ) -> None:
        super().__init__()
        self.weigh_views = weigh_views
        sizes = (channels, num_heads, feedforward_channels, dropout)
        self.layer = PostNormLayer(*sizes, attention, "before" if with_views else None)
        if zero_init:
            self.layer.silence_branches()

    def forward(
        self,
        text: Tensor,
        is_token: Tensor,
        summaries: Tensor,
        is_sentence: Tensor,
        view_tokens: Tensor | None,
    ) -> Tensor:
        """``text`` is (B, T, C), ``summaries`` (B, S, C) and ``view_tokens`` (N, C)."""
        memory = None if view_tokens is None else view_tokens.expand(len(text), -1, -1)
        if view_tokens is not None and self.weigh_views:
            memory = view_weights(summaries, is_sentence, view_tokens)[..., None] * view_tokens
        return self.layer(text[:, None], is_token, memory)[:, 0]


def view_weights(summaries: Tensor, is_sentence: Tensor, view_tokens: Tensor) -> Tensor:
    """(B, N): the softmax over views of the sentences' mean cosine with each view's token."""
    cosines = F.normalize(summaries, dim=-1) @ F.normalize(view_tokens, dim=-1).T
    mean = (cosines * is_sentence[..., None]).sum(1) / is_sentence.sum(1, keepdim=True)
    return mean.softmax(-1)


@MODELS.register_module()
class ViewSceneModule(nn.Module):
    """Self-attention among each view's objects and that view's token.

    Args:
        channels: the width of its tokens.
        num_layers: how many layers it stacks.
        num_heads: of each attention layer.
        feedforward_channels: the hidden width of each feed-forward branch.
        dropout: the dropout rate.
        attention: the config of the attention layer; by default dot-product attention.
        zero_init: start as the identity, so that an object still finds its name in the text.
    """

    def __init__(
        self,
        channels: int,
        num_layers: int = 2,
        num_heads: int = 8,
        feedforward_channels: int = 2048,
        dropout: float = 0.1,
        attention: Config | None = None,
        zero_init: bool = False,
    ) -> None:
        super().__init__()
        sizes = (channels, num_heads, feedforward_channels, dropout)
        layers = [PostNormLayer(*sizes, attention) for _ in range(num_layers)]
        if zero_init:
            for layer in layers:
                layer.silence_branches()
        self.layers = nn.ModuleList(layers)

    def forward(self, objects: Tensor, is_object: Tensor, view_tokens: Tensor | None) -> Tensor:
        """``objects`` is (B, N, M, C), as is the result."""
        count = objects.shape[2]
        if view_tokens is not None:
            tokens = view_tokens[:, None].expand(len(objects), -1, -1, -1)
            objects = torch.cat([objects, tokens.to(objects.dtype)], dim=2)
            is_object = F.pad(is_object, (0, 1), value=True)
        for layer in self.layers:
            objects = layer(objects, is_object)
        return objects[:, :, :count]


@MODELS.register_module()
class ViewFusion(nn.Module):
    """Decoder layers in which each view's objects read the text; then pools the views.

    Args:
        channels: the width of its tokens.
        num_layers: how many layers it stacks.
        num_heads: of each attention layer.
        feedforward_channels: the hidden width of each feed-forward branch.
        dropout: the dropout rate.
        attention: the config of the attention layer; by default dot-product attention.
        pooling: "mean+max", "mean" or "max".
        pairwise_bias: adds distance and direction to the objects' self-attention. The text is
            then read first, so that it can steer the bias.
    """

    def __init__(
        self,
        channels: int,
        num_layers: int = 4,
        num_heads: int = 8,
        feedforward_channels: int = 2048,
        dropout: float = 0.1,
        attention: Config | None = None,
        pooling: str = "mean+max",
        pairwise_bias: Config | None = None,
    ) -> None:
        super().__init__()
        self.pooling = checked_pooling(pooling)
        sizes = (channels, num_heads, feedforward_channels, dropout)
        cross = "before" if pairwise_bias else "after"
        self.layers = nn.ModuleList(
            PostNormLayer(*sizes, attention, cross) for _ in range(num_layers)
        )
        self.biases = nn.ModuleList(
            MODELS.build({"channels": channels, "num_heads": num_heads, **pairwise_bias})
            for _ in range(num_layers)
            if pairwise_bias
        )

    def forward(
        self,
        objects: Tensor,
        is_object: Tensor,
        text: Tensor,
        is_token: Tensor,
        centers: Tensor,
        boxes: Tensor,
    ) -> Tensor:
        """(B, M, C) from objects (B, N, M, C), centres (B, N, M, 3) and boxes (B, M, 6)."""
        features = pair_features(centers, boxes) if self.biases else None
        for depth, layer in enumerate(self.layers):
            bias = partial(self.biases[depth], features=features) if self.biases else None
            objects = layer(objects, is_object, text, is_token, bias)
        return pooled_views(objects, self.pooling)
