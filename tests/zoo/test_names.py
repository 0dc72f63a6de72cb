import os

import pytest
import torch
from mmengine import load
from support import ROOT

from mmlang3d.commands.cli import main
from mmlang3d.utils.errors import DataError
from mmlang3d.zoo.importing import read_baseline_weights
from mmlang3d.zoo.index import ENTRIES, SHIPPED_FOLDER


def test_the_list_and_the_model_index_agree(capsys):
    assert main(["zoo", "list"]) == 0
    listed = capsys.readouterr().out.splitlines()
    files = load(ROOT / "model-index.yml")["Import"]
    models = {model["Name"]: model for file in files for model in load(ROOT / file)["Models"]}
    assert {name for name, model in models.items() if "Weights" in model} == set(ENTRIES)
    for name, entry in ENTRIES.items():
        assert name in listed and models[name]["Config"] == f"configs/{entry.config}"


def test_the_shipped_weights_are_small_and_name_no_folder():
    files = sorted(SHIPPED_FOLDER.glob("*.pth"))
    assert len(files) == 4 and sum(file.stat().st_size for file in files) <= 26e6
    for file in files:
        meta = str(torch.load(file, weights_only=True)["meta"])
        assert not any(start in meta for start in ("'/", '"/'))


def test_a_baselines_file_runs_no_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"model": {"w": torch.ones(2)}, "args": MakesFolder()}, tmp_path / "a.pth")
    assert read_baseline_weights(tmp_path / "a.pth")["w"].tolist() == [1, 1]
    assert not (tmp_path / "made").exists()
    (tmp_path / "a.pth").write_bytes((tmp_path / "a.pth").read_bytes()[:200])
    with pytest.raises(DataError, match=r"a\.pth: truncated"):
        read_baseline_weights(tmp_path / "a.pth")
