"""Each model's config folder has a README with a row for every config."""

import re
import runpy

import yaml
from support import ROOT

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
