from dataclasses import replace

import numpy as np
import pytest
from small_room import small_room

from mmlang3d.apis.room import with_missing_labels
from mmlang3d.geometry.oriented_boxes import OrientedBox, box_with_corners, level_axes
from mmlang3d.structures.room import Instance
from mmlang3d.utils.errors import UserError

IN_A_CORNER = "it is in the corner of the room . it is against the wall ."


def captions(room):
    return {item.id: item.caption for item in room.instances}


def test_a_rename_mends_the_captions_that_mean_that_object():
    room = small_room()
    room.rename(3, "Old St. Anne's organ")
    assert captions(room) == {
        7: "this is a brown table . it is next to an Old St. Anne's organ .",
        3: "this is a red Old St. Anne's organ . it is next to a table .",
        12: "this is a chair . it is near an Old St. Anne's organ .",
        5: "this is a cabinet . it is by the wall .",
    }
    item = room.instance(3)
    assert (item.score, item.label_probs) == (1, None) and item.own_points is not None
    room.rename(3, "stool")
    assert captions(room)[3] == "this is a red stool . it is next to a table ."
    assert captions(room)[7] == "this is a brown table . it is next to a stool ."


def test_a_label_has_its_probability_and_next_guesses_until_it_is_corrected():
    room = small_room(spacing=0.3)
    probs = {"bin": 0.005, "stool": 0.1, "table": 0.6, "desk": 0.25}
    room.instances = (replace(room.instance(7), label_probs=probs),)
    guesses = [{"label": "desk", "score": 0.25}, {"label": "stool", "score": 0.1}]
    room.resize(7, size=[1, 1, 1])  # which says nothing of the label
    assert (room.objects[0]["label_score"], room.objects[0]["next_labels"]) == (0.6, guesses)
    room.rename(7, "table")
    assert (room.objects[0]["label_score"], room.objects[0]["next_labels"]) == (1, [])


def test_a_box_without_a_label_takes_a_detections_label_with_its_probability():
    room = small_room(spacing=0.3)
    bare = replace(room, instances=(Instance(room.instance(3).box, "", ""),))
    (item,) = with_missing_labels(bare, room.instances).objects
    assert (item["label"], item["score"], item["label_score"]) == ("chair", 1, 0.8)


def test_a_box_leaves_its_points_to_a_much_smaller_one_in_it():
    room = small_room()
    large = room.add("desk", [10, 20, 1.4], [1.3, 0.9, 0.8])
    room.delete(7)
    before = set(room.points_of(large))
    small = room.add("drawer", [10.7, 20, 1.4], [0.4, 0.4, 0.4])  # its centre lies outside
    taken = before & set(room.points_of(small))
    assert taken and set(room.points_of(large)) == before - taken


def test_a_caption_that_means_a_nearer_object_stays():
    room = small_room()
    room.rename(12, "armchair")
    assert captions(room)[7] == "this is a brown table . it is next to a chair ."
    assert captions(room)[12] == f"this is an armchair . {IN_A_CORNER}"


def test_a_plural_caption_follows_its_new_label():
    room = small_room()
    books = replace(
        room.instance(5), label="books", caption="these are books . they are on a bed ."
    )
    room.instances = (books,)
    room.rename(5, "urn")
    assert captions(room) == {5: "this is an urn . it is on a bed ."}


def test_a_longer_label_is_not_taken_for_its_last_word():
    room = small_room()
    room.rename(3, "coffee table")
    room.rename(7, "desk")
    assert captions(room)[7] == "this is a brown desk . it is next to a coffee table ."
    assert captions(room)[3] == "this is a red coffee table . it is next to a desk ."


def test_a_deleted_object_leaves_the_captions_and_its_id_is_not_used_again():
    room = small_room()
    room.delete(7, 12)
    assert captions(room)[3] == "this is a red chair ."
    assert room.add("lamp", [10, 20, 2], [0.2, 0.2, 0.4]) == 13
    assert [item["id"] for item in room.objects] == [3, 5, 13]


@pytest.mark.parametrize(("up", "units"), [("z", "m"), ("y", "mm"), ("-x", "m")])
def test_boxes_are_set_in_the_scans_own_frame(up, units):
    room = small_room(up, units)
    table = room.objects[0]
    size = np.array([0.3, 0.5, 0.7]) / room.frame.metres
    room.resize(7, size, yaw=0.4)
    room.add("crate", table["center"], size, 0.4)
    for item in (room.objects[0], room.objects[-1]):
        np.testing.assert_allclose(item["center"], table["center"])
        np.testing.assert_allclose([*item["size"], item["yaw"]], [*size, 0.4])
    assert room.instance(7).own_points is None and room.instance(7).rgb is None


def test_a_turned_box_holds_only_its_own_points():
    room = small_room()
    number = room.add("beam", [10, 20, 3.5], [2.0, 0.3, 0.2], np.pi / 4)
    x, y, _ = (room.source.points[room.points_of(number)] - [10, 20, 0]).T
    assert len(x) > 50 and np.abs(x - y).max() < 0.22 and np.ptp(x) > 1.2


def test_an_object_that_moves_far_is_no_longer_said_to_be_there():
    room = small_room()
    room.resize(7, size=[1.3, 0.8, 0.7])
    assert "table" in captions(room)[3]
    room.resize(7, center=[9, 21, 1.4])
    assert (captions(room)[7], captions(room)[3]) == (
        f"this is a brown table . {IN_A_CORNER}",
        "this is a red chair .",
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda room: room.rename(4, "desk"), "no object 4"),
        (lambda room: room.rename(7, " "), "some text"),
        (lambda room: room.rename(7, "a" * 6000), "limit"),
        (lambda room: room.delete(7, 4), "no object 4"),
        (lambda room: room.resize(7, [1, 0, 1]), "positive"),
        (lambda room: room.resize(7, center=[1, np.nan, 1]), "finite"),
        (lambda room: room.resize(7, yaw=90), "radians"),
        (lambda room: room.add("desk", [10, 20, 1], [1200, 800, 700]), "own frame and unit"),
        (lambda room: room.add("desk", [0, 0, 1], [1, 1, 1]), "outside the room"),
    ],
)
def test_a_bad_correction_changes_nothing(change, message):
    room = small_room()
    before = room.objects
    with pytest.raises(UserError, match=message):
        change(room)
    assert room.objects == before and not room.is_corrected


def test_other_points_go_to_the_object_of_the_nearest_given_one():
    room = small_room()
    table = room.instance(7)
    half = table.own_points[room.given_points[table.own_points, 0] > table.box[0]]
    room.instances = (replace(table, own_points=half),)
    assert np.array_equal(np.flatnonzero(room.object_ids(room.given_points + 1e-4) == 7), half)


@pytest.mark.parametrize("size", [(2.0, 0.5, 1), (4.4, 0.016, 2.3), (1, 1, 0.002), (1, 1, 1)])
def test_a_box_is_read_from_corners_in_any_order(size):
    box = OrientedBox(np.array([1.0, 2, 3]), np.array(size), level_axes(0.3))
    for seed in range(20):
        corners = np.random.default_rng(seed).permutation(box.corners.round(4))
        found = box_with_corners(corners, np.eye(3)[0])
        np.testing.assert_allclose(found.corners, box.corners, atol=2e-3)
    assert box_with_corners(np.random.default_rng(0).normal(size=(8, 3)), np.eye(3)[0]) is None
