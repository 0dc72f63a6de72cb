"""Each model's config folder has a README with a row for every config."""

import re
import runpy

import yaml
from mmdet3d.registry import MODELS
from support import ROOT, load_config

from mmlang3d.models import ObliqueAttention

SCRIPT = runpy.run_path(str(ROOT / "docs/write_config_tables.py"))


def test_the_tables_are_current_and_explain_every_config():
    for path, content in SCRIPT["pages"]().items():
        assert path.read_text() == content, "run python docs/write_config_tables.py"
        assert [c for c in path.parent.rglob("*.py") if not SCRIPT["opening_comment"](c)] == []


def test_each_score_of_a_metafile_stands_in_the_model_zoo():
    numbers = set(re.findall(r"\d+\.\d", (ROOT / "docs/model-zoo.md").read_text()))
    results = [
        result
        for metafile in ROOT.glob("configs/*/metafile.yml")
        for model in yaml.safe_load(metafile.read_text())["Models"]
        for result in model.get("Results", ())
    ]
    stated = {str(value) for result in results for value in result["Metrics"].values()}
    assert len(stated) > 10 and stated <= numbers


def test_the_readmes_example_puts_our_attention_into_a_stock_model(tmp_path):
    path = tmp_path / "mixed.py"
    path.write_text(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1])
    head = MODELS.build(load_config(path, tmp_path).model).bbox_head
    assert sum(isinstance(part, ObliqueAttention) for part in head.modules()) == 12
