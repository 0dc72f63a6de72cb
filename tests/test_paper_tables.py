"""Each project's table from its paper to our code names what exists."""

import inspect
import re

import pytest
from mmdet3d.registry import MODELS
from support import ROOT, load_config


def has_key(config, key):
    """As an entry of the config, or as an argument of the part that it is under."""
    *parents, last = key.split(".")
    for name in parents:
        config = config[name]
    return last in config or last in inspect.signature(MODELS.get(config["type"])).parameters


@pytest.mark.parametrize(
    ("project", "config", "own_names"),
    [
        ("ViewSRD", "viewsrd_nr3d", ["SRD", "CCVT", "Multi-TSI", "equation 1"]),
        ("CAC", "cac-oh_scst_scanrefer", ["OAC", "CAO", "CAC(O&H)"]),
    ],
)
def test_the_classes_and_keys_of_the_table_exist(project, config, own_names):
    folder, model = ROOT / "projects" / project, load_config(config, "data").model
    section = (folder / "README.md").read_text().split("## From the paper to the code")[1]
    rows = re.findall(r"^\| (.*?) \|.*\|(.*)\|(.*)\|$", section.split("\n## ")[0], re.M)[1:]
    assert all(any(name in row[0] for row in rows) for name in own_names)
    for _, classes, keys in rows:
        for name, file in re.findall(r"\[`(\w+)`\]\((.*?)\)", classes):
            assert re.search(rf"^(class|def) {name}\b", (folder / file).read_text(), re.M), name
        for key in set(re.findall(r"`([\w.]+)`", keys)) - {"decoupler", "sentence_cache"}:
            assert has_key(model, key), key
