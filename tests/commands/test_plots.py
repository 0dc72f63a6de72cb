"""plot_attention and plot_views."""

import sys

import numpy as np
import pytest
import torch
from support import build, child_env, load_config, succeed

from mmlang3d.commands.cli import main
from mmlang3d.commands.jobs.attention_maps import plot_attention
from mmlang3d.commands.jobs.view_tokens import plot_view_tokens
from mmlang3d.io.store import read_stored_scan

pytestmark = pytest.mark.slow
GROUNDER = "viewsrd-small_layouts"
BY_PREFIX = f"mmlang3d::viewsrd/small/{GROUNDER}.py"


def saved(config, path):
    model, _ = build(config)
    torch.save({"state_dict": model.state_dict()}, path)
    return path


def test_a_captioners_attention_stays_within_its_radius(rooms, tmp_path):
    config = load_config("cac-small_mle", rooms, **{"model.caption_head.max_length": 2})
    scan_id = (rooms / "scannet/splits/scannetv2_val.txt").read_text().split()[-1]
    chosen = read_stored_scan(rooms / f"scannet/store/{scan_id}.npz").objects[-1]
    weights, out = saved(config, tmp_path / "model.pth"), tmp_path / "attention.png"
    *encoder, oac, cao = plot_attention(config, weights, out, scan_id, chosen.id)
    for item, radius in zip(encoder, config.model.detector.encoder.radii, strict=True):
        assert item.query == np.linalg.norm(item.xyz - chosen.center, axis=1).argmin()
        is_near = np.linalg.norm(item.xyz - item.xyz[item.query], axis=1) < radius
        assert (np.isfinite(item.ratios) == is_near).all()
        assert np.nanmean(item.ratios) == pytest.approx(1, abs=1e-3)
    assert oac.layer.endswith("oac_attention") and cao.numbers["c"] == 1
    assert oac.numbers["entropy"] > 0.97 and out.read_bytes()[1:4] == b"PNG"


def test_a_grounders_attention_is_drawn_and_wrong_ids_are_named(
    rooms, tmp_path, capsys, monkeypatch
):
    monkeypatch.setenv("MMLANG3D_DATA", str(rooms))
    weights = saved(load_config(GROUNDER, rooms), tmp_path / "model.pth")
    words = ["plot_attention", BY_PREFIX, str(weights), "--out", str(tmp_path / "attention.png")]
    assert main(words) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.partition(":")[0] for line in lines if ": entropy" in line] == [
        "scene_module.layers.0.self_attention",
        *(f"fusion.layers.{depth}.self_attention" for depth in range(3)),
    ]
    for flags, message in ((["--scan", "x"], "no scan x"), (["--object", "999"], "no object 999")):
        assert main([*words, *flags]) == 1 and message in capsys.readouterr().err


def test_view_tokens_are_plotted_beside_an_untrained_models(rooms, tmp_path):
    config, out = load_config(GROUNDER, rooms), tmp_path / "views.png"
    panels = []
    for seed in (1, 2):
        torch.manual_seed(seed)
        panels.append(plot_view_tokens(config, saved(config, tmp_path / "model.pth"), out, 3))
    assert panels[0].shape == (2, 4, 4, 2)
    assert np.allclose(panels[0][1], panels[1][1]) and not np.allclose(panels[0][0], panels[1][0])

    # In a process of its own, where nothing else has taught mmengine the prefix.
    (tmp_path / "mine.py").write_text(f"_base_ = {BY_PREFIX!r}")
    words = ["plot_views", "mine.py", "model.pth", "--count", 3, "--out", "mine.png"]
    succeed([sys.executable, "-m", "mmlang3d", *words], child_env(rooms), cwd=tmp_path)
    assert (tmp_path / "mine.png").read_bytes()[1:4] == b"PNG"
