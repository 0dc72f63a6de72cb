"""The starter's detector and its pipeline, untrained."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from mmdet3d.registry import MODELS, TRANSFORMS
from mmengine.dataset import Compose, pseudo_collate
from mmlang3d.cac.patch_encoder import PatchSet
from simulated_cuda import CUDA, simulated_cuda
from support import load_config, losses_and_gradients

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.synthetic.export import generate_furnished_room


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


def test_turned_patches_keep_their_shape_about_their_normals(config, scan):
    fields = batch(config.test_pipeline, scan)["inputs"]["patches"]
    plain = PatchSet(**{name: fields[name][0] for name in PatchSet._fields})
    turned = plain.turned(torch.tensor([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]]))
    torch.testing.assert_close(turned.centers[:, 1], plain.centers[:, 0])
    assert ((turned.low <= turned.centers + 1e-5) & (turned.centers <= turned.high + 1e-5)).all()
    for name in ("spreads", "slopes"):
        along = [
            torch.einsum("pi,pij,pj->p", p.normals, getattr(p, name), p.normals)
            for p in (plain, turned)
        ]
        torch.testing.assert_close(*along)


@pytest.mark.slow
def test_a_gpu_trains_it_and_gives_the_cpus_answers(config, scan):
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
