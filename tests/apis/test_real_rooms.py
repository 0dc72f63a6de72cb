"""The shipped weights on a few real rooms, so that a collapse fails.

Each bar is a few points below what the weights score on these rooms.
"""

import pytest
import whole_rooms
from real_rooms import read_rooms

from mmlang3d.apis import GroundingInferencer

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def asked(real_data):
    rooms = [*read_rooms("rooms/tune", every=5), *read_rooms("instances/train", every=60)]
    return whole_rooms.ask(rooms, GroundingInferencer())


def below(figures, bars):
    print(figures)
    return {name: figures[name] for name, bar in bars.items() if not figures[name] >= bar}


def test_objects_are_found_named_and_outlined(asked):
    figures = whole_rooms.score_objects(asked) | whole_rooms.score_points(asked)
    bars = {
        "class-agnostic AP@0.25": 60,
        "class-agnostic AP@0.5": 31,
        "recall of the rest": 63,
        "label accuracy": 42,
    }
    assert not below(figures, bars | {"mean IoU of points": 61})


def test_captions_have_the_right_words_colours_and_neighbours(asked):
    bars = {"CIDEr@0.25": 42, "colour right": 52, "relation and anchor right": 58}
    assert not below(whole_rooms.score_captions(asked), bars)


def test_peoples_sentences_are_answered_and_absent_things_are_not(asked):
    figures = whole_rooms.score_sentences(asked, typed=False, per_room=60)
    assert not below(figures, {"Acc@0.25": 42})
    bars = {"no match by name": 70, "no match by sentence": 50}
    assert not below(whole_rooms.score_absent(asked), bars)
