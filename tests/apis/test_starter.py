"""The shipped weights, on generated rooms that they have not seen."""

import json
import re

import numpy as np
import pytest
import torch

from mmlang3d.apis import CaptionInferencer, GroundingInferencer
from mmlang3d.geometry.boxes import box_of_points, iou_matrix
from mmlang3d.io.formats.ply import write_ply
from mmlang3d.synthetic.export import generate_furnished_room
from mmlang3d.synthetic.sentences.templates import TemplateGenerator
from mmlang3d.utils.errors import DataError, UserError

pytestmark = pytest.mark.slow
FURNITURE = ("bed", "chair", "sofa", "table", "desk", "toilet")


@pytest.fixture(scope="module")
def gt_rooms():
    return [generate_furnished_room(np.random.default_rng([77, number])) for number in range(6)]


@pytest.fixture(scope="module")
def ground():
    return GroundingInferencer()


@pytest.fixture(scope="module")
def asked_rooms(ground, gt_rooms):
    return [ground.room(bare(gt)) for gt in gt_rooms]


def bare(gt):
    return np.hstack([gt.scan.points, gt.scan.colors])


def boxes_of(objects):
    return box_of_points(np.reshape([item["corners"] for item in objects], (-1, 8, 3)))


def share_found(gt_boxes, labels, objects):
    overlaps = iou_matrix(gt_boxes, boxes_of(objects)) >= 0.25
    is_alike = np.array(labels)[:, None] == np.array([item["label"] for item in objects])
    return (overlaps & is_alike).any(1).tolist()


def test_the_detector_finds_and_names_the_furniture(gt_rooms, asked_rooms):
    found = []
    for gt, room in zip(gt_rooms, asked_rooms, strict=True):
        wanted = [item for item in gt.objects if item.label in FURNITURE]
        found += share_found([i.box for i in wanted], [i.label for i in wanted], room.objects)
        assert all(f" {item['label']} ." in item["caption"] for item in room.objects)
        assert sum(item["score"] > 0.5 for item in room.objects) < 1.5 * len(gt.objects)
    assert len(found) > 10 and np.mean(found) > 0.7


def test_what_has_a_heading_gets_it(gt_rooms, asked_rooms):
    errors = []
    for gt, room in zip(gt_rooms, asked_rooms, strict=True):
        for item in (item for item in room.instances[:15] if item.heading is not None):
            owners = gt.scan.object_ids[room.points_of(item.id)]
            true = gt.scan.objects[np.bincount(owners[owners >= 0]).argmax()]
            errors.append(np.nan if true.heading is None else np.cos(item.heading - true.heading))
    assert len(errors) > 15 and np.mean(np.array(errors) > np.cos(np.pi / 6)) > 0.75


def test_colours_come_from_the_points_and_a_grey_scan_has_none(gt_rooms):
    caption, points, scan = CaptionInferencer(), bare(gt_rooms[0]), gt_rooms[0].scan
    best = caption.room(points).instances[0]
    owners = scan.object_ids[best.own_points]
    points[scan.object_ids == np.bincount(owners[owners >= 0]).argmax(), 3:] = (40, 60, 160)
    repainted = caption.room(points).instances
    same = repainted[iou_matrix(best.box, [item.box for item in repainted]).argmax()]
    assert f"blue {same.label} ." in same.caption
    points[(points[:, 3:] == (40, 60, 160)).all(1), 3:] = 128  # as where one texture is missing
    repainted = caption.room(points).instances
    same = repainted[iou_matrix(best.box, [item.box for item in repainted]).argmax()]
    assert re.match(rf"this is an? {same.label} \.", same.caption)
    points[:, 3:] = 128
    for item in [*caption.room(points).objects, *caption.room(points[:, :3]).objects]:
        assert re.match(rf"(this is an?|these are) {item['label']} \.", item["caption"])


def test_points_are_the_users_own_when_the_scan_is_read_in_parts(gt_rooms):
    points = bare(gt_rooms[1])
    shifts = np.outer(range(2), [11, 0, 0, 0, 0, 0])
    given = np.vstack([np.full((5, 6), np.nan), *(points + shifts[:, None])])
    room = CaptionInferencer().room(given)
    assert {item["center"][0] > 5.5 for item in room.objects[:20]} == {True, False}
    for item in room.objects[:20]:
        own = given[room.points_of(item["id"]), :3]
        assert len(own) and (abs(own - item["center"]) < np.add(item["size"], 0.2) / 2).all()


