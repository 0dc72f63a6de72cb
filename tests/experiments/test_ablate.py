"""Ablations: their file, their runs and their tables."""

import csv
import json
import os
import signal
import subprocess
import sys
import time

import pytest
from support import ROOT, child_env, config_path, metrics_in, succeed
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from mmlang3d.commands.cli import main
from mmlang3d.evaluation.rows import read_scored_rows
from mmlang3d.experiments.ablation import read_ablation
from mmlang3d.experiments.curves import History, plot_curves, read_history
from mmlang3d.experiments.launcher import Launcher
from mmlang3d.experiments.runs import Run
from mmlang3d.experiments.tables import write_tables
from mmlang3d.utils.errors import DataError, UserError

CONFIG = config_path("viewsrd-small_layouts")
TWO_ROWS = """
scores = ["accuracy"]
rows = {
    "4 views": {"train_cfg.max_epochs": 1, "model.fusion.num_layers": 1},
    "Tested with 1": {"weights_of": "4 views", "model.fusion.num_layers": 1, "model.test_views": 1},
}
"""


def ablation_file(folder, text):
    (folder / "rows.py").write_text(text)
    return folder / "rows.py"


@pytest.mark.slow
def test_a_killed_ablation_repeats_no_finished_run(rooms, tmp_path, capsys):
    work, env = tmp_path / "my runs", child_env(rooms)
    words = ["ablate", CONFIG, ablation_file(tmp_path, TWO_ROWS), "--seeds", 1, "--work-dir", work]
    command = [sys.executable, "-m", "mmlang3d", *map(str, words)]
    first, second = work / "4-views/seed_0", work / "tested-with-1/seed_0"
    with subprocess.Popen(command, env=env, start_new_session=True) as process:
        while not (second / "console.log").exists():
            assert process.poll() is None, (first / "console.log").read_text()
            time.sleep(0.1)
        os.killpg(process.pid, signal.SIGKILL)
    before = {path: path.stat().st_mtime_ns for path in first.rglob("*")}
    assert main([*map(str, words), "--dry-run"]) == 0
    assert capsys.readouterr().out == "Tested with 1, seed 0\n"

    table = succeed(command, env)
    assert before == {path: path.stat().st_mtime_ns for path in first.rglob("*")}
    assert not list(second.glob("*.pth"))
    for folder in (first, second):
        scores, rows = metrics_in(folder), read_scored_rows(folder)
        assert f"{scores['accuracy']:.1f}" in table and len(rows) == scores["sentences"]
        assert 100 * sum(row.is_right for row in rows) / len(rows) == pytest.approx(
            scores["accuracy"]
        )


@pytest.mark.slow
def test_a_layer_in_the_current_folder_is_ablated_and_logged(rooms, tmp_path):
    (tmp_path / "my_layer.py").write_text(
        "from mmdet3d.registry import MODELS\n"
        "from mmlang3d.models import ObliqueAttention\n"
        "MODELS.register_module('Mine', module=type('Mine', (ObliqueAttention,), {}))\n"
    )
    (tmp_path / "mine.py").write_text(
        "_base_ = 'mmlang3d::viewsrd/small/viewsrd-small_layouts.py'\n"
        "custom_imports = dict(imports=['mmlang3d.viewsrd', 'my_layer'])\n"
        "model = dict(fusion=dict(attention=dict(type='Mine', tau=0.5, learn_tau=True)))\n"
        "visualizer = dict(vis_backends=[dict(type='TensorboardVisBackend')])\n"
        "custom_hooks = [dict(type='AttentionLogHook')]\n"
        "val_dataloader = dict(_base_.test_dataloader, _delete_=True)\n"
        "val_evaluator = _base_.test_evaluator\n"
        "val_cfg = dict(type='ValLoop', _delete_=True)\n"
    )
    text = "scores = ['accuracy']\nrows = {'a': {'train_cfg.max_epochs': 2}}"
    shared = ["train_cfg.max_epochs=9", "train_cfg.val_interval=1", "model.fusion.num_layers=1"]
    shared += [f"{split}_dataloader.dataset.indices=8" for split in ("train", "val", "test")]
    env = {key: value for key, value in child_env(rooms).items() if key != "PYTHONPATH"}
    command = [sys.executable, ROOT / "tools/ablate.py", "mine.py", ablation_file(tmp_path, text)]
    table = succeed([*command, "--seeds", 1, "--cfg-options", *shared], env, cwd=tmp_path)

    folder = tmp_path / "work_dirs/rows/a/seed_0"
    history = read_history(folder)
    assert list(history.curve("accuracy")) == list(history.losses) == [1, 2]
    assert "Best epoch" in table and f"| {history.best_epoch('accuracy'):g}          " in table
    assert (tmp_path / "work_dirs/rows/curves.png").read_bytes()[1:4] == b"PNG"
    boards = [EventAccumulator(str(path)).Reload() for path in folder.glob("*/vis_data")]
    logged = {tag: b.Scalars(tag)[-1].value for b in boards for tag in b.Tags()["scalars"]}
    assert logged["test/accuracy"] == pytest.approx(metrics_in(folder)["accuracy"])
    assert logged["attention/fusion.layers.0.self_attention/tau"] == pytest.approx(0.5, abs=0.01)
    assert 0.5 < logged["attention/fusion.layers.0.self_attention/entropy"] < 1
    assert not any("fusion.layers.1" in tag for tag in logged)


