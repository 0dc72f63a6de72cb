"""The two tables on real points, as trials."""

import runpy
import sys

import pytest
from support import ROOT, child_env, config_path, succeed

from mmlang3d.experiments.ablation import read_ablation

FOLDER = ROOT / "benchmarks/accuracy"
TABLES = {
    "viewsrd": ("viewsrd-points_nr3d", "viewsrd-real-points", "viewsrd_nr3d"),
    "cac": ("cac-points_mle", "cac-real-points", "cac"),
}


def rows_in(folder):
    lines = (folder / "results.md").read_text().splitlines()
    return [line.split("|")[1].strip() for line in lines if line.startswith("|")][2:]


@pytest.mark.parametrize("paper", TABLES)
def test_a_trial_gives_every_row_and_repeats_none(real_data, tmp_path, paper):
    config, file, folder = TABLES[paper]
    command = [sys.executable, FOLDER / "real_points.py", paper, "--out", tmp_path, "--trial"]
    command += ["--data", real_data]
    assert "which needs more seeds" in succeed(command, child_env(tmp_path))
    out = tmp_path / "trial"
    names = [row.name for row in read_ablation(config_path(config), config_path(file)).variants]
    found = rows_in(out / folder)
    if paper == "cac":
        assert found.pop().endswith(", self-critical")
    else:
        assert len(rows_in(out / "viewsrd_scanrefer")) == 1
    assert found == [name for name in names if "self-critical" not in name]
    before = {path: path.stat().st_mtime_ns for path in out.glob("*/*/seed_0/*")}
    succeed(command, child_env(tmp_path))
    assert before == {path: path.stat().st_mtime_ns for path in out.glob("*/*/seed_0/*")}


def test_no_room_is_in_two_splits(real_data):
    splits = runpy.run_path(str(FOLDER / "real_points_data.py"))["split_scans"](real_data)
    rooms = [{path.stem.partition("_")[0] for path in paths} for paths in splits.values()]
    assert all(rooms) and sum(map(len, rooms)) == len(set().union(*rooms))


def test_a_claim_is_judged_against_the_seeds_spread(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    verdict = runpy.run_path(str(FOLDER / "real_points.py"))["verdict"]
    assert verdict([45, 46, 47], [40, 41, 42]) == "+5.0, so the gain holds here."
    assert verdict([40, 41, 42], [45, 46, 47]) == "-5.0, so the gain does not hold here."
    assert verdict([41, 46, 51], [40, 41, 42]) == "+5.0, which the seeds' spread hides."