def test_the_grounder_finds_what_is_meant(gt_rooms, asked_rooms):
    hits = []
    for gt, room in zip(gt_rooms, asked_rooms, strict=True):
        for sentence in TemplateGenerator(gt, np.random.default_rng(0)).sentences(60):
            if len(sentence.targets) == 1 and sentence.label in FURNITURE:
                best = boxes_of(room.ask(sentence.text)["objects"][:1])
                hits.append(iou_matrix(best, gt.objects[sentence.targets[0]].box)[0, 0] >= 0.25)
    assert len(hits) > 20 and np.mean(hits) > 0.7


def test_an_answer_may_be_none_or_several_and_has_its_points(gt_rooms, asked_rooms):
    def chairs(room):
        return {item["id"] for item in room.objects if item["label"].endswith("chair")}

    gt, room = max(zip(gt_rooms, asked_rooms, strict=True), key=lambda pair: len(chairs(pair[1])))
    assert room.ask("the bathtub next to the toilet")["matches"] == []
    answer = room.ask("all the chairs")
    assert len(answer["matches"]) > 1 and set(answer["matches"]) <= chairs(room)
    owners = gt.scan.object_ids[np.concatenate(list(answer["points"].values()))]
    assert np.isin(owners, [i.id for i in gt.objects if i.label.endswith("chair")]).mean() > 0.6


def test_an_array_a_tensor_and_a_file_give_the_same(gt_rooms, tmp_path):
    write_ply(tmp_path / "room.ply", gt_rooms[0].scan.points, gt_rooms[0].scan.colors)
    caption, points = CaptionInferencer(), bare(gt_rooms[0])
    forms = [tmp_path / "room.ply", {"points": points}, torch.from_numpy(points)]
    first, *others = (result["objects"] for result in caption(forms)["predictions"])
    assert first and others == [first, first]
    (sample,) = caption(points, return_datasamples=True, batch_size=4)["predictions"]
    assert sample.pred_instances_3d.captions == [item["caption"] for item in first]
    centers = sample.pred_instances_3d.bboxes_3d.gravity_center
    np.testing.assert_allclose(centers, [item["center"] for item in first], atol=1e-3)


def test_a_floor_of_rooms_is_read_in_parts(gt_rooms):
    wanted = [item for item in gt_rooms[1].objects if item.label in FURNITURE]
    shifts = np.outer(range(3), [9, 0, 0, 0, 0, 0])
    points, labels = bare(gt_rooms[1]), [item.label for item in wanted]
    one, three = CaptionInferencer()([points, np.vstack(points + shifts[:, None])])["predictions"]
    alone = np.mean(share_found([item.box for item in wanted], labels, one["objects"]))
    boxes = [item.box + shift for shift in shifts for item in wanted]
    assert np.mean(share_found(boxes, labels * 3, three["objects"])) >= 0.8 * alone > 0
    assert len(three["objects"]) < 4 * len(one["objects"])


def test_given_boxes_keep_their_yaw_and_must_hold_points(ground, gt_rooms, tmp_path):
    points = bare(gt_rooms[0])
    center = gt_rooms[0].objects[0].box[:3].tolist()
    couch = {"center": center, "size": [2, 0.5, 1], "yaw": np.pi / 2, "label": "couch"}
    (turned,) = ground.room(points, [couch]).objects
    np.testing.assert_allclose(turned["size"], [2, 0.5, 1], atol=1e-4)
    with pytest.raises(DataError, match="own frame and unit"):
        ground.room(points, [couch | {"center": [2000, 1500, 400]}])
    with pytest.raises(DataError, match="too large"):
        ground.room(points, [couch | {"size": [1e15] * 3}])
    with pytest.raises(UserError, match="one scan"):
        ground.room([points, points])
    ground(points, "the couch", tmp_path, [couch])
    assert json.loads((tmp_path / "result.json").read_text())["objects"][0]["label"] == "couch"
    assert (tmp_path / "scene.png").exists()
