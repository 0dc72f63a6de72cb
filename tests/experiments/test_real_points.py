"""The two tables on real points, as trials."""

import math
import re
import runpy
import sys

import pytest
from support import ROOT, child_env, config_path, succeed

from mmlang3d.experiments.ablation import read_ablation
from mmlang3d.io.annotations.boxes import read_boxes_by_scan
from mmlang3d.structures import boxes_of
from mmlang3d.structures.classes import plain_label

FOLDER = ROOT / "benchmarks/accuracy"
TABLES = {
    "viewsrd": ("viewsrd-points_nr3d", "viewsrd-real-points", "viewsrd"),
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
    later_stage = {"cac": ", self-critical", "viewsrd": ", on ScanRefer"}[paper]
    assert found.pop().endswith(later_stage)
    assert found == [name for name in names if not name.endswith(later_stage)]
    before = {path: path.stat().st_mtime_ns for path in out.glob("*/*/seed_0/*")}
    succeed(command, child_env(tmp_path))
    assert before == {path: path.stat().st_mtime_ns for path in out.glob("*/*/seed_0/*")}


def test_no_room_is_in_two_splits(real_data, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    splits = runpy.run_path(str(FOLDER / "real_points_data.py"))["split_scans"](real_data)
    rooms = [{path.stem.partition("_")[0] for path in paths} for paths in splits.values()]
    assert all(rooms) and sum(map(len, rooms)) == len(set().union(*rooms))


def test_a_claim_is_judged_against_the_seeds_spread(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    verdict = runpy.run_path(str(FOLDER / "real_points.py"))["verdict"]
    assert verdict([45, 46, 47], [40, 41, 42]) == "+5.0, so the gain holds here."
    assert verdict([40, 41, 42], [45, 46, 47]) == "-5.0, so the gain does not hold here."
    assert verdict([41, 46, 51], [40, 41, 42]) == "+5.0, which the seeds' spread hides."


def test_narrated_sentences_name_the_scans_own_objects_and_are_true(real_data, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    data = runpy.run_path(str(FOLDER / "real_points_data.py"))
    path = data["split_scans"](real_data)["train"][0]
    scan = data["_scan"](path, read_boxes_by_scan(real_data / "scannet/layouts.json")[path.stem])
    labels = {item.id: plain_label(item.label) for item in scan.objects}
    centers = dict(zip(labels, boxes_of(scan.objects)[:, :2], strict=True))
    rows, compared = data["narrated_rows"](scan, 800), 0
    assert rows == data["narrated_rows"](scan, 800)
    for row in rows:
        assert [labels[anchor] for anchor in row["anchor_ids"]] == row["anchors_types"]
        if re.search("f[au]rthest", row["utterance"]) and len(row["anchor_ids"]) == 1:
            rivals = [i for i in labels if i and labels[i] == labels[row["target_id"]]]
            anchor = centers[row["anchor_ids"][0]]
            assert row["target_id"] == max(rivals, key=lambda i: math.dist(centers[i], anchor))
            compared += 1
    assert compared
