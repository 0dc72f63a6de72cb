"""The manual, kept in step with the code."""

import inspect
import pkgutil
import re
import runpy

import numpy as np
import pytest
import yaml
from mmdet3d.registry import DATASETS, MODELS
from support import ROOT, batch_of, build, load_config, losses_and_gradients

from mmlang3d.io.formats.ply import write_ply
from mmlang3d.synthetic.export import generate_furnished_room
from mmlang3d.utils.limits import LIMITS

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("projects/*/README.md")]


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


def test_the_model_index_names_real_configs():
    files = yaml.safe_load((ROOT / "model-index.yml").read_text())["Import"]
    models = [
        model for name in files for model in yaml.safe_load((ROOT / name).read_text())["Models"]
    ]
    assert len(models) >= 18 and all((ROOT / model["Config"]).is_file() for model in models)


def test_every_argument_of_a_registered_part_is_explained():
    script = runpy.run_path(str(ROOT / "docs/write_registry.py"))
    unexplained = [
        f"{name}.{key}"
        for parts in script["registered_parts"]().values()
        for name, kind in parts.items()
        for key, argument in script["arguments_of"](kind)[0].items()
        if not argument[-1]
    ]
    assert unexplained == []


@pytest.mark.slow
def test_the_added_parts_train(rooms):
    run_examples("extending.md")
    changes = {"model.fusion.attention.type": "CosineAttention"}
    config = load_config("viewsrd-small_layouts", rooms, **changes)
    config.train_dataloader.dataset.type = "ShortSentenceDataset"
    config.model.head.loss_reference = dict(type="FocalRowLoss")
    for head, weight in ((config.model.head, "pick.0"), (dict(type="LinearHead"), "pick")):
        config.model.head = head
        model, dataset = build(config)
        lengths = [
            len(dataset.get_data_info(i)["sentences"][0].split()) for i in range(len(dataset))
        ]
        assert max(lengths) <= 8
        _, gradients = losses_and_gradients(model, batch_of(dataset, 0, len(dataset) - 1))
        assert gradients["fusion.layers.0.self_attention.query.weight"].any()
        assert gradients[f"head.{weight}.weight"].any()
    for name in ("CosineAttention", "FocalRowLoss", "LinearHead"):
        del MODELS.module_dict[name]
    del DATASETS.module_dict["ShortSentenceDataset"]


def test_each_call_on_the_python_page_takes_the_arguments_shown():
    text, checked = (ROOT / "docs/python.md").read_text(), 0
    for module, section in re.findall(r"^## `([\w.]+)`\n(.*?)(?=^## |\Z)", text, re.M | re.S):
        for name, arguments in re.findall(r"^\| `(?!room\.)([\w.]+)\((.*?)\)`", section, re.M):
            taken = inspect.signature(pkgutil.resolve_name(f"{module}.{name}")).parameters
            shown = [word for word in arguments.split(", ") if not word.startswith("**")]
            assert [word for word in taken if word in shown] == shown, name
            checked += 1
    assert checked > 15


def test_the_ops_example():
    assert run_examples("ops.md")["near"].shape == (2, 4, 512, 64)


@pytest.mark.slow
def test_the_inference_example(tmp_path, monkeypatch):
    scan = generate_furnished_room(np.random.default_rng(0)).scan
    write_ply(tmp_path / "room.ply", scan.points, scan.colors)
    monkeypatch.chdir(tmp_path)
    names = run_examples("inference.md")
    assert len(names["found"]["predictions"][0]["queries"]) == 2 and names["answer"]["objects"]
    assert (tmp_path / "captions/scene.html").exists()
    assert run_examples("rooms.md")["room"].ask("the piano")["matches"] == [3]
    assert "piano" in (tmp_path / "inventory.csv").read_text()
    names = run_examples("python.md")
    assert len(names["answer"]["objects"]) == len(names["room"].objects)
