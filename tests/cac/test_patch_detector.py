"""The starter's detector and its pipeline, untrained."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from mmdet3d.registry import MODELS, TRANSFORMS
from mmengine.dataset import Compose, pseudo_collate
from simulated_cuda import CUDA, simulated_cuda
from support import load_config, losses_and_gradients

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.synthetic.furnished.export import generate_furnished_room


@pytest.fixture(scope="module")
def scan():
    return generate_furnished_room(np.random.default_rng(5)).scan


@pytest.fixture
def config(tmp_path):
    return load_config("starter-cac_detection", tmp_path)


def batch(steps, scan):
    return pseudo_collate([Compose(steps)({"scan": scan, "scan_id": "room", "scan_path": "room"})])


@pytest.mark.parametrize("with_objects", [True, False])
def test_every_parameter_gets_a_gradient(config, scan, with_objects):
    scan = scan if with_objects else replace(scan, objects=())
    model = MODELS.build(config.model)
    _, gradients = losses_and_gradients(model, batch(config.train_pipeline, scan))
    assert all(value is not None and value.isfinite().all() for value in gradients.values())
    assert gradients["detector.box_head.classify.2.weight"].any() == with_objects


@torch.no_grad()
def test_eight_views_turn_with_the_room(config, scan):
    model = MODELS.build(config.model).eval()
    model.detector.num_views = 8
    inputs = batch(config.test_pipeline, scan)["inputs"]
    (plain,) = model.extract_feat(inputs)
    turn, patches = torch.tensor([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]]), inputs["patches"]
    low, high = patches["low"][0] @ turn, patches["high"][0] @ turn
    patches |= {name: [patches[name][0] @ turn] for name in ("centers", "normals")}
    patches |= {name: [turn.T @ patches[name][0] @ turn] for name in ("spreads", "slopes")}
    patches |= {"low": [low.minimum(high)], "high": [low.maximum(high)]}
    (turned,) = model.extract_feat(inputs)
    middles = [output.votes.boxes.view(-1, 2, 3).mean(1) for output in (plain, turned)]
    torch.testing.assert_close(middles[0] @ turn, middles[1], atol=1e-4, rtol=0)
    best, same = (output.found.fronts[0] for output in (plain, turned))
    torch.testing.assert_close(best @ turn[:2, :2], same, atol=1e-2, rtol=0)


@pytest.mark.slow
def test_a_gpu_trains_it_and_gives_the_cpus_answers(config, scan):
    config.model.detector.num_views = 1
    model, one = MODELS.build(config.model).eval(), batch(config.test_pipeline, scan)
    with torch.no_grad():
        on_cpu = model.test_step(copy.deepcopy(one))[0].pred_instances_3d.scores_3d
    with simulated_cuda():
        with torch.no_grad():
            on_gpu = model.to(CUDA).test_step(copy.deepcopy(one))[0].pred_instances_3d.scores_3d
        losses_and_gradients(model.train(), one)
        torch.testing.assert_close(on_gpu.cpu(), on_cpu, atol=1e-4, rtol=0)


def test_roughening_keeps_boxes_on_their_points_and_fronts_on_their_objects(config, scan):
    always = dict.fromkeys(("fill", "blur", "thin", "cut", "noise", "floaters", "gray"), 1.0)
    steps = [config.load, {"type": "RoughenScan", **always}, {"type": "RandomScanPose"}]
    results = Compose(steps)({"scan": scan})
    rows, boxes = results["points"].tensor, from_depth_boxes(results["gt_bboxes_3d"])
    assert not rows[:, 3:].any() and 0 < len(boxes) == len(results["gt_fronts"])
    for box, slot in zip(boxes, results["gt_instance_ids"], strict=True):
        own = rows[results["pts_instance_mask"] == slot, :3]
        torch.testing.assert_close(own.amax(0) - own.amin(0) + 0.03, box[3:], atol=1e-4, rtol=0)
    has_front = [scan.objects[i].heading is not None for i in results["gt_object_ids"]]
    np.testing.assert_allclose(np.linalg.norm(results["gt_fronts"], axis=1), has_front, atol=0.2)


def test_costly_steps_run_again_after_their_times(config):
    reuse = TRANSFORMS.build({"type": "ReuseSteps", "transforms": [], "times": 2})
    given = [reuse({"scan_path": path, "n": n})["n"] for n, path in enumerate("abaaab")]
    assert given == [0, 1, 0, 3, 3, 1]
