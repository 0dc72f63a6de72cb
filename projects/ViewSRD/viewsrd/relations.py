"""A fusion module that reads where objects lie to each other. Not in the paper.

Shapes: B queries, N views, M objects, T tokens, C channels, H heads, F pair features.
"""

from __future__ import annotations

import torch
from mmdet3d.registry import MODELS
from torch import Tensor, nn

from .layers import checked_pooling, perceptron, pooled_views

_NEAR = 0.25  # metres; sets how finely small gaps are told apart
_NUM_FEATURES, _NUM_WALL_FEATURES = 12, 4
_FAR_BELOW = -1e4  # as a logit, it has no weight


def relation_features(centers: Tensor, boxes: Tensor) -> Tensor:
    """(B, M, N, F, M): how the last object lies to the first, in each view.

    From each view's ``centers`` (B, N, M, 3) and the ``boxes`` (B, M, 6), in metres from the middle
    of the room.
    """
    x, y, z, width, depth, height = boxes.unbind(-1)

    def offset(values: Tensor) -> Tensor:
        return values[..., None, :] - values[..., None]

    def gap(places: Tensor, sides: Tensor) -> Tensor:
        return (offset(places).abs() - (sides[:, None] + sides[..., None]) / 2).clamp_min(0)

    floor_gap = torch.hypot(gap(x, width), gap(y, depth))
    across = torch.hypot(offset(x), offset(y))
    # Speakers mostly stand in the middle, and from there left and right are the same in any view.
    bearing = x[..., None] * y[:, None] - y[..., None] * x[:, None]
    reach = torch.hypot(x, y).clamp_min(_NEAR)
    in_any_view = [
        torch.ones_like(across),
        across / 2,
        (torch.hypot(floor_gap, gap(z, height)) / _NEAR).log1p(),
        (-floor_gap / _NEAR).exp(),
        (2 * offset(z)).tanh(),
        (2 * bearing / (reach[..., None] * reach[:, None])).tanh(),
        offset(reach).tanh(),
        offset((width * depth * height).clamp_min(1e-4).log()).tanh(),
    ]
    sideways = offset(centers[..., :2].transpose(2, 3)).permute(0, 3, 1, 2, 4)
    direction = sideways / across.clamp_min(_NEAR)[:, :, None, None]
    shared = torch.stack(in_any_view, dim=2)[:, :, None].expand(-1, -1, centers.shape[1], -1, -1)
    return torch.cat([shared, direction, sideways / 2], dim=3)


def wall_features(boxes: Tensor, is_object: Tensor) -> tuple[Tensor, Tensor]:
    """How objects lie to the walls, which are taken to be the rectangle around all ``boxes``.

    Returns each object's nearness to its two nearest walls (B, M, 4), and where the last object
    lies for someone who faces the wall behind the first, or behind the last (B, M, 4, M). Both are
    the same in every view.
    """
    places, halves = boxes[..., :2], boxes[..., 3:5] / 2
    reach = torch.cat([halves + places, halves - places], dim=-1)  # towards +x, +y, -x and -y
    gaps = reach.masked_fill(~is_object[..., None], -torch.inf).amax(1, keepdim=True) - reach
    gaps = gaps.clamp_min(0)
    nearest = torch.minimum(gaps[..., :2], gaps[..., 2:]).sort(dim=-1).values
    nearness = torch.cat([(-nearest / _NEAR).exp(), nearest.tanh()], dim=-1)
    # In a corner, furniture has its back to the wall that its long side runs along.
    depths = halves.repeat(1, 1, 2)
    backs = (-(gaps + depths) / _NEAR).softmax(-1)
    gaze = backs[..., :2] - backs[..., 2:]
    rightward = torch.stack([gaze[..., 1], -gaze[..., 0]], dim=-1)
    offsets = places[:, None] - places[:, :, None]
    seen = torch.einsum("bijc,bikc->bikj", offsets, torch.stack([gaze, rightward], dim=2))
    return nearness, torch.cat([seen, seen.transpose(1, 3)], dim=2).tanh()


