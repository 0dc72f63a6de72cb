"""Encode a scan's patches. Not in the paper, but for its oblique attention.

Shapes: P patches, K neighbours, C channels. Lengths are metres.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmlang3d.models import ProjectedAttention, build_attention
from mmlang3d.ops import radius_neighbors

from .layers import Config

_PATCH_TRAITS, _PAIR_TRAITS, _PAIR_CHANNELS = 36, 20, 32
_ENTRIES = [0, 4, 8, 1, 2, 5]  # of a flattened symmetric matrix


class PatchSet(NamedTuple):
    """One scan, as ``PackScanPatches`` describes it."""

    centers: Tensor
    low: Tensor
    high: Tensor
    spreads: Tensor
    slopes: Tensor
    normals: Tensor
    colors: Tensor
    heights: Tensor
    cells: Tensor
    neighbors: Tensor
    links: Tensor

    def turned(self, turn: Tensor) -> PatchSet:
        """Places times ``turn`` (3, 3), which may swap and negate x and y."""
        low, high = self.low @ turn, self.high @ turn
        return self._replace(
            centers=self.centers @ turn,
            low=low.minimum(high),
            high=low.maximum(high),
            spreads=turn.T @ self.spreads @ turn,
            slopes=turn.T @ self.slopes @ turn,
            normals=self.normals @ turn,
        )


@MODELS.register_module()
class PatchEncoder(BaseModule):
    """Layers in which a patch reads those that touch it, those further off, or all within a radius.

    Args:
        channels: the width of its tokens.
        layers: for each, "near", "far", or a radius in metres for an attention layer.
        attention: the config of those attention layers.
        num_heads: of each attention layer.
        num_neighbors: how many a "near" or a "far" layer reads.
        init_cfg: mmengine's initialisation.
    """

    def __init__(
        self,
        channels: int,
        layers: Sequence[str | float],
        attention: Config | None = None,
        num_heads: int = 2,
        num_neighbors: int = 16,
        init_cfg: Config | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.channels, self.reaches, self.num_neighbors = channels, tuple(layers), num_neighbors
        self.embed = mlp(_PATCH_TRAITS, channels, channels)
        self.embed_pairs = nn.ModuleDict(
            {
                reach: nn.Sequential(nn.Linear(_PAIR_TRAITS, _PAIR_CHANNELS), nn.ReLU(True))
                for reach in ("near", "far")
            }
        )
        self.mixers = nn.ModuleList(
            _GatedConvolution(channels)
            if isinstance(reach, str)
            else build_attention(attention, channels, num_heads, 0.0)
            for reach in layers
        )
        self.norms = nn.ModuleList(nn.LayerNorm(channels) for _ in range(2 * len(layers) + 1))
        self.feed_forwards = nn.ModuleList(mlp(channels, 2 * channels, channels) for _ in layers)

    def forward(self, patches: PatchSet) -> Tensor:
        """(P, C)."""
        count, pairs = self.num_neighbors, {}
        stride = (patches.neighbors.shape[1] - count) // count
        start = count + (int(torch.randint(stride, ())) if self.training else stride // 2)
        for name, columns in (("near", slice(count)), ("far", slice(start, None, stride))):
            rows = patches.neighbors[:, columns].long()
            traits = _pair_traits(patches, rows, patches.links[:, columns])
            pairs[name] = rows, self.embed_pairs[name](traits)
        tokens = self.embed(_patch_traits(patches))
        for depth, (reach, mixer) in enumerate(zip(self.reaches, self.mixers, strict=True)):
            normed = self.norms[2 * depth](tokens)
            if isinstance(reach, str):
                tokens = tokens + mixer(normed, *pairs[reach])
            else:
                assert isinstance(mixer, ProjectedAttention)
                within = radius_neighbors(patches.centers[None], reach)
                batch = normed[None]
                tokens = tokens + mixer.attend(batch, batch, batch, neighbors=within)[0]
            tokens = tokens + self.feed_forwards[depth](self.norms[2 * depth + 1](tokens))
        return self.norms[-1](tokens)


class _GatedConvolution(nn.Module):
    """Sums the neighbours under several kernels, which follow their places and their content."""

    _KERNELS, _WIDTH = 8, 32

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query = nn.Linear(channels, self._KERNELS)
        self.key = nn.Linear(channels, self._KERNELS)
        self.value = nn.Linear(channels, self._WIDTH)
        self.kernels = nn.Linear(_PAIR_CHANNELS, self._KERNELS)
        self.output = nn.Linear(self._KERNELS * self._WIDTH, channels)

    def forward(self, tokens: Tensor, rows: Tensor, pairs: Tensor) -> Tensor:
        """(P, C) from ``tokens`` (P, C), their neighbours' ``rows`` (P, K) and ``pairs``."""
        gates = (self.query(tokens)[:, None] * _gathered(self.key(tokens), rows)).sigmoid()
        weights = (self.kernels(pairs) * gates).transpose(1, 2)
        return self.output((weights @ _gathered(self.value(tokens), rows)).flatten(1))


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(True), nn.Linear(hidden, outputs))


