"""The count of parameters and FLOPs."""

import re

import pytest
import torch
from support import build, config_path, load_config

from mmlang3d.commands.cli import main
from mmlang3d.engine.complexity import count_flops
from mmlang3d.models import DotProductAttention, LorentzAttention, ObliqueAttention


@pytest.mark.parametrize("backend", ["auto", "cpu"])
@pytest.mark.parametrize("kind", [DotProductAttention, ObliqueAttention, LorentzAttention])
def test_an_attention_layers_flops_by_hand(kind, backend):
    layer, queries, keys = kind(8, 2, backend=backend), torch.randn(5, 1, 8), torch.randn(7, 1, 8)
    linear_maps, pairs = 2 * (5 + 7) * 8 * 8, 5 * 7 * (8 + 8)
    with torch.no_grad():
        assert count_flops(lambda: layer(queries, keys)) == 2 * (linear_maps + pairs)


@pytest.mark.parametrize("name", ["cac-small_mle", "viewsrd-small_rooms"])
def test_the_command_counts_the_model_that_training_builds(rooms, name, capsys, monkeypatch):
    monkeypatch.setenv("MMLANG3D_DATA", str(rooms))
    caches = [f"{split}_dataloader.dataset.sentence_cache" for split in ("train", "test")]
    options = dict.fromkeys(caches if "viewsrd" in name else ["load_from"])
    words = ["--samples", "1", "--cfg-options", *(f"{key}=None" for key in options)]
    assert main(["flops", str(config_path(name)), *words]) == 0
    printed, model = capsys.readouterr().out, build(load_config(name, rooms, **options))[0]
    assert re.search(rf"total +{sum(p.numel() for p in model.parameters()):,} ", printed)
    assert float(re.search(r"GFLOPs of a prediction: (\S+)", printed)[1]) > 0.01
