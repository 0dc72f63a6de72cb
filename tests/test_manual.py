"""The manual, kept in step with the code."""

import re
import runpy

import pytest
import yaml
from mmdet3d.registry import DATASETS, MODELS
from support import ROOT, batch_of, build, load_config, losses_and_gradients

from mmlang3d.utils.limits import LIMITS

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("projects/*/README.md")]


def run_examples(name):
    names = {"__name__": "example"}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / name).read_text(), re.S):
        exec(code, names)
    return names


def test_the_list_of_registered_names_is_current():
    script = runpy.run_path(str(ROOT / "docs/write_registry.py"))
    assert script["page"]() == script["PAGE"].read_text(), "run python docs/write_registry.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_named_files_exist(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
    for name in re.findall(r"\b(?:tools|configs|benchmarks)/[a-z0-9_/-]+\.(?:py|sh)", text):
        assert (ROOT / name).exists(), name


def test_the_limits_are_those_stated():
    text = (ROOT / "docs/limits.md").read_text()
    for unit, limit in LIMITS.items():
        forms = (
            (f"{limit >> 20} MiB", f"{limit >> 30} GiB") if "bytes" in unit else (f"{limit:,} |",)
        )
        assert any(f"| {form}" in text for form in forms), unit


def test_the_model_index_names_real_configs_and_no_weights():
    files = yaml.safe_load((ROOT / "model-index.yml").read_text())["Import"]
    models = [
        model for name in files for model in yaml.safe_load((ROOT / name).read_text())["Models"]
    ]
    assert len(models) == 18
    assert all((ROOT / model["Config"]).is_file() and "Weights" not in model for model in models)


def test_the_added_layer_and_data_set_train(rooms):
    run_examples("extending.md")
    config = load_config(
        "viewsrd-small_layouts", rooms, **{"model.fusion.attention.type": "CosineAttention"}
    )
    config.train_dataloader.dataset.type = "ShortSentenceDataset"
    model, dataset = build(config)
    assert all(
        len(dataset.get_data_info(i)["sentences"][0].split()) <= 8 for i in range(len(dataset))
    )
    _, gradients = losses_and_gradients(model, batch_of(dataset, 0, 1))
    assert gradients["fusion.layers.0.self_attention.query.weight"].any()
    del MODELS.module_dict["CosineAttention"], DATASETS.module_dict["ShortSentenceDataset"]


def test_the_ops_example():
    assert run_examples("ops.md")["near"].shape == (2, 4, 512, 64)


def test_the_inference_example(both_runs, tmp_path, monkeypatch):
    (tmp_path / "work_dirs").mkdir()
    (tmp_path / "work_dirs/demo").symlink_to(both_runs)
    (tmp_path / "room.ply").symlink_to(
        next(both_runs.glob("data/scannet/scans/valroom0000_00/*.ply"))
    )
    monkeypatch.chdir(tmp_path)
    assert len(run_examples("inference.md")["found"]["predictions"][0]["queries"]) == 2
    assert (tmp_path / "captions/scene.html").exists()
