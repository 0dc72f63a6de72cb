"""A backbone over superpoints. It is in neither paper, but for CAC's oblique attention.

Shapes: B scans of N points, P superpoints in all, S seeds, K neighbours, C channels.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmlang3d.geometry.floor import floor_height
from mmlang3d.models.data_preprocessors.uploads import upload
from mmlang3d.models.layers.attention import ProjectedAttention, build_attention, joint_map
from mmlang3d.models.layers.perceptrons import perceptron
from mmlang3d.ops import (
    Superpoints,
    build_superpoints,
    furthest_point_sample,
    gather_points,
    radius_neighbors,
)
from mmlang3d.ops.superpoints.convolution import KERNELS, WIDTH, gated_convolution
from mmlang3d.structures.colors import MEAN_COLOR

from .superpoint_batch import SuperpointBatch
from .superpoint_features import OWN_FEATURES, PAIR_FEATURES, own_features, pair_features

Config = dict[str, Any]

_PAIR_CHANNELS = 32


@MODELS.register_module()
class SuperpointBackbone(BaseModule):
    """Layers in which a superpoint gathers from those that touch it, those further off, or all
    within a radius. A batch runs in one pass, without padding.

    Points are in metres, with z up. Called on points, it stands in for ``PointNet2SASSG``.

    Args:
        channels: the width of its features.
        layers: for each, "near", "far", or a radius in metres for an attention layer.
        attention: the config of those attention layers.
        num_heads: of each attention layer.
        num_neighbors: how many a "near" or a "far" layer gathers from.
        num_seeds: how many points of each cloud get a feature when it is called on points.
        color_scale: in those points, RGB follows xyz as ``LoadStoredScan`` gives it under this
            ``color_scale``. None means that they have no colour.
        init_cfg: mmengine's initialisation.
    """

    def __init__(
        self,
        channels: int,
        layers: Sequence[str | float],
        attention: Config | None = None,
        num_heads: int = 2,
        num_neighbors: int = 16,
        num_seeds: int = 1024,
        color_scale: float | None = 256,
        init_cfg: Config | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.channels, self.reaches, self.num_neighbors = channels, tuple(layers), num_neighbors
        self.num_seeds, self.color_scale = num_seeds, color_scale
        if unknown := {name for name in layers if isinstance(name, str)} - {"near", "far"}:
            raise ValueError(f'a layer is "near", "far" or a radius, not {unknown.pop()!r}')
        self.embed = perceptron(OWN_FEATURES, channels, channels)
        self.embed_pairs = nn.ModuleDict(
            {
                reach: nn.Sequential(nn.Linear(PAIR_FEATURES, _PAIR_CHANNELS), nn.ReLU(True))
                for reach in ("near", "far")
                if reach in layers
            }
        )
        self.mixers = nn.ModuleList(
            _GatedConvolution(channels)
            if isinstance(reach, str)
            else build_attention(attention, channels, num_heads, 0.0)
            for reach in layers
        )
        self.norms = nn.ModuleList(nn.LayerNorm(channels) for _ in range(2 * len(layers) + 1))
        self.feed_forwards = nn.ModuleList(
            perceptron(channels, 2 * channels, channels) for _ in layers
        )

    def encode(self, batch: SuperpointBatch) -> Tensor:
        """(P, C), a feature for each row of the batch."""
        neighborhoods: dict[int, tuple[Tensor, ...]] = {}
        for name in self.embed_pairs:
            neighborhoods |= self._neighborhoods(batch.packed, name)
        tokens = self.embed(own_features(batch.packed))
        for depth, (reach, mixer) in enumerate(zip(self.reaches, self.mixers, strict=True)):
            normed = self.norms[2 * depth](tokens)
            if isinstance(reach, str):
                tokens = tokens + mixer(normed, *neighborhoods[depth])
            else:
                assert isinstance(mixer, ProjectedAttention)
                within, normed = radius_neighbors(_stacked(batch, reach), reach), normed[None]
                tokens = tokens + mixer.attend(normed, normed, normed, neighbors=within)[0]
            tokens = tokens + self.feed_forwards[depth](self.norms[2 * depth + 1](tokens))
        return self.norms[-1](tokens)

    def point_features(self, xyz: Tensor, colors: Tensor | None = None) -> Tensor:
        """(N, C) for one scan's ``xyz`` (N, 3), and its RGB ``colors`` (N, 3) from 0 to 255.

        The points of a superpoint share its feature.
        """
        colors = torch.zeros_like(xyz) if colors is None else colors
        batch, (superpoint_of,) = self._superpoints_of([xyz.cpu()], [colors])
        return self.encode(batch).index_select(0, superpoint_of.to(batch.scans.device))

    def forward(self, points: Tensor) -> dict[str, list[Tensor]]:
        """From (B, N, 3 + features), the seeds that MMDetection3D's heads read.

        A seed is the point nearest to a superpoint's centre. They come in the order of a furthest
        point sample, which repeats if a cloud has too few.

        Returns:
            ``fp_xyz`` (B, S, 3), ``fp_features`` (B, C, S) and ``fp_indices`` (B, S), each as the
            only item of a list.
        """
        clouds = points.detach().float().cpu()
        batch, superpoint_of = self._superpoints_of(clouds[..., :3], self._colors(clouds))
        centers = batch.real(batch.packed.centers).cpu().split(batch.counts)
        rows, indices, first = [], [], 0
        for cloud, labels, own in zip(clouds, superpoint_of, centers, strict=True):
            sampled = furthest_point_sample(own[None], min(len(own), self.num_seeds))[0].long()
            sampled = sampled[torch.arange(self.num_seeds) % len(sampled)]
            rows.append(first + sampled)
            indices.append(_central_points(cloud[:, :3], labels.long(), own)[sampled])
            first += len(own)
        seeds, seed_points = upload([torch.stack(rows), torch.stack(indices)], points.device)
        return {
            "fp_xyz": [gather_points(points[..., :3], seed_points)],
            "fp_features": [self.encode(batch)[seeds].transpose(1, 2).contiguous()],
            "fp_indices": [seed_points],
        }

    def _colors(self, clouds: Tensor) -> Tensor:
        if self.color_scale is None:
            return torch.zeros_like(clouds[..., :3])
        if clouds.shape[2] < 6:
            raise ValueError(
                f"SuperpointBackbone expects RGB after xyz, but the points have {clouds.shape[2]} "
                "columns. Load their colour, or set color_scale=None."
            )
        return clouds[..., 3:6] * self.color_scale + torch.from_numpy(MEAN_COLOR)

    def _superpoints_of(
        self, clouds: Sequence[Tensor] | Tensor, colors: Sequence[Tensor] | Tensor
    ) -> tuple[SuperpointBatch, list[Tensor]]:
        """On the backbone's device; and on the host, the superpoint of each cloud's points."""
        built = [
            build_superpoints(xyz, rgb, floor=floor_height(xyz[:, 2].numpy()))
            for xyz, rgb in zip(clouds, colors, strict=True)
        ]
        device = next(self.parameters()).device
        moved, width = upload([f for scan, _ in built for f in scan], device), len(built[0][0])
        fields = {name: moved[place::width] for place, name in enumerate(Superpoints._fields)}
        return SuperpointBatch.of(fields), [labels for _, labels in built]

    def _neighborhoods(self, superpoints: Superpoints, reach: str) -> dict[int, tuple[Tensor, ...]]:
        """For each layer of this ``reach``, the neighbours' rows (P, K) and kernels (P, K, G)."""
        columns = slice(count := self.num_neighbors)
        if reach == "far":
            stride = (superpoints.neighbors.shape[1] - count) // count
            start = int(torch.randint(stride, ())) if self.training else stride // 2
            columns = slice(count + start, None, stride)
        rows = superpoints.neighbors[:, columns].long()
        features = pair_features(superpoints, rows, superpoints.contacts[:, columns])
        depths = [depth for depth, own in enumerate(self.reaches) if own == reach]
        maps: list[Any] = [self.mixers[depth].kernels for depth in depths]
        kernels = joint_map(maps, self.embed_pairs[reach](features.flatten(0, 1))).float()
        by_layer = kernels.unflatten(0, rows.shape).split(KERNELS, dim=2)
        return {depth: (rows, own) for depth, own in zip(depths, by_layer, strict=True)}


