import numpy as np
import pytest
import torch
from mmdet3d.evaluation.functional.indoor_eval import eval_det_cls

from mmlang3d.compat.depth_boxes import to_depth_boxes
from mmlang3d.evaluation.functional.detection import DetectedScan, class_scores
from mmlang3d.geometry.boxes import iou_matrix


def test_by_hand():
    # By score: a hit, a repeat of it, a box at exactly the threshold, a hit. One object is missed.
    iou = np.array([[0.9, 0, 0], [0.8, 0, 0], [0, 0, 0.25], [0, 0.3, 0]])
    scan = DetectedScan(iou, np.array([[0.9], [0.8], [0.7], [0.6]]), np.zeros(3, dtype=int))
    assert class_scores([scan], 0.25)[0] == pytest.approx((100 * (1 + 2 / 4) / 3, 100 * 2 / 3))


def test_scans_without_boxes_or_without_objects():
    unseen = DetectedScan(np.zeros((0, 1)), np.zeros((0, 2)), np.array([1]))
    empty = DetectedScan(np.zeros((2, 0)), np.ones((2, 2)), np.zeros(0, dtype=int))
    assert class_scores([unseen, empty], 0.25) == {1: (0, 0)}
    assert class_scores([empty], 0.25) == {}


def test_agrees_with_mmdet3d():
    rng = np.random.default_rng(0)
    scans, predicted, gt = [], {}, {}
    for index in range(3):
        objects = rng.uniform(0.5, (4, 4, 2, 1.5, 1.5, 1.5), (5, 6))
        boxes = np.repeat(objects, 3, axis=0) + rng.uniform(-0.35, 0.35, (15, 6))
        scores = rng.random((15, 1))
        scans.append(DetectedScan(iou_matrix(boxes, objects), scores, np.zeros(5, dtype=int)))
        gt[index] = [to_depth_boxes(box) for box in objects]
        predicted[index] = [
            (to_depth_boxes(b), s) for b, s in zip(boxes, scores[:, 0], strict=True)
        ]
    with torch.no_grad():
        theirs = eval_det_cls(predicted, gt, [0.25, 0.4])
    for threshold, (recall, _, precision) in zip((0.25, 0.4), theirs, strict=True):
        assert 0 < precision[0] < 1
        expected = (100 * precision[0], 100 * recall[-1])
        assert class_scores(scans, threshold)[0] == pytest.approx(expected, abs=1e-3)
