"""The ways in that MMDetection3D's users expect."""

from mmdet3d.apis import init_model
from mmengine import Config
from support import config_path


def test_an_outside_config_inherits_ours_and_init_model_builds_it(tmp_path):
    (tmp_path / "mine.py").write_text('_base_ = "mmlang3d::cac/small/cac-small_detection.py"\n')
    config = Config.fromfile(tmp_path / "mine.py")
    ours = Config.fromfile(config_path("cac-small_detection"))
    assert config.model.detector.encoder.type == ours.model.detector.encoder.type
    assert type(init_model(config, device="cpu")).__name__ == "CAC"
