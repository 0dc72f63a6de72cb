"""Detections that are of one object."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from .boxes import iou_matrix


def overlapping_groups(
    boxes: np.ndarray,
    scores: np.ndarray,
    labels: np.ndarray,
    min_iou: float,
    min_iou_across_labels: float = np.inf,
) -> list[np.ndarray]:
    """Greedy NMS that lists each kept box's row, and then those of the boxes that it suppresses.

    The most confident come first, in both lists. ``boxes`` is (K, 6), and the others (K,). A box is
    compared only with those nearby, so the time is about linear in K.
    """
    order = np.argsort(-scores, kind="stable")
    boxes, labels = np.reshape(boxes, (-1, 6))[order], labels[order]
    # Above this IoU, the other box is at most 1 / min_iou times as long on any axis.
    reaches = boxes[:, 3:].max(1) * (1 + 1 / min_iou) / 2
    tree, is_free, groups = cKDTree(boxes[:, :3]), np.ones(len(boxes), bool), []
    for row in range(len(boxes)):
        if is_free[row]:
            is_free[row] = False
            near = tree.query_ball_point(boxes[row, :3], reaches[row], np.inf, return_sorted=True)
            near = np.array(near, int)[is_free[near]]
            least = np.where(labels[near] == labels[row], min_iou, min_iou_across_labels)
            members = near[iou_matrix(boxes[row], boxes[near])[0] > least]
            is_free[members] = False
            groups.append(order[[row, *members]])
    return groups
