"""Saved and corrected rooms, and given boxes, through the starter weights."""

import io
import json
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from small_room import small_room

from mmlang3d.apis import CaptionInferencer, GroundingInferencer
from mmlang3d.apis.detector import Detector
from mmlang3d.commands.cli import main
from mmlang3d.inventory import open_room
from mmlang3d.structures.frame import UPRIGHT
from mmlang3d.structures.scan import ScanObject
from mmlang3d.utils.errors import UserError

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def ground():
    return GroundingInferencer()


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setattr(Detector, "find", lambda *_: pytest.fail("it was detected again"))
    small_room("y", "mm").save(tmp_path / "study.room")
    return tmp_path / "study.room"


@pytest.mark.parametrize(
    "label",
    [
        *("piano", "fire extinguisher", "Grandma's harp", "XJ-900 pump", "asset 1042", "B"),
        *("\u6905\u5b50", "K\u00fchlschrank", "left speaker", "chair by the door", "table saw"),
        *("red box", "=1+1"),
    ],
)
def test_later_questions_use_a_new_label(ground, saved, label):
    room = ground.room(saved)
    assert room.ask("the table")["matches"] == [7]
    room.rename(12, label)
    answer = room.ask(f"the {label}")
    assert answer["matches"] == [12] and answer["objects"][0]["label"] == label
    room.save(saved)
    assert ground.room(saved).ask(f"the {label}") == answer


def test_a_new_label_serves_as_an_anchor_and_among_its_like(ground, saved):
    room = ground.room(saved)
    room.rename(3, "pump 1")
    room.rename(12, "pump 2")
    assert [room.ask(f"where is pump {n}?")["matches"] for n in (1, 2)] == [[3], [12]]
    room.rename(3, "chair")
    room.rename(12, "chair")
    room.rename(7, "Grandma's harp")
    assert room.ask("the chair closest to Grandma's harp")["matches"] == [3]


def test_later_questions_use_added_and_deleted_objects(ground, saved):
    room = ground.room(saved)
    room.delete(7)
    assert 7 not in [item["id"] for item in room.ask("the table")["objects"]]
    number = room.add("bed", [9000, 1300, -19_500], [2000, 600, 1000])
    assert room.ask("the bed")["matches"] == [number]
    room.delete(*(item.id for item in room.instances))
    with pytest.raises(UserError, match="no object to choose from"):
        room.ask("the bed")


def test_a_labelled_scan_can_be_corrected(ground):
    room = small_room()
    scan = room.scan
    objects = [ScanObject(i.id, i.label, 40, i.box[:3], i.box[3:]) for i in room.instances]
    vars(scan).update(objects=tuple(objects), object_ids=room.object_ids(scan.points))
    room = ground.room(scan)
    room.rename(5, "piano")
    answer = room.ask("the piano")
    assert answer["points"] == {5: np.flatnonzero(scan.object_ids == 5).tolist()}


def test_an_answer_is_plain_data_of_its_own(ground, saved):
    room, sentence = ground.room(saved), "the chair next to the table"
    answer = room.ask(sentence)
    text = json.dumps(answer)
    assert answer["anchors"] and answer["objects"][0]["detection_score"] == pytest.approx(0.8)
    for item in answer["anchors"]:
        item["corners"][0].clear()
    assert answer["objects"] == json.loads(text)["objects"]
    for part in (answer["objects"][0]["center"], answer["points"][3], room.objects[0]["size"]):
        part.clear()
    assert json.dumps(room.ask(sentence)) == text


@pytest.mark.parametrize("up", ["z", "y"])
@pytest.mark.parametrize("yaw", [0, 0.7, np.pi / 2])
def test_a_given_box_comes_back_as_it_was_given(ground, up, yaw):
    rotation = Rotation.from_euler("z", 0.4).as_matrix() @ UPRIGHT[up]
    points, size = small_room().scan.points @ rotation, [1.2, 0.7, 0.4]
    given = {"center": (np.array([0, 0, 0.4]) @ rotation).tolist(), "size": size, "yaw": yaw}
    reading = {"up": up, "units": "m", "align": True}
    (first,) = ground.room(points, [given | {"label": "table"}], **reading).objects
    (again,) = ground.room(points, [first], **reading).objects
    for key, value in given.items():
        np.testing.assert_allclose([first[key], again[key]], [value, value], atol=1e-5)


def test_captioning_gives_a_saved_rooms_own_objects_and_ids(saved, tmp_path):
    (result,) = CaptionInferencer()(saved, tmp_path / "out")["predictions"]
    assert result["objects"] == open_room(saved).objects
    assert [item["id"] for item in result["objects"]] == [7, 3, 12, 5]
    assert result["objects"][0]["heading"] == pytest.approx(np.pi / 2)


def test_a_run_overwrites_neither_its_input_nor_corrections(ground, saved, tmp_path):
    copy, out = tmp_path / "copy.room", tmp_path / "out"
    ground(saved, "the table", out, pictures=False, save=copy)
    with pytest.raises(UserError, match="is an input"):
        ground(saved, "the chair", out, out / "result.json", pictures=False)
    with pytest.raises(UserError, match="is the input"):
        ground(saved, "the table", save=saved)
    assert main(["room", "rename", str(copy), "7", "desk"]) == 0
    with pytest.raises(UserError, match="holds corrections"):
        ground(saved, "the table", save=copy)
    assert open_room(copy).instance(7).label == "desk"


def test_each_line_of_standard_input_gets_a_line_of_json(saved, monkeypatch, capsys):
    lines = b"\xef\xbb\xbfthe table\r\n\nthe \xff\nthe cabinet"
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=io.BytesIO(lines)))
    assert main(["infer", "ground", str(saved), "--sentences", "-"]) == 0
    table, blank, garbled, cabinet = map(json.loads, capsys.readouterr().out.splitlines())
    assert (table["sentence"], table["matches"], cabinet["matches"]) == ("the table", [7], [5])
    assert table["room_objects"] == open_room(saved).objects and "room_objects" not in cabinet
    assert cabinet["objects"][0].keys() == {"id", "label", "score"}
    assert "no words" in blank["error"] and "Unicode" in garbled["error"]
