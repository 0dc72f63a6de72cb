"""A model's own detections in place of a sample's candidates. Shapes: D detections of one scan."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from mmdet3d.structures import Det3DDataSample
from mmengine.structures import InstanceData

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.geometry.boxes import iou_matrix
from mmlang3d.structures.object_superpoints import ObjectSuperpoints

_MIN_IOU = 0.25  # at which a detection stands for an object


class Detections(NamedTuple):
    """On the host. Their ``ids`` follow those of the scan's objects, so that no two are alike."""

    ids: np.ndarray  # (D,)
    boxes: np.ndarray  # (D, 6)
    scores: np.ndarray  # (D,)
    classes: np.ndarray  # (D,), the detector's own
    gt_labels: np.ndarray  # (D,), of the object that each overlaps most, or ""
    rows: dict[int, int]  # by object id, the detection that overlaps it most, if any does

    @classmethod
    def of(cls, found: InstanceData, scan: ObjectSuperpoints) -> Detections:
        boxes = from_depth_boxes(found.bboxes_3d).cpu().numpy()
        overlaps = iou_matrix(boxes, scan.boxes)
        best = zip(scan.ids.tolist(), overlaps.argmax(0).tolist(), overlaps.max(0), strict=True)
        return cls(
            scan.ids.max() + 1 + np.arange(len(boxes)),
            boxes,
            found.scores_3d.cpu().numpy(),
            found.labels_3d.cpu().numpy(),
            np.where(overlaps.max(1) >= _MIN_IOU, scan.labels[overlaps.argmax(1)], ""),
            {object_id: row for object_id, row, iou in best if iou >= _MIN_IOU},
        )


def among_detections(room: Det3DDataSample, found: Detections, most: int | None) -> Det3DDataSample:
    """A copy of the sample with the detections as its candidates, on the host.

    ``most`` is None in a test. In training, each of its ``queries`` keeps that many.
    """
    everything = np.arange(len(found.ids))
    result = _with_rows(room, found, everything, is_training=most is not None)
    if "queries" in room:
        result.queries = []
        for query in room.queries:
            rows = _context(query, found)[:most]
            result.queries.append(_with_rows(query, found, rows, is_training=True))
            result.queries[-1].room_rows = rows
    return result


def _answers(sample: Det3DDataSample, found: Detections) -> list[int]:
    """The detection of each anchor and then of the target, or -1."""
    ids = sample.candidates.ids_on_host
    return [found.rows.get(ids[row], -1) if row >= 0 else -1 for row in sample.answer_rows]


def _context(query: Det3DDataSample, found: Detections) -> np.ndarray:
    """All rows: the answers first, then those of the target's class, then confident ones."""
    answers = _answers(query, found)
    priority = found.scores + torch.rand(len(found.ids)).numpy()
    if answers[-1] >= 0:
        priority += 0.7 * (found.classes == found.classes[answers[-1]])
    priority[[row for row in answers if row >= 0]] = 3
    return np.argsort(-priority)


def _with_rows(
    sample: Det3DDataSample, found: Detections, rows: np.ndarray, is_training: bool
) -> Det3DDataSample:
    places = {row: place for place, row in enumerate(rows.tolist())}
    result = sample.new()
    result.set_metainfo(
        {
            "answer_rows": [places.get(row, -1) for row in _answers(sample, found)],
            "has_gt_objects": is_training,  # only then do the labels teach the classifier
            "candidates_from": "the model's own detections",
        }
    )
    result.candidates = InstanceData(
        boxes=torch.from_numpy(found.boxes[rows]),
        object_ids=torch.from_numpy(found.ids[rows]),
        ids_on_host=found.ids[rows].tolist(),
        labels=found.gt_labels[rows] if is_training else np.full(len(rows), "detection", object),
        scores=torch.from_numpy(found.scores[rows]),
    )
    return result