@MODELS.register_module()
class SuperpointTokenizer(BaseModule):
    """A ``SuperpointBackbone`` in place of the set abstraction that starts CAC's own detector.

    Args:
        backbone: its config. ``num_seeds`` is the number of tokens.
        channels: the width of the tokens.
        init_cfg: mmengine's initialisation.
    """

    def __init__(self, backbone: Config, channels: int, init_cfg: Config | None = None) -> None:
        super().__init__(init_cfg)
        self.backbone = MODELS.build(backbone)
        self.project = nn.Linear(self.backbone.channels, channels)

    def forward(self, xyz: Tensor, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From (B, N, 3) and (B, N, F): positions (B, S, 3), tokens, and their indices (B, S)."""
        seeds = self.backbone(torch.cat([xyz, features], dim=2))
        tokens = self.project(seeds["fp_features"][0].transpose(1, 2))
        return seeds["fp_xyz"][0], tokens, seeds["fp_indices"][0]


class _GatedConvolution(nn.Module):
    """Sums the neighbours under several kernels, which follow their geometry and their content."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(channels, KERNELS), nn.Linear(channels, KERNELS)
        self.value = nn.Linear(channels, WIDTH)
        self.kernels = nn.Linear(_PAIR_CHANNELS, KERNELS)
        self.output = nn.Linear(KERNELS * WIDTH, channels)

    def forward(self, tokens: Tensor, rows: Tensor, kernels: Tensor) -> Tensor:
        """(P, C) from ``tokens`` (P, C), and their neighbours' ``rows`` (P, K) and ``kernels``."""
        mapped = joint_map((self.query, self.key, self.value), tokens)
        query, key, value = mapped.split([KERNELS, KERNELS, WIDTH], dim=1)
        return self.output(gated_convolution(query, key, value, kernels, rows).flatten(1))


def _stacked(batch: SuperpointBatch, gap: float) -> Tensor:
    """(1, P, 3): the centres, with each scan more than ``gap`` above the one before."""
    x, y, z = batch.packed.centers.unbind(1)
    step = z.max() - z.min() + 2 * gap
    return torch.stack([x, y, z + step * batch.scans], dim=1)[None]


def _central_points(xyz: Tensor, labels: Tensor, centers: Tensor) -> Tensor:
    """For each superpoint, the index of its point that is nearest to its centre."""
    distances = (xyz - centers[labels]).square().sum(1)
    least = centers[:, 0].scatter_reduce(0, labels, distances, "amin", include_self=False)
    indices = torch.arange(len(xyz)).where(distances == least[labels], -1)
    return labels.new_zeros(len(centers)).scatter_reduce(0, labels, indices, "amax")
