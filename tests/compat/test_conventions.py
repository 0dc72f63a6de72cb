"""Old import paths, and the ways in that MMDetection3D's users expect."""

from importlib import import_module

import pytest
from mmdet3d.apis import init_model
from mmengine import Config
from support import config_path

from mmlang3d.compat.moved_modules import MOVED


@pytest.mark.parametrize("old", MOVED)
def test_an_old_path_gives_the_names_of_its_new_modules(old):
    module = import_module(f"mmlang3d.{old}")
    for new in (import_module(f"mmlang3d.{path}") for path in MOVED[old]):
        own = [k for k, v in vars(new).items() if getattr(v, "__module__", "") == new.__name__]
        assert all(hasattr(module, name) for name in own if not name.startswith("_"))


def test_an_outside_config_inherits_ours_and_init_model_builds_it(tmp_path):
    (tmp_path / "mine.py").write_text('_base_ = "mmlang3d::cac/small/cac-small_detection.py"\n')
    config = Config.fromfile(tmp_path / "mine.py")
    ours = Config.fromfile(config_path("cac-small_detection"))
    assert config.model.detector.encoder.type == ours.model.detector.encoder.type
    assert type(init_model(config, device="cpu")).__name__ == "CAC"
