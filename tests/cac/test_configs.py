"""Every config and shipped ablation, at its full width, on a generated room."""

import shutil

import pytest
import torch
from mmengine.optim import build_optim_wrapper
from support import ROOT, batch_of, build, config_path, load_config

from mmlang3d.experiments.ablation import read_ablation
from mmlang3d.zoo.index import ENTRIES

CONFIGS = sorted(path.stem for path in (ROOT / "configs/cac").glob("*.py"))
FILES = {"cac-detector": "cac_detection_scannet", "cac-context": "cac-oh_mle_scanrefer"}
ABLATIONS = {
    row.name: (row.config.stem, row.overrides)
    for file, config in FILES.items()
    for row in read_ablation(config_path(config), config_path(file)).variants
    if row.overrides or row.config.stem not in CONFIGS
    if not row.name.endswith("with captions")  # the same layers as the row that it starts from
}
CASES = {name: (name, {}) for name in CONFIGS} | ABLATIONS


@pytest.fixture(scope="module")
def data_root(rooms, tmp_path_factory):
    root = shutil.copytree(rooms, tmp_path_factory.mktemp("data") / "root")
    shutil.copy(root / "referit3d/sr3d.csv", root / "referit3d/nr3d.csv")
    return root


def test_each_ablation_config_is_in_a_table_and_no_two_configs_share_a_name():
    listed = {name for name, _ in ABLATIONS.values()}
    assert {p.stem for p in (ROOT / "configs/cac/ablations").glob("*.py")} <= listed
    names = [path.name for path in (ROOT / "configs").rglob("*.py")]
    assert len(names) == len(set(names))


@pytest.mark.parametrize(("name", "overrides"), CASES.values(), ids=CASES)
@pytest.mark.slow
def test_takes_a_step_with_a_gradient_for_every_parameter(data_root, name, overrides):
    config = load_config(name, data_root, **overrides)
    if "num_points" in (sampling := config.train_dataloader.dataset.pipeline[-2]):
        sampling.num_points = 3000  # for speed
    model, dataset = build(config)
    optimizer = build_optim_wrapper(model, config.optim_wrapper)
    stepped = set()
    for key, parameter in model.named_parameters():
        if parameter.requires_grad:
            parameter.register_hook(lambda grad, key=key: stepped.add(key))
    logged = model.train_step(batch_of(dataset, 0), optimizer)
    assert all(torch.isfinite(value) for value in logged.values())
    assert all(parameter.isfinite().all() for parameter in model.parameters())
    assert stepped == {key for key, p in model.named_parameters() if p.requires_grad}


@pytest.mark.parametrize("name", [name for name in CONFIGS if "detection" not in name])
def test_each_stage_starts_from_a_stage_with_the_same_layers(data_root, name):
    config = load_config(name, data_root)
    if "sp_mle" in name:  # which starts from shipped weights
        assert config.load_from in ENTRIES
        earlier = load_config(ENTRIES[config.load_from].config.removesuffix(".py"), data_root)
        assert earlier.model.detector.backbone == config.model.detector.backbone
        return
    earlier_name = config.load_from.removeprefix("work_dirs/")
    assert config_path(earlier_name).exists() and not config.resume
    earlier = load_config(earlier_name, data_root)
    assert earlier.model.detector == config.model.detector
    if "scst" in name:
        assert earlier_name == name.replace("scst", "mle")
        assert earlier.model.caption_head.context == config.model.caption_head.context
        assert "val" not in str(config.train_dataloader.dataset.split_file)