def test_curves_follow_a_resumed_run_and_mark_its_best_epoch(tmp_path):
    records = [(1, {"loss": 3}), (1, {"scores": {"$a": 9}}), (1, {"scores": {"$a": 4}})]
    records += [(2, {"scores": {"$a": 7}}), (3, {"scores": {"$a": 5}})]
    lines = [json.dumps({"format": 1, "epoch": e, "cpu_seconds": 2, **own}) for e, own in records]
    (tmp_path / "history.jsonl").write_text("\n".join([*lines, '{"format": 1, "ep']))
    history = read_history(tmp_path)
    assert (history.best_epoch("$a"), history.cpu_seconds) == (2, 10)
    rows = {"$\\bad$": [history], "not yet": [History()]}
    loss, score = plot_curves(rows, ["$a", "absent"], tmp_path / "curves.png").axes
    assert loss.lines[0].get_xydata().tolist() == [[1, 3]]
    assert [x.get_xydata().tolist() for x in score.lines] == [[[1, 4], [2, 7], [3, 5]], [[2, 7]]]


def test_a_changed_row_is_not_mixed_with_its_old_results(tmp_path):
    def run_of(views):
        path = ablation_file(tmp_path, f"rows = dict(a={{'model.num_views': {views}}})")
        return Run(read_ablation(CONFIG, path).variants[0], 2, tmp_path)

    run_of(1).write_config()
    run_of(2).write_config()
    assert "'seed': 2" in run_of(2).config_file.read_text()
    run_of(2).folder.mkdir()
    (run_of(2).folder / "metrics.json").write_text("{}")
    run_of(2).write_config()
    with pytest.raises(UserError, match="ran with another config"):
        run_of(1).write_config()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("row = {}", "expected `rows`"),
        ("rows = {'a': 3}", "row 'a': expected a name with a dictionary"),
        ("rows = {'A b': {}, 'a-B': {}}", "no other row has"),
        ("rows = {'..': {}}", "needs letters or digits"),
        ("rows = {'a': {'start_from': 'b'}, 'b': {}}", "an earlier row"),
        ("rows = {'a': {'modle.channels': 3}}", "has no modle"),
        ("rows = {'a': {", "rows.py"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read_ablation(CONFIG, ablation_file(tmp_path, text)).variants[0].merged_config()


def test_the_tables_give_mean_and_deviation_and_keep_names_as_text(tmp_path):
    results = {
        "=a|b_c & 5%": [{"accuracy": value, "sentences": 9} for value in (50.0, 52.0, 57.0)],
        "[once]": [{"accuracy": 40.0}],
        "not yet": [],
    }
    markdown = " ".join(write_tables(results, [], tmp_path).split())
    assert r"| =a\|b\_c \& 5% | 3 | 53.0 ± 3.6 |" in markdown and "| not yet | 0 | - |" in markdown
    latex = " ".join((tmp_path / "table.tex").read_text().split())
    assert r"b\_c \& 5\% & 3 & 53.0 $\pm$ 3.6" in latex and "{[}once] & 1 & 40.0" in latex
    with (tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        header, first, *_ = csv.reader(file)
    assert header == ["row", "seeds", "accuracy mean", "accuracy std"]
    assert first[:3] == ["'=a|b_c & 5%", "3", "53.0"] and float(first[3]) == pytest.approx(13**0.5)
    with pytest.raises(DataError, match="No run has the score 'acuracy'"):
        write_tables({"a": results["[once]"]}, ["acuracy"], tmp_path)


def test_launchers_use_the_standard_scripts():
    for launcher, script, words in (
        (Launcher(), "train.py", ["c", "--work-dir", "w"]),
        (Launcher(gpus=2), "dist_train.sh", ["c", "2", "--work-dir", "w"]),
        (Launcher(4, "gpu"), "slurm_train.sh", ["gpu", "ablate", "c", "w"]),
    ):
        _, path, *rest = launcher.train("c", "w")
        assert os.path.isfile(path) and path.endswith(f"tools/{script}") and rest == words
