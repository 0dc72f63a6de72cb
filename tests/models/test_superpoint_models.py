"""The superpoint backbone, its detector and their pipeline."""

import copy
import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from mmdet3d.registry import MODELS, TRANSFORMS
from mmdet3d.structures import Det3DDataSample
from mmengine.dataset import Compose, pseudo_collate
from mmengine.structures import InstanceData
from support import batch_of, build, load_config, losses_and_gradients
from torch.testing import assert_close
from torch.utils.data import DataLoader

from mmlang3d.apis import load_model
from mmlang3d.compat.depth_boxes import from_depth_boxes, to_depth_boxes
from mmlang3d.datasets.transforms import ReuseSteps
from mmlang3d.models import RotationTTAModel
from mmlang3d.models.backbones.superpoint_batch import SuperpointBatch
from mmlang3d.models.dense_heads.superpoint_losses import GroundTruth
from mmlang3d.models.detectors import superpoint_detector
from mmlang3d.ops import Superpoints, nearest_neighbors
from mmlang3d.structures.colors import MEAN_COLOR
from mmlang3d.synthetic.export import generate_furnished_room

FLAWS = ("fill", "blur", "thin", "cut", "noise", "floaters", "gray", "bend", "floorless", "mottle")


@pytest.fixture(scope="module")
def scans():
    rngs = map(np.random.default_rng, (5, 6))
    return [generate_furnished_room(rng, simple=True).scan for rng in rngs]


@pytest.fixture
def scan(scans):
    return scans[0]


@pytest.fixture
def config(tmp_path):
    return load_config("starter-cac_detection", tmp_path)


@pytest.fixture(scope="module")
def starter():
    return load_model("starter-cac", device="cpu").model


def batch(steps, *scans):
    inputs = ({"scan": scan, "scan_id": "room", "scan_path": "room"} for scan in scans)
    return pseudo_collate([Compose(steps)(results) for results in inputs])


@pytest.mark.parametrize("with_objects", [True, False])
def test_every_parameter_gets_a_gradient(config, scan, with_objects):
    scan = scan if with_objects else replace(scan, objects=())
    model = MODELS.build(config.model)
    _, gradients = losses_and_gradients(model, batch(config.train_pipeline, scan))
    assert all(value is not None and value.isfinite().all() for value in gradients.values())
    assert gradients["detector.box_head.classify.2.weight"].any() == with_objects


@torch.no_grad()
def test_a_batch_gives_each_scan_its_own_losses_and_objects(config, scans, starter):
    def results(*some):
        data = batch(config.test_pipeline, *some)
        losses = starter(**data, mode="loss")  # in eval mode, nothing is drawn
        return losses, [sample.pred_instances_3d for sample in starter.test_step(data)]

    (losses, together), apart = results(*scans), [results(scan) for scan in scans]
    assert_close(
        losses, {k: (apart[0][0][k] + apart[1][0][k]) / 2 for k in losses}, atol=1e-3, rtol=0
    )
    for ours, (_, (expected,)) in zip(together, apart, strict=True):
        assert len(ours) > 3
        assert_close(ours.bboxes_3d.tensor, expected.bboxes_3d.tensor, atol=1e-3, rtol=0)
        assert_close(ours.class_probs, expected.class_probs, atol=1e-3, rtol=0)
        assert all(map(np.array_equal, ours.point_indices, expected.point_indices))


@torch.no_grad()
def test_a_seed_whose_box_misses_its_object_learns_no_class(config, scan, starter, monkeypatch):
    data = batch(config.test_pipeline, scan)
    monkeypatch.setattr(starter.detector.box_head, "class_min_iou", 0.4)
    assert starter(**data, mode="loss")["loss_class"] > 0
    data["data_samples"][0].gt_instances_3d.bboxes_3d.translate([0, 0, 10])
    losses = starter(**data, mode="loss")
    assert losses["loss_class"] == 0 and losses["loss_box"] > 1


@torch.no_grad()
def test_seeds_in_groups_give_the_same_proposals(config, scan, starter, monkeypatch):
    inputs = batch(config.test_pipeline, scan)["inputs"]
    whole = starter.extract_feat(inputs).found
    monkeypatch.setattr(superpoint_detector, "_MOST_PAIRS", 0)
    monkeypatch.setattr(superpoint_detector, "_SEED_STEP", 1)
    grouped = starter.extract_feat(inputs).found
    count = grouped.quality.shape[1]
    assert count > 4
    assert_close(grouped.masks, whole.masks[:, :, :count], atol=1e-2, rtol=1e-4)
    assert_close(grouped[1:], tuple(field[:, :count] for field in whole[1:]), atol=1e-3, rtol=0)


