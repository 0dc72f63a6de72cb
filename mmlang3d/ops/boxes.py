"""Axis-aligned boxes as (..., 6): geometric centre, then size.

The overlap functions broadcast: pass ``a[:, None]`` and ``b[None]`` for every pair.
"""

from __future__ import annotations

import torch
from torch import Tensor

_MIN_VOLUME = 1e-12


def box_bounds(boxes: Tensor) -> tuple[Tensor, Tensor]:
    """The lowest and highest corner, each (..., 3), in at least float32."""
    boxes = boxes.to(torch.promote_types(boxes.dtype, torch.float32))
    center, half = boxes[..., :3], boxes[..., 3:6] / 2
    return center - half, center + half


def rotated_boxes(boxes: Tensor, rotation: Tensor) -> Tensor:
    """With the centres times ``rotation`` (3, 3), which may only swap and negate axes."""
    return torch.cat([boxes[..., :3] @ rotation, boxes[..., 3:] @ rotation.abs()], dim=-1)


def box_iou(a: Tensor, b: Tensor) -> Tensor:
    intersection, union = _intersection_and_union(box_bounds(a), box_bounds(b))
    return intersection / union


def box_giou(a: Tensor, b: Tensor) -> Tensor:
    """Generalised IoU, in [-1, 1]."""
    (low_a, high_a), (low_b, high_b) = bounds = box_bounds(a), box_bounds(b)
    intersection, union = _intersection_and_union(*bounds)
    hull = _volume(torch.maximum(high_a, high_b) - torch.minimum(low_a, low_b))
    return intersection / union - 1 + union / hull.clamp_min(_MIN_VOLUME)


def count_points_in_boxes(xyz: Tensor, boxes: Tensor) -> Tensor:
    """For points (N, 3) and boxes (K, 6), how many lie in each box or on its faces: (K,)."""
    low, high = box_bounds(boxes)
    inside = torch.ones(len(boxes), len(xyz), dtype=torch.bool, device=xyz.device)
    for axis, values in enumerate(xyz.T.contiguous()):
        inside &= (values >= low[:, axis, None]) & (values <= high[:, axis, None])
    return inside.sum(1)


def box_nms(boxes: Tensor, scores: Tensor, labels: Tensor, iou_threshold: float) -> Tensor:
    """Greedy suppression within each label, above ``iou_threshold``. Gives indices, best first."""
    order = scores.argsort(descending=True, stable=True)
    boxes, labels = boxes[order], labels[order]
    overlaps = box_iou(boxes[:, None], boxes[None]) > iou_threshold
    return order[greedy_suppression(overlaps & (labels[:, None] == labels[None]))]


def greedy_suppression(overlaps: Tensor) -> Tensor:
    """Which of K candidates (..., K), best first, no kept better one ``overlaps`` (..., K, K)."""
    suppresses = overlaps.triu(1)
    # Only kept boxes suppress. The fixed point is the greedy result, reached in a few rounds.
    keep = overlaps.new_ones(overlaps.shape[:-1])
    while not torch.equal(keep, updated := ~(suppresses & keep[..., None]).any(-2)):
        keep = updated
    return keep


def boxes_from_bounds(bounds: Tensor) -> Tensor:
    """From the lowest and then the highest corner (..., 6) to a centre and a size."""
    low, high = bounds.chunk(2, -1)
    return torch.cat([(low + high) / 2, high - low], dim=-1)


def _volume(sides: Tensor) -> Tensor:
    x, y, z = sides.unbind(-1)  # prod's backward is slow where a side is zero
    return x * y * z


def _intersection_and_union(
    a: tuple[Tensor, Tensor], b: tuple[Tensor, Tensor]
) -> tuple[Tensor, Tensor]:
    (low_a, high_a), (low_b, high_b) = a, b
    shared = _volume((torch.minimum(high_a, high_b) - torch.maximum(low_a, low_b)).clamp_min(0))
    union = _volume(high_a - low_a) + _volume(high_b - low_b) - shared
    return shared, union.clamp_min(_MIN_VOLUME)
