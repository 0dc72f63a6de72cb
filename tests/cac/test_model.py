import numpy as np
import pytest
import torch
from mmengine.optim import OptimWrapper
from mmlang3d.cac.detector import scene_features
from support import STAGES, batch_of, losses_and_gradients, small
from torch.testing import assert_close

from mmlang3d.utils.errors import UserError

pytestmark = pytest.mark.slow

every_stage = pytest.mark.parametrize("stage", STAGES)


def warm_up(model, dataset, steps):
    """A few steps of likelihood training on two rooms."""
    optimizer = OptimWrapper(torch.optim.AdamW(model.parameters(), lr=3e-3))
    for _ in range(steps):
        model.train_step(batch_of(dataset, 0, 1), optimizer)


@pytest.fixture(scope="module")
def warm_weights(rooms):
    torch.manual_seed(0)
    np.random.seed(0)
    model, dataset = small("mle", rooms)
    warm_up(model, dataset, 120)
    return model.state_dict()


@pytest.fixture
def warm(rooms, warm_weights):
    def make(stage, **overrides):
        model, dataset = small(stage, rooms, **overrides)
        model.load_state_dict(warm_weights, strict=stage != "detection")
        return model, dataset

    return make


@every_stage
def test_every_trainable_parameter_gets_a_gradient(warm, stage):
    model, dataset = warm(stage)
    _, gradients = losses_and_gradients(model, batch_of(dataset, 0, 1))
    assert [name for name, g in gradients.items() if not (g.isfinite().all() and g.any())] == []
    parts = {name.split(".")[0] for name in gradients}
    assert (
        parts
        == {
            "detection": {"detector"},
            "mle": {"detector", "query_bridge", "caption_head"},
            "scst": {"caption_head"},
        }[stage]
    )


@every_stage
@pytest.mark.parametrize("emptied", ["objects", "sentences", "one scene"])
def test_survives_having_nothing_to_match(rooms, stage, emptied):
    model, dataset = small(stage, rooms)
    batch = batch_of(dataset, 0, 1)
    for sample in batch["data_samples"][: 1 if emptied == "one scene" else 2]:
        sample.set_metainfo({"descriptions": {}})
        if emptied != "sentences":
            sample.gt_instances_3d = sample.gt_instances_3d[torch.zeros(0, dtype=torch.long)]
            sample.gt_pts_seg.pts_semantic_mask.fill_(18)
    losses, gradients = losses_and_gradients(model, batch)
    assert all(g is not None and g.isfinite().all() for g in gradients.values())
    if emptied != "one scene":
        assert losses.get("loss_caption", 0) == 0


@every_stage
def test_trains_and_predicts_under_autocast(warm, stage):
    model, dataset = warm(stage)
    with torch.autocast("cpu", dtype=torch.bfloat16):
        _, gradients = losses_and_gradients(model, batch_of(dataset, 0))
        with torch.no_grad():
            (sample,) = model.eval().test_step(batch_of(dataset, 0))
    assert all(g is not None and g.isfinite().all() for g in gradients.values())
    assert sample.pred_instances_3d.bboxes_3d.tensor.isfinite().all()


def test_scst_raises_the_reward_and_leaves_the_detector_alone(warm):
    model, dataset = warm("scst")
    frozen = {key: value.clone() for key, value in model.detector.state_dict().items()}
    optimizer = OptimWrapper(torch.optim.AdamW(model.caption_head.parameters(), lr=5e-4))
    batch = batch_of(dataset, 0, 1)
    assert losses_and_gradients(model.train(), batch)[0]["reward"] > 5
    model.zero_grad()  # that far larger gradient would slow Adam for the rest of the test
    # These rooms are learned by heart, so CIDEr has little left to gain. Brevity has much.
    model.caption_head.reward = lambda caption, references: 10 / (1 + len(caption))
    rewards = [model.train().train_step(batch, optimizer)["reward"] for _ in range(32)]
    assert min(rewards[-5:]) > 2 * rewards[0]
    assert_close(model.detector.state_dict(), frozen, atol=0, rtol=0)


def test_scst_searches_without_dropout(warm):
    model, dataset = warm("scst", **{"model.caption_head.language_model.dropout": 0.5})
    batch = batch_of(dataset, 0)
    first, second = (losses_and_gradients(model.train(), batch)[0] for _ in range(2))
    assert first["reward"] == pytest.approx(second["reward"])
    assert first["loss_caption"] != second["loss_caption"]  # the rescoring does use it


@torch.no_grad()
def test_captioning_survivors_in_one_cached_batch_changes_no_caption(warm):
    model, dataset = warm("mle")
    batch = batch_of(dataset, 0, 1)
    together = model.eval().test_step(batch)
    for points, sample in zip(batch["inputs"]["points"], together, strict=True):
        scene = scene_features(model.extract_feat({"points": [points]}))
        all_queries = torch.tensor([(0, query) for query in range(scene.instance.shape[1])])
        plain = model.caption_head.predict(scene, all_queries, use_cache=False)
        found = sample.pred_instances_3d
        kept = zip(found.query_indices.tolist(), found.is_object.tolist(), strict=True)
        assert found.captions == [plain[query] if is_object else None for query, is_object in kept]
        assert len(set(found.captions) - {None}) > 1


@torch.no_grad()
def test_caption_queries_never_reach_the_boxes(warm):
    (captioner, dataset), (detector, _) = warm("mle"), warm("detection")
    inputs = batch_of(dataset, 0)["inputs"]
    ours, alone = captioner.eval()(inputs), detector.eval()(inputs)
    assert_close((ours.boxes, ours.logits), (alone.boxes, alone.logits), atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_a_scene_with_no_detection_has_no_captions(warm):
    model, dataset = warm("mle")
    model.detector.box_head.classify[-1].bias[-1] = 100
    (sample,) = model.eval().test_step(batch_of(dataset, 0))
    assert len(sample.pred_instances_3d) == 0 and sample.pred_instances_3d.captions == []


def test_a_head_without_a_vocabulary_says_so(rooms):
    model, dataset = small("mle", rooms)
    language_model = model.caption_head.language_model
    language_model.set_vocabulary(type(language_model.vocabulary)())
    with pytest.raises(UserError, match="no vocabulary"):
        model.eval().test_step(batch_of(dataset, 0))