def _gathered(values: Tensor, rows: Tensor) -> Tensor:
    return values.index_select(0, rows.flatten()).unflatten(0, rows.shape)


def _patch_traits(patches: PatchSet) -> Tensor:
    spreads, normals = patches.spreads.flatten(1)[:, _ENTRIES], patches.normals
    thickness = torch.einsum("pi,pij,pj->p", normals, patches.spreads, normals).clamp_min(0).sqrt()
    heights, has_color = patches.heights[:, None], patches.colors.sum(1, keepdim=True) > 0
    brightness = patches.colors[:, :3].mean(1, keepdim=True)
    traits = [
        heights - 1,
        *((rate * heights).sin() for rate in (4, 9)),
        *((rate * heights).cos() for rate in (4, 9)),
        (-15 * heights.abs()).exp(),
        8 * (patches.centers - patches.low) - 1,
        8 * (patches.high - patches.centers) - 1,
        12 * spreads.sign() * spreads.abs().sqrt(),
        (60 * thickness[:, None]).clamp_max(3),
        2 * patches.slopes.flatten(1)[:, _ENTRIES],
        normals,
        normals[:, 2:].abs(),
        (patches.cells[:, None].log() - 3) / 2,
        has_color.float(),
        (brightness / 64 - 1.7) * has_color,
        (patches.colors[:, :3] - brightness) / 24,
        patches.colors[:, 3:] / 16,
    ]
    return torch.cat(traits, dim=1)


def _pair_traits(patches: PatchSet, rows: Tensor, links: Tensor) -> Tensor:
    """(P, K, traits) of each patch and its neighbours."""
    fields = (patches.centers, patches.normals, patches.low, patches.high, patches.colors)
    # With the coordinates first, each sum below runs over long rows.
    center, normal, low, high, color = (field.T[:, :, None] for field in fields)
    centers, normals, lows, highs, colors = (field.T.contiguous()[:, rows] for field in fields)
    offsets = centers - center
    distances = offsets.square().sum(0).sqrt()
    ours, theirs = (offsets * normal).sum(0), (offsets * normals).sum(0)
    agreement = (normal * normals).sum(0)
    gaps = (lows - high).maximum(low - highs).clamp_min(0).sum(0)
    traits = [
        *(2.5 * offsets).clamp(-3, 3),
        *(1.5 * offsets / (distances + 0.03)),
        (2.5 * distances).clamp_max(4) - 1,
        (2.5 * offsets[:2].square().sum(0).sqrt()).clamp_max(4) - 1,
        *((rate * step).tanh() for rate in (6, 40) for step in (ours, theirs)),
        2 * (-40 * ours.abs().minimum(theirs.abs())).exp(),
        agreement,
        2 * agreement.abs() - 1,
        links.log1p() / 2,
        2 * (-10 * gaps).exp(),
        ((colors - color)[:3].abs().sum(0) / 100).clamp_max(2),
        (patches.cells.log()[rows] - 3) / 2,
        (distances == 0).float(),
    ]
    return torch.stack(traits, dim=-1)
