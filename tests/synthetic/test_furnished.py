import re

import numpy as np
import pytest

from mmlang3d.commands.cli import main
from mmlang3d.io import read_references
from mmlang3d.structures import CLASSES
from mmlang3d.synthetic.assets.catalog import LABELS
from mmlang3d.synthetic.export import generate_furnished_room
from mmlang3d.synthetic.sentences.facts import RoomFacts
from mmlang3d.synthetic.sentences.templates import TemplateGenerator
from mmlang3d.utils.files import DEBIAN_FURNITURE


@pytest.fixture(scope="module")
def furnished():
    return [generate_furnished_room(np.random.default_rng(seed)) for seed in range(5)]


def test_it_has_every_scanrefer_class():
    assert set(CLASSES) <= set(LABELS)


def test_a_seed_gives_one_room_whose_boxes_hold_their_points(furnished):
    room, again = furnished[0], generate_furnished_room(np.random.default_rng(0))
    assert np.array_equal(room.scan.points, again.scan.points)
    for item in room.objects:
        offsets = abs(room.scan.points[room.scan.object_ids == item.id] - item.box[:3])
        assert len(offsets) and (offsets <= item.box[3:] / 2 + 1e-5).all()


def test_facts_hold_for_the_boxes(furnished):
    checked = set()
    for room in furnished:
        boxes = np.array([item.box for item in room.objects])
        labels = np.array([item.label for item in room.objects])
        for index, facts in enumerate(RoomFacts(room).of_objects()):
            for fact in (fact for fact in facts if len(fact.anchors) == 1):
                own, anchor = boxes[index], boxes[fact.anchors[0]]
                gap = np.linalg.norm((abs(own - anchor)[:2] - (own + anchor)[3:5] / 2).clip(0))
                rivals = np.linalg.norm((boxes[labels == labels[index]] - anchor)[:, :2], axis=1)
                truths = {
                    "on": gap == 0 and own[2] - own[5] / 2 > anchor[2] - anchor[5] / 2,
                    "under": gap < 0.2 and own[2] + own[5] / 2 < anchor[2] + anchor[5] / 2,
                    "next": gap < 0.3,
                    "closest": np.linalg.norm((own - anchor)[:2]) <= rivals.min() + 1e-6,
                    "farthest": np.linalg.norm((own - anchor)[:2]) >= rivals.max() - 1e-6,
                }
                assert truths.get(fact.relation, True), fact
                checked.add(fact.relation)
    assert checked >= {"on", "under", "next", "closest", "farthest", "left", "right"}


def test_sentences_mean_none_one_or_several_of_one_class(furnished):
    counts = set()
    for room in furnished:
        for sentence in TemplateGenerator(room, np.random.default_rng(0)).sentences(100):
            counts.add(min(len(sentence.targets), 2))
            assert not re.search(r"[{}]|  ", sentence.text)
            if len(sentence.targets) == 1:
                assert room.objects[sentence.targets[0]].label == sentence.label
            if not sentence.targets:
                assert sentence.label not in {item.label for item in room.objects} - {"others"}
    assert counts == {0, 1, 2}


@pytest.mark.slow
@pytest.mark.skipif(not DEBIAN_FURNITURE.is_dir(), reason="needs sweethome3d-furniture")
def test_the_command_writes_a_data_root_from_real_furniture(tmp_path, capsys):
    words = ["create_data", "rooms", str(tmp_path / "data"), "--style", "furnished"]
    words += ["--train", "1", "--val", "1", "--workers", "1", "--furniture"]
    assert main([*words, str(tmp_path / "absent")]) == 1 and "absent" in capsys.readouterr().err
    assert main([*words, str(DEBIAN_FURNITURE)]) == 0
    for name in ("grounding/val.json", "scanrefer/ScanRefer_filtered_val.json"):
        (scan_id,) = {row.scan_id for row in read_references(tmp_path / "data" / name)}
        assert (tmp_path / f"data/scannet/store/{scan_id}.npz").exists()


def test_more_sentences_leave_the_room_and_its_first_sentences_as_they_were(tmp_path, capsys):
    def written(name, *flags):
        words = ["create_data", "rooms", str(tmp_path / name), "--style", "furnished"]
        assert main([*words, "--train", "1", "--val", "0", "--workers", "1", *flags]) == 0
        return [row.text for row in read_references(tmp_path / name / "grounding/train.json")]

    usual, many = written("usual"), written("many", "--sentences", "12")
    assert many[: len(usual)] == usual and len(many) > 3 * len(usual)
    with pytest.raises(SystemExit):
        main(["create_data", "rooms", str(tmp_path / "simple"), "--sentences", "12"])
    assert "takes no --sentences" in capsys.readouterr().err
