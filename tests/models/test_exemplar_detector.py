"""Labels that follow exemplars, on the starter's weights."""

import numpy as np
import pytest
import torch
from mmdet3d.registry import MODELS
from mmengine.dataset import Compose, pseudo_collate
from support import load_config
from torch.testing import assert_close

from mmlang3d.apis import load_model
from mmlang3d.synthetic.export import generate_furnished_room
from mmlang3d.zoo.fine_tuning import adapt_to_classes


@pytest.fixture
def config(tmp_path):
    return load_config("starter-cac_detection", tmp_path)


@pytest.fixture
def starter():
    return load_model("starter-cac", device="cpu").model


@pytest.fixture
def data(config):
    scan = generate_furnished_room(np.random.default_rng(5), simple=True).scan
    return pseudo_collate([Compose(config.test_pipeline)({"scan": scan, "scan_id": scan.id})])


def built(config):
    """With one class more than the starter has."""
    config.model.detector.type = "ExemplarDetector"
    config.model.detector.box_head.num_classes = len(config.classes) + 1
    return MODELS.build(config.model).eval()


@pytest.fixture
def model(config, starter):
    model = built(config)
    meta = {"dataset_meta": {"classes": config.classes}}
    checkpoint = {"state_dict": starter.state_dict(), "meta": meta}
    adapt_to_classes(checkpoint, model, (*config.classes, "cone"))
    model.load_state_dict(checkpoint["state_dict"], strict=False)
    return model


@torch.no_grad()
def detect(model, data):
    return model.test_step(data)[0].pred_instances_3d


@torch.no_grad()
def teach(model, data):
    seen = list(model.detector.observe(data["inputs"], data["data_samples"]))
    features, errors = zip(*((item.feature, item.error) for item in seen), strict=True)
    model.detector.fit(torch.stack(features), torch.stack(errors))
    return seen


def test_without_exemplars_it_detects_as_the_starter(model, starter, data):
    ours, expected = detect(model, data), detect(starter, data)
    assert_close(ours.class_probs[:, :-1], expected.class_probs, atol=1e-5, rtol=0)
    assert_close(ours.bboxes_3d.tensor, expected.bboxes_3d.tensor)


def test_a_new_label_is_learned_and_stored_and_moves_no_box(config, model, data):
    before, cone = detect(model, data), len(config.classes)
    gt = data["data_samples"][0].gt_instances_3d
    renamed = torch.cdist(before.bboxes_3d.center[:1], gt.bboxes_3d.center).argmin()
    gt.labels_3d[gt.labels_3d == gt.labels_3d[renamed]] = cone
    seen = teach(model, data)
    assert len({item.key for item in seen}) == len(seen) > 3

    after = detect(model, data)
    assert after.labels_3d[0] == cone and after.class_probs[0, cone] > 0.7
    assert_close(after.class_probs.sum(1), torch.ones(len(after)))
    assert torch.equal(after.bboxes_3d.tensor, before.bboxes_3d.tensor)
    assert torch.equal(after.scores_3d, before.scores_3d)

    teach(model, data)  # again, which must not build on the first corrections
    loaded = built(config)
    loaded.load_state_dict(model.state_dict())
    assert_close(detect(loaded, data).class_probs, after.class_probs)


def test_errors_on_unlike_objects_cost_no_confidence(model, data):
    before = detect(model, data)
    generator = torch.Generator().manual_seed(0)
    errors = torch.eye(before.class_probs.shape[1])
    model.detector.fit(
        torch.randn(len(errors), 128, generator=generator), errors - errors.roll(1, 0)
    )
    assert_close(detect(model, data).class_probs, before.class_probs)


def test_a_box_that_it_does_not_find_is_no_exemplar(model, data):
    data["data_samples"][0].gt_instances_3d.bboxes_3d.translate([0, 0, 10])
    with torch.no_grad():
        assert list(model.detector.observe(data["inputs"], data["data_samples"])) == []
