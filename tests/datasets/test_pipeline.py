import shutil

import numpy as np
import pytest
import torch
from mmdet3d.registry import DATASETS, TRANSFORMS
from mmengine.registry import init_default_scope
from torch.testing import assert_close

import mmlang3d.plugin  # noqa: F401
from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.io import read_scan
from mmlang3d.structures import boxes_of
from mmlang3d.utils.errors import MissingDataError

ROOM = "trainroom0000_00"
LOAD, PACK = {"type": "LoadStoredScan"}, {"type": "PackScanInputs"}


@pytest.fixture(autouse=True)
def _scope():
    init_default_scope("mmdet3d")


def run(rooms, *steps, scan_id=ROOM):
    results = {"scan_id": scan_id, "scan_path": rooms / f"scannet/store/{scan_id}.npz"}
    for step in (LOAD, *steps):
        results = TRANSFORMS.build(step)(results)
    return results


def assert_boxes_hold_their_points(results):
    boxes = from_depth_boxes(results["gt_bboxes_3d"])
    for box, object_id, label in zip(
        boxes, results["gt_object_ids"], results["gt_labels_3d"], strict=True
    ):
        own = results["pts_instance_mask"] == object_id + 1
        assert ((results["points"].coord[own] - box[:3]).abs() <= box[3:] / 2 + 1e-4).all()
        assert (results["pts_semantic_mask"][own] == label).all()


def test_features_and_boxes(rooms):
    scan, results = read_scan(rooms / f"scannet/store/{ROOM}.npz"), run(rooms)
    points = results["points"].tensor.numpy()
    assert points.shape == (len(scan.points), 10)
    assert np.allclose(points[:, 3:6] * 256 + (109.8, 97.2, 83.8), scan.colors, atol=1e-3)
    assert np.mean(points[:, 9] < 0) == pytest.approx(0.0099, abs=0.001)
    expected = boxes_of([item for item in scan.objects if item.label not in ("wall", "floor")])
    assert np.allclose(from_depth_boxes(results["gt_bboxes_3d"]), expected, atol=1e-6)
    assert_boxes_hold_their_points(results)


def test_flip_moves_points_normals_and_boxes(rooms):
    before, after = run(rooms), run(rooms, {"type": "RandomScanFlip", "prob": 1})
    signs = torch.tensor([-1, -1, 1, 1, 1, 1, -1, -1, 1, 1])
    assert_close(after["points"].tensor, before["points"].tensor * signs)
    assert_boxes_hold_their_points(after)
    unflipped = run(rooms, {"type": "RandomScanFlip", "prob": 0})
    assert_close(unflipped["points"].tensor, before["points"].tensor)


def test_rotation_turns_normals_with_the_points_and_encloses_boxes(rooms):
    after = run(rooms, {"type": "RandomScanRotation", "max_degrees": 170})
    old, new = run(rooms)["points"].tensor, after["points"].tensor
    assert (old[:, :2] - new[:, :2]).abs().max() > 0.5
    assert_close(*((p[:, :3] * p[:, 6:9]).sum(1) for p in (old, new)))
    assert_boxes_hold_their_points(after)


def test_crop_keeps_enough_points_and_the_boxes_centred_in_it(rooms):
    whole = run(rooms)
    cropped = run(rooms, {"type": "RandomCuboidCrop", "min_points": 2000})
    xyz, centers = cropped["points"].coord, whole["gt_bboxes_3d"].gravity_center
    assert 2000 <= len(xyz) < len(whole["points"])
    inside = ((centers >= xyz.amin(0)) & (centers <= xyz.amax(0))).all(1).numpy()
    assert 0 < inside.sum() < len(inside)
    assert cropped["gt_object_ids"].tolist() == whole["gt_object_ids"][inside].tolist()
    assert_boxes_hold_their_points(cropped)
    assert len(run(rooms, {"type": "RandomCuboidCrop"})["points"]) == len(whole["points"])


def test_sampling_is_seeded_per_scan_and_repeats_points_only_when_short(rooms):
    def draw(**options):
        return run(rooms, {"type": "SampleScanPoints", **options})["points"].tensor

    assert torch.equal(draw(num_points=5000, seed=0), draw(num_points=5000, seed=0))
    assert not torch.equal(draw(num_points=5000, seed=0), draw(num_points=5000, seed=1))
    assert not torch.equal(draw(num_points=5000), draw(num_points=5000))
    assert len(draw(num_points=5000).unique(dim=0)) == 5000
    assert len(draw(num_points=50_000)) == 50_000 > len(draw(num_points=50_000, pad=False))


