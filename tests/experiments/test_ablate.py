"""Ablations: their file, their runs and their tables."""

import csv
import os
import signal
import subprocess
import sys
import time

import pytest
from support import child_env, config_path, metrics_in, succeed

from mmlang3d.commands.cli import main
from mmlang3d.evaluation.rows import read_scored_rows
from mmlang3d.experiments.ablation import read_ablation
from mmlang3d.experiments.runs import Launcher, Run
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
