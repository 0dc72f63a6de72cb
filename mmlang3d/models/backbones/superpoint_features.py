"""The geometric features from which the backbone starts, scaled to about unit variance.

Shapes: P superpoints, K neighbours. Lengths are metres.
"""

from __future__ import annotations

import torch
from torch import Tensor

from mmlang3d.ops import Superpoints

OWN_FEATURES, PAIR_FEATURES = 36, 20


def own_features(superpoints: Superpoints) -> Tensor:
    """(P, features) of each superpoint's height, shape, normal and colour."""
    covariances, normals = _entries(superpoints.covariances), superpoints.normals
    across = (normals[:, :, None] * superpoints.covariances * normals[:, None]).sum((1, 2))
    heights, colors = superpoints.heights[:, None], superpoints.colors
    has_color, brightness = colors.sum(1, keepdim=True) > 0, colors[:, :3].mean(1, keepdim=True)
    features = [
        heights - 1,
        *((rate * heights).sin() for rate in (4, 9)),
        *((rate * heights).cos() for rate in (4, 9)),
        (-15 * heights.abs()).exp(),
        8 * (superpoints.centers - superpoints.low) - 1,
        8 * (superpoints.high - superpoints.centers) - 1,
        12 * covariances.sign() * covariances.abs().sqrt(),
        (60 * across[:, None].clamp_min(0).sqrt()).clamp_max(3),
        2 * _entries(superpoints.normal_tensors),
        normals,
        normals[:, 2:].abs(),
        _log_sizes(superpoints)[:, None],
        has_color.float(),
        (brightness / 64 - 1.7) * has_color,
        (colors[:, :3] - brightness) / 24,
        colors[:, 3:] / 16,
    ]
    return torch.cat(features, dim=1)


def pair_features(superpoints: Superpoints, rows: Tensor, contacts: Tensor) -> Tensor:
    """(P, K, features) of each superpoint and its neighbours ``rows`` (P, K)."""
    fields = [superpoints.centers, superpoints.normals, superpoints.low, superpoints.high]
    fields += [superpoints.colors[:, :3], _log_sizes(superpoints)[:, None]]
    # With the coordinates first, each sum below runs over long rows.
    own = torch.cat(fields, dim=1).T.contiguous()
    others = own.index_select(1, rows.flatten()).unflatten(1, rows.shape)
    center, normal, low, high, color, _ = own[:, :, None].split(3)
    centers, normals, lows, highs, colors, (sizes,) = others.split(3)
    offsets = centers - center
    squares = offsets.square()
    level = squares[0] + squares[1]
    distances = (level + squares[2]).sqrt()
    ours, theirs = (offsets * normal).sum(0), (offsets * normals).sum(0)
    agreement = (normal * normals).sum(0)
    gaps = (lows - high).maximum(low - highs).clamp_min(0).sum(0)
    features = [
        *(2.5 * offsets).clamp(-3, 3),
        *(offsets * (1.5 / (distances + 0.03))),
        (2.5 * distances).clamp_max(4) - 1,
        (2.5 * level.sqrt()).clamp_max(4) - 1,
        *((rate * step).tanh() for rate in (6, 40) for step in (ours, theirs)),
        2 * (-40 * ours.abs().minimum(theirs.abs())).clamp_min(-20).exp(),
        agreement,
        2 * agreement.abs() - 1,
        contacts.log1p() / 2,
        2 * (-10 * gaps).clamp_min(-20).exp(),
        ((colors - color).abs().sum(0) / 100).clamp_max(2),
        sizes,
        (distances == 0).float(),
    ]
    return torch.stack(features).permute(1, 2, 0)


def _log_sizes(superpoints: Superpoints) -> Tensor:
    return (superpoints.sizes.log() - 3) / 2


def _entries(symmetric: Tensor) -> Tensor:
    """(P, 3, 3) to (P, 6): xx, yy, zz, xy, xz and yz."""
    parts = [symmetric.diagonal(dim1=1, dim2=2), symmetric[:, 0, 1:], symmetric[:, 1, 2:]]
    return torch.cat(parts, dim=1)