@MODELS.register_module()
class RelationFusion(nn.Module):
    """Each object reads the text, looks for the objects that it names, and learns where they lie.

    Pair features steer the objects' attention, and are also part of what is attended to. It learns
    relations from far fewer sentences than ``ViewFusion``, which must infer them from positions.

    Args:
        channels: set by the model.
        num_layers: how many layers it stacks.
        num_heads: of each attention layer.
        feedforward_channels: the hidden width of each feed-forward branch.
        with_walls: also read which wall each object stands at. Its left and right follow from that.
        pooling: of the views: "mean+max", "mean" or "max".
    """

    def __init__(
        self,
        channels: int,
        num_layers: int = 4,
        num_heads: int = 4,
        feedforward_channels: int = 256,
        with_walls: bool = False,
        pooling: str = "mean+max",
    ) -> None:
        super().__init__()
        self.pooling = checked_pooling(pooling)
        self.walls = nn.Linear(_NUM_WALL_FEATURES, channels) if with_walls else None
        num_features = _NUM_FEATURES + with_walls * _NUM_WALL_FEATURES
        self.layers = nn.ModuleList(
            _RelationLayer(channels, num_heads, feedforward_channels, num_features)
            for _ in range(num_layers)
        )
        self.text_norm, self.final_norm = nn.LayerNorm(channels), nn.LayerNorm(channels)

    def forward(
        self,
        objects: Tensor,
        is_object: Tensor,
        text: Tensor,
        is_token: Tensor,
        centers: Tensor,
        boxes: Tensor,
    ) -> Tensor:
        """The arguments and the result are those of ``contracts.Fusion``."""
        features = relation_features(centers, boxes).transpose(1, 2)
        if self.walls is not None:
            nearness, sides = wall_features(boxes, is_object)
            objects = objects + self.walls(nearness)[:, None]
            sides = sides[:, None].expand(-1, objects.shape[1], -1, -1, -1)
            features = torch.cat([features, sides], dim=3)
        features = features.flatten(0, 1).contiguous()
        is_padding = ~is_object.repeat_interleave(objects.shape[1], dim=0)
        text = self.text_norm(text)
        for layer in self.layers:
            objects = layer(objects, features, is_padding, text, is_token)
        return pooled_views(self.final_norm(objects), self.pooling)


class _RelationLayer(nn.Module):
    def __init__(
        self, channels: int, num_heads: int, feedforward_channels: int, num_features: int
    ) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.norms = nn.ModuleList(nn.LayerNorm(channels) for _ in range(3))
        self.text_query = nn.Linear(channels, channels)
        self.text_key = nn.Linear(channels, channels, bias=False)
        self.text_value = nn.Linear(channels, channels)
        self.text_output = nn.Linear(channels, channels)
        self.query = nn.Linear(channels, channels)
        self.key = nn.Linear(channels, channels, bias=False)
        self.value = nn.Linear(channels, channels)
        self.steer = nn.Linear(channels, num_heads * num_features)
        self.output = nn.Linear(channels, channels)
        self.place = nn.Linear(num_heads * num_features, channels, bias=False)
        self.feed_forward = perceptron(channels, feedforward_channels, channels, 0.0, nn.GELU)
        # From the first step, an object then finds its own name in the text, and its like in the
        # room.
        for linear in (self.text_query, self.text_key, self.query, self.key):
            nn.init.eye_(linear.weight).data.mul_(0.7)

    def forward(
        self, objects: Tensor, features: Tensor, is_padding: Tensor, text: Tensor, is_token: Tensor
    ) -> Tensor:
        """From (B, N, M, C), with ``features`` (B * N, M, F, M) and ``is_padding`` (B * N, M)."""
        tokens = objects.flatten(1, 2)
        tokens = tokens + self._read(self.norms[0](tokens), text, is_token)
        tokens = tokens.view_as(objects).flatten(0, 1)
        tokens = tokens + self._relate(self.norms[1](tokens), features, is_padding)
        return (tokens + self.feed_forward(self.norms[2](tokens))).view_as(objects)

    def _read(self, tokens: Tensor, text: Tensor, is_token: Tensor) -> Tensor:
        mapped = (self.text_query(tokens), self.text_key(text), self.text_value(text))
        q, k, v = (self._heads(x) for x in mapped)
        # Written out, since a CPU's fused attention is slow on such short sequences in bfloat16.
        logits = q @ (k * k.shape[-1] ** -0.5).transpose(2, 3)
        weights = logits.masked_fill(~is_token[:, None, None], _FAR_BELOW).softmax(-1)
        return self.text_output((weights @ v).transpose(1, 2).flatten(2))

    def _relate(self, tokens: Tensor, features: Tensor, is_padding: Tensor) -> Tensor:
        q, k, v = (self._heads(linear(tokens)) for linear in (self.query, self.key, self.value))
        steering = self.steer(tokens).unflatten(-1, (self.num_heads, -1))
        logits = (q * q.shape[-1] ** -0.5) @ k.transpose(2, 3)
        logits = logits + (steering @ features).transpose(1, 2)
        weights = logits.masked_fill(is_padding[:, None, None], _FAR_BELOW).softmax(-1)
        places = weights.transpose(1, 2) @ features.transpose(2, 3)
        mixed = (weights @ v).transpose(1, 2).flatten(2)
        return self.output(mixed) + self.place(places.flatten(2))

    def _heads(self, tokens: Tensor) -> Tensor:
        return tokens.unflatten(-1, (self.num_heads, -1)).transpose(1, 2)
