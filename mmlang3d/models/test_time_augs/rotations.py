"""Merge what a detector finds in rotated views of one scan. Shapes: K detections of all views."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmdet3d.registry import MODELS
from mmdet3d.structures import Det3DDataSample
from mmengine.model import BaseTTAModel
from mmengine.structures import InstanceData
from scipy.sparse import csr_matrix

from mmlang3d.compat.depth_boxes import from_depth_boxes, to_depth_boxes
from mmlang3d.geometry.box_groups import overlapping_groups
from mmlang3d.ops.boxes import rotated_boxes

_SAME_OBJECT, _SAME_WHATEVER_THE_LABEL = 0.3, 0.5  # IoU
_OTHER_LABEL = 0.3  # how much a view that chose another label still counts
_OWN_POINT = 0.3  # of the votes of an object's best-supported point


@MODELS.register_module()
class RotationTTAModel(BaseTTAModel):
    """Test-time augmentation for a detector or a captioner, on the views of ``RotatedViews``.

    Boxes that overlap are averaged, and the views vote on their score, class and points. The
    caption and the heading are those of the most confident view.

    Args:
        module: the model, or its config.
        min_score: the least mean score of a box that is kept.
        data_preprocessor: replaces that of the model's config.
    """

    def __init__(self, module: Any, min_score: float = 0.0, data_preprocessor: Any = None) -> None:
        super().__init__(module, data_preprocessor)
        self.min_score = min_score

    def merge_preds(
        self, data_samples_list: Sequence[Sequence[Det3DDataSample]]
    ) -> list[Det3DDataSample]:
        """Each scan's first view, which is not rotated, gets the merged predictions."""
        for views in data_samples_list:
            if len(views) > 1:
                found = InstanceData.cat([_unrotated(view, n) for n, view in enumerate(views)])
                views[0].pred_instances_3d = _merged(found, len(views), self.min_score)
        return [views[0] for views in data_samples_list]


def _unrotated(sample: Det3DDataSample, view: int) -> InstanceData:
    """On the host, with the boxes as ``boxes`` (K, 6)."""
    found, back = sample.pred_instances_3d.to("cpu"), torch.from_numpy(sample.view_rotation).T
    found.boxes = rotated_boxes(from_depth_boxes(found.pop("bboxes_3d")), back)
    found.views = torch.full_like(found.labels_3d, view)
    if "headings" in found:
        found.headings = found.headings @ back[:2, :2]
    return found


def _merged(found: InstanceData, count: int, min_score: float) -> InstanceData:
    boxes, scores = found.boxes.numpy(), found.scores_3d.numpy().astype(np.float64) + 1e-12
    # So that an ExemplarDetector's corrections change no box and no score.
    labels, views = found.get("uncorrected_labels", found.labels_3d).numpy(), found.views.numpy()
    objects = []
    for group in overlapping_groups(boxes, scores, labels, _SAME_OBJECT, _SAME_WHATEVER_THE_LABEL):
        voters = group[np.unique(views[group], return_index=True)[1]]  # each view's best
        agrees = labels[group, None] == labels[voters]
        support = np.where(agrees, 1, _OTHER_LABEL) @ scores[voters] / count
        if support.max() >= min_score:
            objects.append((support.max(), group[support.argmax()], group, voters))
    objects.sort(key=lambda item: -item[0])
    merged = found[torch.tensor([item[1] for item in objects], dtype=torch.long)]
    del merged.boxes, merged.views
    merged.scores_3d = torch.tensor([item[0] for item in objects], dtype=torch.float32)
    merged.bboxes_3d = to_depth_boxes(_shares([item[2] for item in objects], scores**2) @ boxes)
    votes = _shares([item[3] for item in objects], scores)
    if "class_probs" in found:
        merged.class_probs = torch.from_numpy(votes @ found.class_probs.numpy()).float()
    if "point_indices" in found and objects:
        merged.point_indices = _common_points(votes, found.point_indices)
    return merged


def _shares(groups: list[np.ndarray], weights: np.ndarray) -> csr_matrix:
    """(groups, K), which takes the weighted mean of each group's rows."""
    shares = [weights[group] / weights[group].sum() for group in groups]
    return _sparse_rows(groups, np.concatenate([[], *shares]), len(weights))


def _sparse_rows(columns: list[np.ndarray], values: np.ndarray, width: int) -> csr_matrix:
    starts = np.cumsum([0, *map(len, columns)])
    indices = np.concatenate([np.zeros(0, np.int32), *columns])
    return csr_matrix((values, indices, starts), (len(columns), width))


def _common_points(votes: csr_matrix, points: list[np.ndarray]) -> list[np.ndarray]:
    """Each view has other superpoints, so their vote gives a finer outline."""
    ones = np.ones(sum(map(len, points)))
    tally = votes @ _sparse_rows(points, ones, 1 + max(rows.max() for rows in points))
    parts = (np.split(values, tally.indptr[1:-1]) for values in (tally.indices, tally.data))
    return [rows[shares >= _OWN_POINT * shares.max()] for rows, shares in zip(*parts, strict=True)]
