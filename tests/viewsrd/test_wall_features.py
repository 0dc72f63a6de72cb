"""Which wall an object stands at, in a room of 6 by 4 metres."""

import math

import pytest
import torch
from mmlang3d.viewsrd.relations import wall_features

BOXES = torch.tensor(
    [
        [0.0, 1.6, 0.4, 2.0, 0.8, 0.8],  # a sofa, with its back to the wall at y = 2
        [1.5, 1.7, 0.3, 0.4, 0.4, 0.6],  # a lamp, on the right for someone who faces the sofa
        [0.0, 0.0, 0.2, 1.0, 1.0, 0.4],  # a table in the middle
        [-2.8, -1.0, 1.0, 0.4, 2.0, 2.0],  # a shelf in a corner, along the wall at x = -3
        [2.95, 0.0, 1.0, 0.1, 1.0, 2.0],  # a door in the wall at x = 3
    ]
)
SOFA, LAMP, TABLE, SHELF, DOOR = range(5)


def features_of(boxes, count=5):
    nearness, sides = wall_features(boxes[None], torch.arange(len(boxes))[None] < count)
    return nearness[0, :count], sides[0, :count, :, :count]


def test_nearness_tells_a_wall_from_a_corner_and_the_middle():
    gaps = features_of(BOXES)[0][:, 2:].atanh()
    expected = torch.tensor([[0.0, 2.0], [0.1, 1.3], [1.5, 2.5], [0.0, 0.0], [0.0, 1.5]])
    torch.testing.assert_close(gaps, expected, atol=1e-3, rtol=0)


def test_sides_are_those_of_someone_who_faces_the_wall():
    ahead, rightward, _, seen_from_last = features_of(BOXES)[1].unbind(1)
    assert rightward[SOFA, LAMP] == pytest.approx(math.tanh(1.5), abs=0.01)
    assert rightward[LAMP, SOFA] == pytest.approx(-math.tanh(1.5), abs=0.01)
    assert ahead[SOFA, TABLE] == pytest.approx(-math.tanh(1.6), abs=0.01)
    assert rightward[DOOR, SOFA] < -0.9 and rightward[SHELF, SOFA] > 0.9
    assert seen_from_last[LAMP, SOFA] == rightward[SOFA, LAMP]


def test_a_turn_a_shift_and_padding_change_nothing():
    x, y, z, width, depth, height = BOXES.unbind(1)
    moved = torch.stack([10 - y, x + 10, z, depth, width, height], dim=1)
    padded = torch.cat([moved, torch.zeros(2, 6)])
    torch.testing.assert_close(features_of(padded), features_of(BOXES), atol=1e-4, rtol=0)