@torch.no_grad()
def test_mixed_precision_keeps_boxes_exact_far_from_the_origin(config, scan, starter):
    far = replace(scan, points=scan.points + np.float32([200, 0, 0]))
    data = batch(config.test_pipeline, far)
    plain = starter.test_step(copy.deepcopy(data))[0].pred_instances_3d
    with torch.autocast("cpu"):
        mixed = starter.test_step(data)[0].pred_instances_3d
    assert mixed.bboxes_3d.tensor.dtype == mixed.scores_3d.dtype == torch.float32
    gaps = torch.cdist(plain[:3].bboxes_3d.tensor.double(), mixed.bboxes_3d.tensor.double())
    assert gaps.amin(1).max() < 0.05  # bfloat16 has steps of 1 m there


def test_augmented_superpoints_keep_their_shape_and_their_boxes(config, scan):
    packed = Compose(config.test_pipeline)({"scan": scan})
    before = copy.deepcopy(packed)
    augment = TRANSFORMS.build({"type": "AugmentSuperpoints", "scale": 0})

    def invariants(results):
        data = pseudo_collate([results])
        own = Superpoints(**results["inputs"]["superpoints"])
        gt = GroundTruth.of(data["data_samples"], SuperpointBatch.of(data["inputs"]["superpoints"]))
        owners = gt.owners[0, : len(own.sizes)]
        offsets = sum(gt.boxes[0, owners].chunk(2, 1)) / 2 - own.centers
        assert ((own.low <= own.centers + 1e-5) & (own.centers <= own.high + 1e-5)).all()
        return [
            torch.einsum("pi,pij,pj->p", offsets, own.covariances, own.normals),
            torch.einsum("pi,pij,pj->p", offsets, own.normal_tensors, own.normals),
            (gt.headings[0, owners] * offsets[:, :2]).sum(1),
        ]

    views = [augment(packed) for _ in range(8)]
    for view in views:
        assert_close(invariants(view), invariants(before), atol=1e-4, rtol=0)
    assert len({tuple(v["inputs"]["superpoints"]["centers"][0].tolist()) for v in views}) > 3
    assert_close(packed["inputs"], before["inputs"])
    assert_close(invariants(packed), invariants(before))


def test_a_reused_result_is_made_again_after_its_uses():
    numbers = itertools.count()
    reuse = ReuseSteps([lambda _: {"number": next(numbers)}], times=2)
    assert [reuse({"scan_path": path})["number"] for path in "aabab"] == [0, 0, 1, 2, 1]


def test_what_a_worker_keeps_for_reuse_holds_no_shared_memory():
    """Each shared tensor holds a file open, and a long training would run out of those."""
    reuse = ReuseSteps([lambda _: {"inputs": torch.zeros(3)}], times=9)

    def sent(paths):
        tensor = reuse({"scan_path": paths[0]})["inputs"]
        was_shared = tensor.is_shared()
        return tensor.share_memory_(), was_shared

    loader = DataLoader(
        ["room"] * 3, collate_fn=sent, num_workers=1, multiprocessing_context="fork"
    )
    assert [was_shared for _, was_shared in loader] == [False] * 3


def test_a_flip_of_superpoints_swaps_left_and_right(config, scan):
    packed = Compose(config.test_pipeline)({"scan": scan, "descriptions": {0: [("left",)]}})
    flipped = TRANSFORMS.build({"type": "AugmentSuperpoints", "flip": 1})(packed)
    assert flipped["data_samples"].descriptions == {0: [("right",)]}
    assert packed["data_samples"].descriptions == {0: [("left",)]}


@torch.no_grad()
def test_seeds_are_points_of_the_cloud_with_their_own_features(config, scan, starter):
    backbone, load = starter.detector.backbone, {"type": "LoadStoredScan"}
    points = Compose([load])({"scan": scan})["points"].tensor
    (xyz,), (features,), (indices,) = backbone(points[None]).values()
    assert features.shape == (1, 128, 1024) and torch.equal(xyz[0], points[indices[0], :3])
    by_point = backbone.point_features(*map(torch.from_numpy, (scan.points, scan.colors)))
    assert by_point.shape == (len(points), 128)
    assert_close(features[0].T, by_point[indices[0]], atol=1e-3, rtol=0)
    with pytest.raises(ValueError, match="color_scale=None"):
        backbone(points[None, :, :4])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["votenet-superpoint_scannet", "cac-superpoint-tokenizer_scannet"])
def test_another_model_starts_from_the_pretrained_backbone_and_trains_it(rooms, starter, name):
    config = load_config(name, rooms)
    config.train_dataloader.dataset.pipeline[-2].num_points = 3000
    model, dataset = build(config)
    model.init_weights()
    place, backbone = next(
        pair for pair in model.named_modules() if type(pair[1]) is type(starter.detector.backbone)
    )
    assert_close(backbone.state_dict(), starter.detector.backbone.state_dict())
    _, gradients = losses_and_gradients(model, batch_of(dataset, 0, 1))
    assert gradients[f"{place}.embed.0.weight"].any()


