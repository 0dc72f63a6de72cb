"""mmcv's other point ops and its focal loss, in plain PyTorch with mmcv's arguments and results.

Shapes: B clouds of N points with C channels, M centres, T boxes.
"""

from __future__ import annotations

import torch
from torch import Tensor

from . import functions


def gather_points(features: Tensor, indices: Tensor) -> Tensor:
    """(B, C, N) at (B, ...) to (B, C, ...). This serves for ``grouping_operation`` too."""
    flat = indices.flatten(1).long()[:, None].expand(-1, features.shape[1], -1)
    return features.gather(2, flat).unflatten(2, indices.shape[1:])


@torch.no_grad()
def three_nn(target: Tensor, source: Tensor) -> tuple[Tensor, Tensor]:
    """Distances and int32 indices (B, M, 3) of each target's nearest sources, nearest first."""
    distances, indices = _distances(target, source).topk(3, largest=False)
    return distances, indices.int()


def three_interpolate(features: Tensor, indices: Tensor, weight: Tensor) -> Tensor:
    """(B, C, N), and (B, M, 3) twice, to (B, C, M)."""
    return (gather_points(features, indices) * weight.detach()[:, None]).sum(-1)


@torch.no_grad()
def knn(k: int, xyz: Tensor, center_xyz: Tensor | None = None, transposed: bool = False) -> Tensor:
    """(B, k, M) int32. With ``transposed``, the clouds come as (B, 3, N)."""
    clouds = (xyz if center_xyz is None else center_xyz, xyz)
    distances = _distances(*(cloud.transpose(1, 2) if transposed else cloud for cloud in clouds))
    return distances.topk(k, largest=False).indices.transpose(1, 2).int().contiguous()


@torch.no_grad()
def furthest_point_sample_with_dist(points_dist: Tensor, num_points: int) -> Tensor:
    """(B, num_points) int32, from all pairwise distances (B, N, N)."""
    clouds = torch.arange(len(points_dist), device=points_dist.device)
    nearest = torch.full_like(points_dist[:, 0], torch.inf)
    picks = [torch.zeros_like(clouds)]
    for _ in range(num_points - 1):
        nearest = nearest.minimum(points_dist[clouds, picks[-1]])
        picks.append(nearest.argmax(1))
    return torch.stack(picks, dim=1).int()


def ball_query(
    min_radius: float,
    max_radius: float,
    sample_num: int,
    xyz: Tensor,
    center_xyz: Tensor,
    xyz_batch_cnt: Tensor | None = None,
    center_xyz_batch_cnt: Tensor | None = None,
) -> Tensor:
    _refuse_stacked(xyz_batch_cnt, center_xyz_batch_cnt)
    return functions.ball_query(min_radius, max_radius, sample_num, xyz, center_xyz)


def grouping_operation(
    features: Tensor,
    indices: Tensor,
    features_batch_cnt: Tensor | None = None,
    indices_batch_cnt: Tensor | None = None,
) -> Tensor:
    _refuse_stacked(features_batch_cnt, indices_batch_cnt)
    return gather_points(features, indices)


@torch.no_grad()
def points_in_boxes_all(points: Tensor, boxes: Tensor) -> Tensor:
    """(B, N, T) int32 flags. ``boxes`` (B, T, 7) hold the bottom centre, the size and the yaw."""
    x, y, z = (points[:, :, None, axis] - boxes[:, None, :, axis] for axis in range(3))
    length, width, height, yaw = boxes[:, None, :, 3:7].unbind(-1)
    along, across = x * yaw.cos() + y * yaw.sin(), y * yaw.cos() - x * yaw.sin()
    return (
        (along.abs() < length / 2) & (across.abs() < width / 2) & (z >= 0) & (z <= height)
    ).int()


def points_in_boxes_part(points: Tensor, boxes: Tensor) -> Tensor:
    """(B, N) int32: the first box that holds each point, or -1."""
    inside = points_in_boxes_all(points, boxes)
    return (torch.nn.functional.pad(inside, (1, 0)).argmax(-1) - 1).int()


def sigmoid_focal_loss(
    logits: Tensor,
    target: Tensor,
    gamma: float = 2.0,
    alpha: float = 0.25,
    weight: Tensor | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Of ``logits`` (rows, classes). In ``target`` (rows,), the number of classes is background."""
    is_true = target[:, None] == torch.arange(logits.shape[1], device=logits.device)
    margins = logits.where(is_true, -logits)
    shares = torch.where(is_true, alpha, 1 - alpha)
    loss = -shares * (-margins).sigmoid() ** gamma * torch.nn.functional.logsigmoid(margins)
    if weight is not None:
        loss = loss * weight[target, None]
    if reduction == "none":
        return loss
    return loss.sum() / (len(logits) if reduction == "mean" else 1)


def _distances(a: Tensor, b: Tensor) -> Tensor:
    return torch.cdist(a.float(), b.float(), compute_mode="donot_use_mm_for_euclid_dist")


def _refuse_stacked(*counts: Tensor | None) -> None:
    if any(count is not None for count in counts):
        raise NotImplementedError("Stacked clouds of unequal size need a CUDA build of mmcv.")
