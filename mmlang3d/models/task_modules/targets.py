"""Training targets from data samples. Shapes: B scenes of N points, at most G boxes a scene."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from mmdet3d.structures import DepthInstance3DBoxes, Det3DDataSample
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mmlang3d.compat.depth_boxes import from_depth_boxes


class BoxTargets(NamedTuple):
    boxes: Tensor  # (B, G, 6)
    labels: Tensor  # (B, G)
    counts: list[int]  # how many rows of each scene are not padding


def box_targets(samples: Sequence[Det3DDataSample]) -> BoxTargets:
    instances = [sample.gt_instances_3d for sample in samples]
    counts = [len(item.labels_3d) for item in instances]
    boxes = from_depth_boxes(DepthInstance3DBoxes.cat([item.bboxes_3d for item in instances]))
    labels = [item.labels_3d for item in instances]
    return BoxTargets(
        pad_sequence(list(boxes.split(counts)), True), pad_sequence(labels, True), counts
    )


def vote_targets(
    xyz: Tensor, indices: Tensor, samples: Sequence[Det3DDataSample], num_classes: int
) -> tuple[Tensor, Tensor]:
    """For the points at ``indices`` (B, M): where to vote (B, M, 3), and whether to (B, M).

    The target is the middle of the instance's points as they are in ``xyz`` (B, N, 3), that is,
    after sampling and augmentation.
    """
    instances = torch.stack([sample.gt_pts_seg.pts_instance_mask for sample in samples])
    classes = torch.stack([sample.gt_pts_seg.pts_semantic_mask for sample in samples])
    # Numbered anew below N, since asking for the greatest id would make the host wait for a GPU.
    instances = torch.searchsorted(instances.sort().values, instances)
    slots, blank = instances[..., None].expand_as(xyz), torch.zeros_like(xyz)
    low, high = (
        blank.scatter_reduce(1, slots, xyz, how, include_self=False) for how in ("amin", "amax")
    )
    own = instances.gather(1, indices)
    centers = ((low + high) / 2).gather(1, own[..., None].expand(-1, -1, 3))
    return centers, classes.gather(1, indices) < num_classes
