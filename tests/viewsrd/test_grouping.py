"""Batches grouped by room."""

import numpy as np
import pytest
import torch
from mmdet3d.registry import DATASETS
from mmengine.dataset import Compose, pseudo_collate
from support import build, load_config, losses_and_gradients

from mmlang3d.datasets.candidates import Candidates
from mmlang3d.datasets.transforms import SampleObjectPoints

DATA = "train_dataloader.dataset"
# Nothing is left to chance, so that both kinds of batch see the same.
PLAIN = {f"{DATA}.sentence_cache": None, "model.text_encoder.num_layers": 1}
LOAD, PACK = {"type": "LoadCandidates"}, {"type": "PackGroundingInputs"}
POINTS = {"type": "SampleObjectPoints", "num_points": 32}


def dataset_of(rooms, **changes):
    config = load_config("viewsrd-small_rooms", rooms, **PLAIN)
    return DATASETS.build({**config.train_dataloader.dataset, **changes})


def infos(dataset):
    return [dataset.get_data_info(index) for index in range(len(dataset))]


def in_float64(items):
    """In float32, rounding now and then moves a gradient to another side of a ReLU or a maximum."""
    batch = pseudo_collate(items)
    for room in batch["data_samples"]:
        for sample in (room, *room.get("queries", ())):
            sample.candidates.boxes = sample.candidates.boxes.double()
    batch["inputs"] = {key: [x.double() for x in own] for key, own in batch["inputs"].items()}
    return batch


def test_an_epoch_has_each_sentence_once_and_a_group_has_one_room(rooms):
    single, groups = infos(dataset_of(rooms)), infos(dataset_of(rooms, sentences_per_room=5))
    found = [(g["scan_id"], q["ann_id"], q["sentences"]) for g in groups for q in g["queries"]]
    assert sorted(found) == sorted((s["scan_id"], s["ann_id"], s["sentences"]) for s in single)
    assert max(len(group["queries"]) for group in groups) == 5
    tested = [dataset_of(rooms, test_mode=True, sentences_per_room=count) for count in (5, None)]
    assert infos(tested[0]) == infos(tested[1])
    with pytest.raises(ValueError, match="sentences_per_room must be positive"):
        dataset_of(rooms, sentences_per_room=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "steps", "counts"),
    [
        ("viewsrd-small_rooms", [POINTS], (3, 3)),
        ("viewsrd-small_rooms", [{"type": "SelectContext", "max_objects": 5}, POINTS], (4, 2)),
        ("viewsrd-small_layouts", [{"type": "SelectContext", "max_objects": 5}], (4, 1)),
    ],
    ids=["whole rooms", "own contexts", "labels"],
)
def test_a_grouped_batch_has_the_loss_and_gradients_of_its_sentences(rooms, name, steps, counts):
    changes = PLAIN | {f"{DATA}.sentences_per_room": 8, "model.match_head.type": "MatchHead"}
    model, dataset = build(load_config(name, rooms, **changes))
    if counts[0] != counts[1]:  # BatchNorm weighs an object once, however many sentences see it
        model.object_encoder.eval()
    prepare, pack = Compose([LOAD, *steps]), Compose([PACK])
    grouped, singles = [], []
    for index, count in zip((0, -1), counts, strict=True):
        info = dataset.get_data_info(index)
        room = prepare(info | {"queries": info["queries"][:count]})
        grouped.append(pack(room))
        for query in room.pop("queries"):
            rows = np.flatnonzero(~np.isin(room["candidates"].ids, query.get("left_out", ())))
            own = room | query | {"candidates": room["candidates"].take(rows)}
            if "object_points" in room:
                own["object_points"] = room["object_points"][rows]
            singles.append(pack(own))
    encoded = []
    model.object_encoder.register_forward_hook(lambda *call: encoded.append(len(call[-1])))
    model.double()
    expected, actual = (losses_and_gradients(model, in_float64(b)) for b in (singles, grouped))
    torch.testing.assert_close(actual, expected)
    assert encoded[1] == sum(len(room["data_samples"].candidates) for room in grouped) < encoded[0]


def test_each_sentence_of_a_group_keeps_its_own_context_and_mirrors_with_the_room(rooms):
    steps = [LOAD, {"type": "ImitateDetector"}, {"type": "SelectContext", "max_objects": 4}]
    steps += [{"type": name} for name in ("DisturbCandidates", "RandomMirror", "RandomQuarterTurn")]
    dataset, seen = dataset_of(rooms, sentences_per_room=6, pipeline=[*steps, PACK]), set()
    np.random.seed(0)
    for _ in range(8):
        info = dataset.get_data_info(0)
        for query in info["queries"]:
            query["sentences"] = ["the left one"]
        room = dataset.pipeline(info)["data_samples"]
        seen.add(frozenset(query.sentences[0] for query in room.queries))
        for query in room.queries:
            assert len(query.candidates) == 4
            assert query.candidates.object_ids[query.answer_rows[-1]] == query.target_id
            assert torch.equal(query.candidates.boxes, room.candidates.boxes[query.room_rows])
    assert seen == {frozenset(["the left one"]), frozenset(["the right one"])}


def test_metric_features_keep_the_height_and_size_that_the_unit_ball_hides():
    cloud = np.array([[4, 5, 1, 9, 9, 9], [10, 5, 9, 9, 9, 9]], np.float32)
    lone = Candidates(np.zeros(1), np.zeros((1, 6)), np.array([""]), np.zeros((1, 3)), [cloud])
    points = SampleObjectPoints(2, features="metric")({"candidates": lone})["object_points"][0]
    sizes = np.log([5, 1e-5**0.5, 3, 4])  # the radius, width, length and height
    expected = [[-0.6, 0, -0.8, 1, 3, *sizes], [0.6, 0, 0.8, 9, 3, *sizes]]
    np.testing.assert_allclose(points[points[:, 0].argsort()], expected, atol=1e-6)


@pytest.mark.parametrize(("seed", "is_stretched"), [(None, True), (1, False)])
def test_objects_are_stretched_in_training_alone(seed, is_stretched):
    cloud = np.array([[4, 5, 1, 9, 9, 9], [10, 5, 9, 9, 9, 9]], np.float32)
    lone = Candidates(np.zeros(1, int), np.zeros((1, 6)), np.array([""]), np.zeros((1, 3)), [cloud])
    given = {"candidates": lone, "scan_id": "room", "sampling_seed": seed}
    points = SampleObjectPoints(2, features="metric", stretch=0.2)(given)["object_points"]
    assert (abs(points[0, 0, 5] - np.log(5)) > 1e-6) == is_stretched
    assert cloud[1, 0] == 10