def test_a_posed_scan_keeps_its_normals_and_heights_true(rooms):
    results = run(rooms)
    before = results["points"].tensor.double()
    step = TRANSFORMS.build({"type": "RandomScanPose", "stretch": 0.3, "tilt_degrees": 5})
    after = step(results)["points"].tensor.double()
    matrix = torch.linalg.lstsq(before[:, :3], after[:, :3]).solution
    tangents = torch.linalg.cross(before[:, 6:9], torch.randn(len(before), 3).double())
    assert (tangents @ matrix * after[:, 6:9]).sum(1).abs().max() < 1e-4
    assert_close(after[:, 6:9].norm(dim=1), before[:, 6:9].norm(dim=1), atol=0.02, rtol=0)
    assert_close(after[:, 9] - after[:, 2], before[:, 9] - before[:, 2], atol=1e-5, rtol=0)
    assert_boxes_hold_their_points(results)


def test_a_pose_drops_a_box_that_has_no_points_to_follow(rooms):
    results = run(rooms)
    gone, *others = results["gt_object_ids"].tolist()
    results["pts_instance_mask"][results["pts_instance_mask"] == gone + 1] = 0
    results = TRANSFORMS.build({"type": "RandomScanPose"})(results)
    assert results["gt_object_ids"].tolist() == others


def test_a_stock_transform_fits_in_the_pipeline(rooms):
    results = run(rooms, {"type": "PointSample", "num_points": 900})
    assert len(results["points"]) == 900
    assert_boxes_hold_their_points(results)


def captions(root, **options):
    config = {
        "type": "ScanReferCaptionDataset",
        "ann_file": "scanrefer/ScanRefer_filtered_val.json",
    }
    return DATASETS.build({**config, "data_root": str(root), "pipeline": [LOAD, PACK], **options})


def test_a_sample_is_a_scan_with_all_its_sentences(rooms):
    dataset = captions(rooms)
    sample = dataset[1]["data_samples"]
    assert (len(dataset), sample.scan_id) == (3, "valroom0001_00")
    assert sorted(sample.descriptions) == sample.gt_instances_3d.object_ids.tolist()
    assert {len(group) for group in sample.descriptions.values()} == {5}


def test_nr3d_is_divided_by_the_split_list(rooms):
    options = {"type": "Nr3DCaptionDataset", "ann_file": "referit3d/sr3d.csv"}
    dataset = captions(rooms, split_file="scannet/splits/scannetv2_train.txt", **options)
    assert {dataset.get_data_info(i)["scan_id"][:5] for i in range(len(dataset))} == {"train"}


def test_all_missing_scans_are_listed_before_any_is_loaded(rooms, tmp_path):
    shutil.copy(rooms / "scannet/store/valroom0001_00.npz", tmp_path)
    with pytest.raises(MissingDataError, match=r"lacks 2 of the 3 .*0000_00, valroom0002_00\."):
        captions(rooms, store=str(tmp_path))
    with pytest.raises(MissingDataError, match="create_data"):
        captions(rooms, store="nowhere")


@pytest.mark.parametrize(
    ("step", "swaps"),
    [
        ({"type": "RandomScanFlip"}, True),
        ({"type": "RandomScanFlip", "swap_sides": False}, False),
        ({"type": "RandomScanPose"}, True),
    ],
)
def test_a_caption_swaps_its_sides_just_when_the_room_is_flipped(rooms, step, swaps):
    def handedness(results):
        a, b, c = results["points"].coord[[0, 500, -1], :2].numpy()
        return np.sign(np.linalg.det([b - a, c - a]))

    seen, path = set(), rooms / f"scannet/store/{ROOM}.npz"
    for _ in range(8):
        given = {"scan_path": path, "descriptions": {0: [("right", "next", "to", "its", "left")]}}
        results = TRANSFORMS.build(LOAD | {"features": ["color"]})(given)
        before = handedness(results)
        results = TRANSFORMS.build(step)(results)
        seen.add((handedness(results) != before, " ".join(results["descriptions"][0][0])))
    flipped = f"right next to its {'right' if swaps else 'left'}"
    assert seen == {(False, "right next to its left"), (True, flipped)}
