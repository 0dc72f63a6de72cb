"""ViewSRD-SP: what its object encoder may and may not read."""

import copy

import numpy as np
import pytest
import torch
from mmdet3d.registry import DATASETS
from support import batch_of, build, load_config, losses_and_gradients
from torch.testing import assert_close

from mmlang3d.apis import GroundingInferencer
from mmlang3d.geometry.boxes import pair_iou
from mmlang3d.synthetic.export import generate_furnished_room

pytestmark = pytest.mark.slow


def trained_parts(name, rooms):
    config = load_config(name, rooms, **{"train_dataloader.dataset.sentences_per_room": 4})
    model, dataset = build(config)
    model.init_weights()
    return model, dataset, DATASETS.build(config.test_dataloader.dataset)


@pytest.fixture(scope="module")
def among_objects(rooms):
    return trained_parts("viewsrd-sp_sr3d", rooms)


@pytest.fixture(scope="module")
def among_detections(rooms):
    return trained_parts("viewsrd-sp_scanrefer", rooms)


@torch.no_grad()
def prediction(model, batch):
    return model.eval().test_step(copy.deepcopy(batch))[0].pred_instances_3d


def test_a_scan_is_classified_by_the_one_classifier_that_it_does_not_teach(among_objects):
    model, dataset, _ = among_objects
    encoder, batch = model.train().object_encoder, batch_of(dataset, 0)
    encoder.train_label_rate = 0.0
    _, gradients = losses_and_gradients(model, batch)
    assert all(value is not None for value in gradients.values())
    assert not any(".frozen." in name for name in gradients)
    is_taught = gradients["object_encoder.classify.bias"].view(encoder.folds, -1).any(1)
    assert is_taught.sum() == encoder.folds - 1

    @torch.no_grad()
    def features(changed):
        changed_model = copy.deepcopy(model)
        changed_model.object_encoder.classify.bias.view(encoder.folds, -1)[changed, 0] += 5
        torch.manual_seed(0)
        return changed_model.object_features(batch["inputs"], batch["data_samples"])

    plain = features(torch.zeros_like(is_taught))
    assert_close(features(is_taught), plain)
    assert not torch.allclose(features(~is_taught), plain, atol=1e-2)


def test_a_training_step_reads_one_random_view_and_a_test_all_four(among_objects):
    model, dataset, _ = among_objects
    rooms = batch_of(dataset, 0)["data_samples"]
    features = torch.zeros(len(rooms[0].candidates), model.object_encoder.out_channels)
    every_view = model.eval().encode_scenes(features, rooms).centers[0]
    drawn = torch.cat([model.train().encode_scenes(features, rooms).centers[0] for _ in range(30)])
    assert len(every_view) == 4 and len(drawn) == 30
    assert_close(drawn.unique(dim=0), every_view.unique(dim=0))


def test_a_test_reads_no_label(among_objects):
    model, _, tested = among_objects
    batch = batch_of(tested, 0)
    relabelled = copy.deepcopy(batch)
    sample = relabelled["data_samples"][0]
    sample.candidates.labels[:] = sample.object_superpoints.labels[:] = "toilet"
    model.object_encoder._rooms.clear()
    expected = prediction(model, batch).scores_3d
    model.object_encoder._rooms.clear()
    assert_close(prediction(model, relabelled).scores_3d, expected)


def test_a_test_among_detections_reads_no_ground_truth_box(among_detections):
    model, _, tested = among_detections
    batch = batch_of(tested, 0)
    expected, moved = prediction(model, batch), copy.deepcopy(batch)
    sample = moved["data_samples"][0]
    sample.candidates.boxes += 3
    sample.object_superpoints.boxes[:] = 1
    sample.object_superpoints.shares[:] = 0
    model.object_encoder._rooms.clear()
    found = prediction(model, moved)
    model.object_encoder._rooms.clear()
    assert_close(found.scores_3d, expected.scores_3d)
    assert_close(found.bboxes_3d.tensor, expected.bboxes_3d.tensor)


def test_each_training_sentence_is_taught_the_detection_on_its_target(among_detections):
    model, dataset, _ = among_detections
    rooms = batch_of(dataset, *range(8))["data_samples"]
    overlaps = []
    for room, detected in zip(
        rooms, model.train().object_encoder.with_candidates(rooms), strict=True
    ):
        for query, own in zip(room.queries, detected.queries, strict=True):
            assert_close(own.candidates.boxes, detected.candidates.boxes[own.room_rows])
            if (row := own.answer_rows[-1]) >= 0:
                target = query.candidates.boxes[query.answer_rows[-1]]
                overlaps.append(pair_iou(own.candidates.boxes[row], target))
    assert len(overlaps) > 20 and min(overlaps) >= 0.25 and np.median(overlaps) > 0.6


def test_fine_tuning_keeps_the_frozen_network_that_the_config_names(among_objects):
    model = copy.deepcopy(among_objects[0])
    encoder, before = model.object_encoder, copy.deepcopy(model.object_encoder.frozen.state_dict())
    other = {key: value + 1 for key, value in encoder.state_dict().items()}
    encoder.prepare_for_fine_tuning()
    encoder.load_state_dict(other)
    assert_close(encoder.frozen.state_dict(), before)
    assert_close(encoder.offsets.data, other["offsets"])
    encoder.load_state_dict(other)  # as a test or a resumed run does
    assert_close(encoder.state_dict(), other)


def test_the_shipped_weights_find_a_named_object_among_unlabelled_boxes():
    room = generate_furnished_room(np.random.default_rng(3), simple=True)
    labels = [item.label for item in room.objects]
    asked = GroundingInferencer(weights="viewsrd-sp").room(
        np.hstack([room.scan.points, room.scan.colors]),
        boxes=np.array([item.box for item in room.objects]),
    )
    unique = [label for label in labels if labels.count(label) == 1]
    picked = [labels[asked.ask(f"the {label}")["objects"][0]["id"]] for label in unique]
    assert len(unique) > 3 and np.mean(np.array(picked) == unique) > 0.6
