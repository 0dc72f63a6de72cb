"""The ways in that MMDetection3D's users expect."""

import shutil
import sys

import pytest
from mmdet3d.apis import init_model
from mmengine import Config
from support import ROOT, config_path, succeed

from mmlang3d.apis.loading import load_model
from mmlang3d.commands.cli import main


def test_an_outside_config_inherits_ours_and_init_model_builds_it(tmp_path):
    (tmp_path / "mine.py").write_text('_base_ = "mmlang3d::cac/small/cac-small_detection.py"\n')
    config = Config.fromfile(tmp_path / "mine.py")
    ours = Config.fromfile(config_path("cac-small_detection"))
    assert config.model.detector.encoder.type == ours.model.detector.encoder.type
    assert type(init_model(config, device="cpu")).__name__ == "CAC"


def test_the_manuals_way_to_inherit_needs_nothing_imported_before(tmp_path):
    """As under ``mim train mmdet3d``, whose script reads the config before all else."""
    (tmp_path / "mine.py").write_text(
        '_base_ = __import__("mmlang3d").config_path("cac/small/cac-small_detection.py")\n'
        "train_dataloader = dict(batch_size=2 * _base_.train_dataloader.batch_size)\n"
    )
    code = "import mmengine; print(mmengine.Config.fromfile('mine.py', import_custom_modules=False)"
    printed = succeed(
        [sys.executable, "-c", f"{code}.train_dataloader.batch_size)"], None, cwd=tmp_path
    )
    ours = Config.fromfile(config_path("cac-small_detection"))
    assert int(printed) == 2 * ours.train_dataloader.batch_size


def test_a_read_base_config_cannot_inherit_ours(tmp_path):
    shutil.copy(ROOT / "configs/_base_/cac_runtime.py", tmp_path / "ours.py")
    (tmp_path / "mine.py").write_text(
        "from mmengine.config import read_base\nwith read_base():\n    from .ours import *\n"
    )
    with pytest.raises(Exception, match="lazy_import"):
        Config.fromfile(tmp_path / "mine.py")


def test_named_weights_are_written_with_a_config_that_fits_them(tmp_path):
    words = ["zoo", "get", "starter-cac", "--out", str(tmp_path)]
    assert main(words) == 0 and main(words) == 0
    assert load_model(tmp_path / "starter-cac.pth", tmp_path / "starter-cac.py").classes
    (tmp_path / "starter-cac.py").write_text("# mine")
    assert main(words) == 1 and (tmp_path / "starter-cac.py").read_text() == "# mine"
