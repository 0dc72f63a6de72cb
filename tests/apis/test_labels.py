"""Objects that are alike vote on each other's labels."""

import numpy as np

from mmlang3d.apis.labels import with_votes_of_like_objects

CHAIR, ROTATED_CHAIR = [0, 0, 0.4, 0.4, 0.7, 0.8], [3, 1, 0.4, 0.7, 0.4, 0.8]
DOUBTFUL, CLEAR = [0.45, 0.55, 0], [0.95, 0.05, 0]


def voted(other_box, other_probs=CLEAR, score=1.0, weight=1.5):
    probs, boxes = np.array([DOUBTFUL, other_probs]), np.array([CHAIR, other_box])
    return with_votes_of_like_objects(probs, boxes, np.array([1, score]), weight)


def test_a_doubtful_object_takes_the_label_of_its_like_however_that_is_rotated():
    probs = voted(ROTATED_CHAIR)
    assert probs.argmax(1).tolist() == [0, 0]
    np.testing.assert_allclose(probs.sum(1), 1)


def test_what_is_unlike_it_or_hardly_an_object_has_no_vote():
    larger, higher = [3, 1, 0.4, 2, 0.9, 0.8], [3, 1, 1.4, 0.4, 0.7, 0.8]
    for probs in (
        voted(larger),
        voted(higher),
        voted(CHAIR, other_probs=[0, 0, 1]),
        voted(CHAIR, score=0.001),
        voted(CHAIR, weight=0),
    ):
        np.testing.assert_allclose(probs[0], DOUBTFUL, atol=1e-3)


def test_a_room_may_have_no_objects():
    none = with_votes_of_like_objects(np.zeros((0, 3)), np.zeros((0, 6)), np.zeros(0), 1.5)
    assert none.shape == (0, 3)
