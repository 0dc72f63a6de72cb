"""Captions say what is true of boxes that a reader can picture."""

import numpy as np
import pytest

from mmlang3d.geometry.placement import Placement
from mmlang3d.inventory.templates import describe_objects
from mmlang3d.language.colors import color_name, light_correction, measured_color

# A room of 6 by 6 m. All but the bin stand at its wall y = 6, where x grows to a viewer's right.
ROOM = {
    "desk": (3, 5.6, 0.375, 1.4, 0.8, 0.75),
    "monitor": (3, 5.8, 0.95, 0.5, 0.2, 0.4),
    "chair": (3, 4.95, 0.45, 0.5, 0.5, 0.9),
    "cabinet": (4.1, 5.7, 0.5, 0.6, 0.6, 1),
    "shoes": (2.6, 5.6, 0.05, 0.3, 0.3, 0.1),
    "trash can": (3, 3, 0.2, 0.3, 0.3, 0.4),
}


def captions(mirrored=False, color="", doubtful=None):
    boxes, labels = np.array(list(ROOM.values())), list(ROOM)
    boxes[:, 0] = 6 - boxes[:, 0] if mirrored else boxes[:, 0]
    floor = np.random.default_rng(0).uniform(0, (6, 6, 0), (20_000, 3))
    sureness = np.array([0.1 if label == doubtful else 0.9 for label in labels])
    said = describe_objects(Placement(boxes, None, floor), labels, [color] * len(labels), sureness)
    return dict(zip(labels, said, strict=True))


def test_each_object_gets_its_label_colour_and_plainest_relation():
    said = captions(color="orange")
    assert said["monitor"].startswith("this is an orange monitor . it is on the desk .")
    assert said["chair"].startswith("this is an orange chair . it is at the desk .")
    assert said["shoes"].startswith("these are orange shoes . they are under the desk .")
    assert said["trash can"].endswith("it is in the middle of the room . it is on the floor .")


def test_left_and_right_are_those_of_someone_who_faces_the_wall():
    assert "to the right of the desk" in captions()["cabinet"]
    assert "to the left of the desk" in captions(mirrored=True)["cabinet"]


def test_a_doubtful_object_is_no_anchor():
    assert [label for label, text in captions(doubtful="desk").items() if "desk" in text] == [
        "desk"
    ]


@pytest.mark.parametrize(
    ("name", "rgb"),
    [
        *[("black", (30, 29, 27)), ("gray", (96, 95, 93)), ("white", (190, 180, 160))],
        *[("brown", (108, 70, 42)), ("beige", (215, 170, 120)), ("red", (150, 42, 40))],
        *[("orange", (225, 125, 45)), ("yellow", (205, 180, 70)), ("green", (68, 112, 66))],
        *[("blue", (52, 76, 135)), ("purple", (100, 62, 115)), ("pink", (230, 140, 160))],
    ],
)
def test_plain_colours_have_their_names(name, rgb):
    assert color_name(np.array(rgb)) == name


def test_a_stripe_and_a_shadow_do_not_change_a_colour():
    points = np.repeat([(50, 70, 140), (250, 250, 250), (5, 5, 10)], (60, 20, 20), axis=0)
    assert measured_color(points.astype(np.uint8)).tolist() == [50, 70, 140]


def test_a_dim_room_is_brightened():
    wall = np.array([95, 90, 80])
    assert color_name(wall) == "gray"
    assert color_name(wall * light_correction(np.tile(wall, (100, 1)))) == "white"