def test_views_vote_on_the_box_the_score_and_the_points():
    def view(rotation, *objects):
        boxes, scores, points = zip(*objects, strict=True)
        sample = Det3DDataSample(metainfo={"view_rotation": np.diag(np.float32(rotation))})
        sample.pred_instances_3d = InstanceData(
            bboxes_3d=to_depth_boxes(np.array(boxes)),
            scores_3d=torch.tensor(scores),
            labels_3d=torch.zeros(len(boxes), dtype=torch.long),
            point_indices=list(map(np.array, points)),
        )
        return sample

    first = view((1, 1, 1), ((2, 0, 0, 1, 1, 1), 0.8, [0, 1]), ((9, 9, 0, 1, 1, 1), 0.3, [7]))
    second = view((-1, -1, 1), ((-2.17, 0, 0, 1, 1, 1), 0.2, [1, 2]))
    module = MODELS.build({"type": "BatchUploader"})
    module.test_step = None
    (merged,) = RotationTTAModel(module, min_score=0.2).merge_preds([[first, second]])
    found = merged.pred_instances_3d
    assert_close(from_depth_boxes(found.bboxes_3d), torch.tensor([[2.01, 0, 0, 1, 1, 1]]))
    assert found.scores_3d.tolist() == [0.5] and sorted(found.point_indices[0]) == [0, 1]


def test_sensor_noise_keeps_boxes_on_their_points_and_headings_on_their_objects(config, scan):
    always = dict.fromkeys(FLAWS, 1.0)
    steps = [config.load, {"type": "RoughenScan", **always}, {"type": "RandomScanPose"}]
    results = Compose(steps)({"scan": scan})
    rows, boxes = results["points"].tensor, from_depth_boxes(results["gt_bboxes_3d"])
    assert not rows[:, 3:].any() and 0 < len(boxes) == len(results["gt_headings"])
    for box, slot in zip(boxes, results["gt_instance_ids"], strict=True):
        own = rows[results["pts_instance_mask"] == slot, :3]
        torch.testing.assert_close(own.amax(0) - own.amin(0) + 0.03, box[3:], atol=1e-4, rtol=0)
    has_heading = [scan.objects[i].heading is not None for i in results["gt_object_ids"]]
    np.testing.assert_allclose(
        np.linalg.norm(results["gt_headings"], axis=1), has_heading, atol=0.2
    )


def before_and_after(flaw, config, scan):
    only = dict.fromkeys(FLAWS, 0.0) | {flaw: 1.0}
    steps = ([config.load], [config.load, {"type": "RoughenScan", **only}])
    return [Compose(some)({"scan": scan}) for some in steps]


def test_a_bent_room_moves_by_centimetres_and_its_objects_keep_their_shapes(config, scan):
    before, after = before_and_after("bend", config, scan)
    shifts = (after["points"].coord - before["points"].coord).numpy()
    assert 0.01 < np.ptp(shifts, axis=0).max() < 0.8
    nearest = nearest_neighbors(before["points"].coord, 2, 0.1)[:, 1]
    assert np.median(np.abs(shifts - shifts[nearest])) < 0.005


def test_a_floorless_room_keeps_its_objects_and_its_walls(config, scan):
    before, after = before_and_after("floorless", config, scan)
    (owners, heights), (kept, kept_heights) = (
        (results["pts_instance_mask"], results["points"].coord[:, 2].numpy())
        for results in (before, after)
    )
    assert heights[owners == 0].min() < 0.01 and kept_heights[kept == 0].min() > 0.03
    assert (kept > 0).sum() == (owners > 0).sum()
    assert (kept_heights > 0.1).sum() == (heights > 0.1).sum()


def test_mottling_varies_the_floors_colour_and_moves_no_point(config, scan):
    before, after = (r["points"].tensor.numpy() for r in before_and_after("mottle", config, scan))
    np.testing.assert_array_equal(before[:, :3], after[:, :3])
    is_floor = before[:, 2] < 0.01
    old, new = ((rows[is_floor, 3:] + MEAN_COLOR).mean(1) for rows in (before, after))
    assert new.std() / new.mean() > 1.1 * old.std() / old.mean()
    assert np.abs(after[:, 3:] + MEAN_COLOR - 127.5).max() <= 127.501


def test_costly_steps_run_again_after_their_times(config):
    reuse = TRANSFORMS.build({"type": "ReuseSteps", "transforms": [], "times": 2})
    given = [reuse({"scan_path": path, "n": n})["n"] for n, path in enumerate("abaaab")]
    assert given == [0, 1, 0, 3, 3, 1]
