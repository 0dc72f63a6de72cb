"""The NumPy forms of NMS against the torch op."""

import numpy as np
import torch

from mmlang3d.geometry.box_groups import overlapping_groups
from mmlang3d.geometry.boxes import distinct_boxes
from mmlang3d.ops import box_nms


def test_distinct_boxes_are_those_that_nms_keeps():
    boxes = np.random.default_rng(0).uniform(0.5, 1.5, (300, 6))
    kept = box_nms(torch.from_numpy(boxes), -torch.arange(300.0), torch.zeros(300), 0.4).tolist()
    assert distinct_boxes(boxes, 0.4) == kept and 10 < len(kept) < 150


def test_groups_are_led_by_the_boxes_that_nms_keeps_and_hold_every_box_once():
    rng = np.random.default_rng(0)
    boxes, scores, labels = (
        rng.uniform(0.1, 2, (400, 6)),
        rng.random(400),
        rng.integers(2, size=400),
    )
    groups = overlapping_groups(boxes, scores, labels, 0.3)
    kept = box_nms(*map(torch.from_numpy, (boxes, scores, labels)), 0.3).tolist()
    assert [group[0] for group in groups] == kept and len(kept) < 350
    assert sorted(np.concatenate(groups)) == list(range(400))
