"""Captions say what is true of boxes that a reader can picture."""

import numpy as np
import pytest

from mmlang3d.inventory.templates import Templates
from mmlang3d.language.colors import color_name, light_correction, measured_color
from mmlang3d.structures import Scan
from mmlang3d.structures.room import Instance

# A room of 6 by 6 m. All but the bin stand at its wall y = 6, where x grows to a viewer's right.
ROOM = {
    "desk": (3, 5.6, 0.375, 1.4, 0.8, 0.75),
    "monitor": (3, 5.8, 0.95, 0.5, 0.2, 0.4),
    "chair": (3, 4.95, 0.45, 0.5, 0.5, 0.9),
    "cabinet": (4.1, 5.7, 0.5, 0.6, 0.6, 1),
    "shoes": (2.6, 5.6, 0.05, 0.3, 0.3, 0.1),
    "trash can": (3, 3, 0.2, 0.3, 0.3, 0.4),
}


FLOOR = np.random.default_rng(0).uniform(0, (6, 6, 0), (20_000, 3))
WALLPAPER = np.random.default_rng(0).normal((176, 165, 145), 2, FLOOR.shape)


def scan_of(points, colors):
    points, owners = points.astype("f4"), np.full(len(points), -1, "i4")
    return Scan("room", points, colors.astype("u1"), 0 * points, owners, (), np.eye(4))


def captions(room=ROOM, mirrored=False, rgb=None, colors=WALLPAPER, **changes):
    items = []
    for label, box in room.items():
        box = np.array([6 - box[0] if mirrored else box[0], *box[1:]])
        items.append(Instance(box, label, label, **{"rgb": rgb, **changes.get(label, {})}))
    templates = Templates(items, scan_of(FLOOR, colors))
    return {label: templates.caption(row) for row, label in enumerate(room)}


def test_each_object_gets_its_label_colour_and_plainest_relation():
    said = captions(rgb=(225, 125, 45))
    assert said["monitor"].startswith("this is an orange monitor . it is on the desk .")
    assert said["chair"].startswith("this is an orange chair . it is at the desk .")
    assert said["shoes"].startswith("these are orange shoes . they are under the desk .")
    assert said["trash can"].endswith("it is in the middle of the room . it is on the floor .")


def test_left_and_right_are_those_of_someone_who_faces_the_wall():
    assert "to the right of the desk" in captions()["cabinet"]
    assert "to the left of the desk" in captions(mirrored=True)["cabinet"]


@pytest.mark.parametrize("desk", [{"score": 0.45}, {"label_probs": {"desk": 0.45, "bed": 0.3}}])
def test_a_low_confidence_object_is_no_anchor(desk):
    assert [label for label, text in captions(desk=desk).items() if "desk" in text] == ["desk"]


def test_nothing_is_on_two_things():
    room = {
        "bed": (1, 5, 0.4, 1.6, 2, 0.8),
        "sofa": (1.2, 5.5, 0.4, 1.2, 1, 0.8),
        "pillow": (1, 5.85, 0.7, 0.5, 0.25, 0.2),
    }
    assert (
        captions(room)["pillow"]
        == "this is a pillow . it is on the sofa . it is against the wall ."
    )


@pytest.mark.parametrize("noise", [0, 1.5])
def test_a_black_and_white_texture_gives_no_colour_words(noise):
    rng = np.random.default_rng(0)
    grays = rng.uniform(20, 235, (len(FLOOR), 1)) + rng.normal(0, noise, FLOOR.shape)
    assert captions(rgb=(30, 30, 30), colors=grays)["chair"].startswith("this is a chair .")


def test_a_crowded_floor_gets_the_relations_of_its_rooms():
    boxes = [np.add(box, [7 * n, 0, 0, 0, 0, 0]) for n in range(40) for box in ROOM.values()]
    items = [Instance(box, label, label) for box, label in zip(boxes, [*ROOM] * 40, strict=True)]
    points = np.concatenate([FLOOR[:5000] + np.array([7 * n, 0, 0]) for n in range(40)])
    templates = Templates(items, scan_of(points, np.zeros(points.shape)))
    alone = [text.split(" . ")[:2] for text in captions().values()][:5]
    assert [templates.caption(120 + row).split(" . ")[:2] for row in range(5)] == alone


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
