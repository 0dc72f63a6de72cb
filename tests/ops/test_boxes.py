import pytest
import torch

from mmlang3d.ops import box_giou, box_iou, box_nms, count_points_in_boxes


def cubes(*xs):
    return torch.tensor([(x, 0.0, 0, 1, 1, 1) for x in xs])


def test_overlaps_by_hand():
    assert box_iou(cubes(0), cubes(0, 0.5, 3)).tolist() == pytest.approx([1, 1 / 3, 0])
    assert box_giou(cubes(0), cubes(0, 0.5, 3)).tolist() == pytest.approx([1, 1 / 3, -0.5])


def test_giou_gradient_is_right_and_survives_flat_boxes():
    a, b = (torch.rand(9, 6, dtype=torch.float64, requires_grad=True) for _ in range(2))
    assert torch.autograd.gradcheck(box_giou, (a, b))
    flat = torch.zeros(1, 6, requires_grad=True)
    assert torch.autograd.grad(box_giou(flat, flat).sum(), flat)[0].isfinite().all()


def test_half_precision_boxes_are_widened():
    big = torch.tensor([0, 0, 0, 100, 100, 100], dtype=torch.float16)  # its volume overflows
    assert box_iou(big, big) == 1


def test_points_in_boxes():
    xyz = torch.tensor([[0, 0, 0], [0.5, 0, 0], [0, 0, 0.6]])
    assert count_points_in_boxes(xyz, cubes(0, 1, 5)).tolist() == [2, 1, 0]


def test_a_suppressed_box_suppresses_nothing_and_classes_are_apart():
    boxes, scores = cubes(0, 0.5, 1, 0), torch.tensor([0.9, 0.8, 0.7, 0.1])
    assert box_nms(boxes, scores, torch.tensor([0, 0, 0, 1]), 0.25).tolist() == [0, 2, 3]


@pytest.mark.parametrize("count", [0, 1, 200])
def test_nms_equals_the_greedy_loop(count):
    boxes, scores, labels = (
        torch.rand(count, 6) + 0.2,
        torch.rand(count),
        torch.randint(2, (count,)),
    )
    kept = []
    for i in scores.argsort(descending=True).tolist():
        if not any(labels[i] == labels[j] and box_iou(boxes[i], boxes[j]) > 0.25 for j in kept):
            kept.append(i)
    assert box_nms(boxes, scores, labels, 0.25).tolist() == kept
