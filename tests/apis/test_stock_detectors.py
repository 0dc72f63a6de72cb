import numpy as np
import pytest

from mmlang3d.apis import CaptionInferencer, GroundingInferencer
from mmlang3d.apis.stock_detectors import stock_models
from mmlang3d.geometry.boxes import box_of_points, iou_matrix
from mmlang3d.io import read_scan
from mmlang3d.utils.errors import UserError


def test_mmdetection3ds_own_names_are_known():
    config, url = stock_models()["votenet_8xb8_scannet-3d"]
    assert config.is_file() and url.endswith(".pth")


def test_a_real_votenet_finds_the_real_bed(real_data):
    scan = read_scan(real_data / "scannet/scans/scene0000_00")
    config, weights = (real_data / f"weights/votenet-scan2cap_scannet.{e}" for e in ("py", "pth"))
    ground = GroundingInferencer(detector=weights, detector_config=config)
    best = ground.room(np.hstack([scan.points, scan.colors])).ask("the bed")["objects"][0]
    (bed,) = (item for item in scan.objects if item.label == "bed")
    gt_box = box_of_points(scan.points[scan.object_ids == bed.id])
    assert iou_matrix(box_of_points(np.array(best["corners"])), gt_box)[0, 0] > 0.5
    with pytest.raises(UserError, match="config"):
        CaptionInferencer(weights=weights)
