"""What the captions of a room become when it is corrected."""

from dataclasses import replace

import numpy as np
from small_room import small_room

from mmlang3d.inventory.captions import after_deleting, after_renaming, completed
from mmlang3d.structures.room import Instance


def captions(items, room):
    return {item.id: item.caption for item in completed(items, room)}


def test_a_caption_that_loses_its_place_gets_another():
    room = small_room()
    cabinet = replace(room.instance(5), caption="this is a cabinet . it is near a table .")
    room.instances = (*room.instances[:3], cabinet)
    said = captions(after_deleting(room.instances, room.instance(7)), room)
    assert said[5].startswith("this is a cabinet . it is against the wall .")
    assert said[12] == room.instance(12).caption


def test_an_added_object_is_described():
    room = small_room()
    box = np.array([*room.instance(7).box[:2], room.instance(7).box[2] + 0.45, 0.2, 0.2, 0.2])
    said = captions([*room.instances, Instance(box, "keys", "keys", id=20)], room)
    assert said[20].startswith("these are keys . they are on the table .")


def test_a_caption_that_never_had_its_label_keeps_its_place_when_renamed():
    room = small_room()
    room.instances = (replace(room.instance(5), caption="a wooden cupboard . it is by the wall ."),)
    said = captions(after_renaming(room.instances, room.instance(5), "urn"), room)
    assert said == {5: "this is an urn . it is by the wall ."}


def test_a_room_of_bare_labels_stays_so():
    room = small_room()
    room.instances = tuple(replace(item, caption=item.label) for item in room.instances)
    renamed = after_renaming(room.instances, room.instance(5), "urn")
    assert captions([replace(renamed[-1], label="urn")], room) == {5: "urn"}


def test_deleting_a_low_confidence_duplicate_changes_no_caption():
    room = small_room()
    chair = room.instance(3)
    duplicate = replace(chair, id=20, score=0.3, box=chair.box - np.array([0.2, 0, 0, 0, 0, 0]))
    assert after_deleting([*room.instances, duplicate], duplicate) == list(room.instances)
