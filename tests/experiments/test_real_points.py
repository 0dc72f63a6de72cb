"""The two tables on real points, as trials."""

import math
import re
import runpy
import sys

import numpy as np
import pytest
from support import ROOT, child_env, config_path, succeed

from mmlang3d.experiments.ablation import read_ablation
from mmlang3d.io.annotations.boxes import read_boxes_by_scan
from mmlang3d.io.text import read_json
from mmlang3d.structures import boxes_of
from mmlang3d.structures.classes import plain_label

FOLDER = ROOT / "benchmarks/accuracy"
TABLES = {
    "viewsrd": ("viewsrd-points_nr3d", "viewsrd-real-points", "viewsrd"),
    "cac": ("cac-points_mle", "cac-real-points", "cac"),
}
LATER_STAGES = {
    "viewsrd": ["trained longer", "trained longer, on ScanRefer"],
    "cac": ["self-critical"],
}


@pytest.fixture
def data(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    return runpy.run_path(str(FOLDER / "real_points_data.py"))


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
    first = [name for name in names if ", " not in name]
    assert found[: len(first)] == first
    assert [name.partition(", ")[2] for name in found[len(first) :]] == LATER_STAGES[paper]
    before = {path: path.stat().st_mtime_ns for path in out.glob("*/*/seed_0/*")}
    succeed(command, child_env(tmp_path))
    assert before == {path: path.stat().st_mtime_ns for path in out.glob("*/*/seed_0/*")}


@pytest.fixture(scope="module")
def sp_trial(real_data, tmp_path_factory):
    """Runs a trial and gives its paper's folder. The tests share the data and the finished runs."""
    out = tmp_path_factory.mktemp("sp_trial")

    def run(paper, *flags):
        command = [sys.executable, FOLDER / "real_points.py", paper, "--trial", *flags]
        succeed([*command, "--out", out, "--data", real_data], child_env(out))
        return out / "trial" / paper

    return run


def test_a_trial_of_the_headlines_writes_their_scores_and_repeats_no_run(sp_trial):
    folder = sp_trial("cac", "--headline")
    captioning = read_json(folder / "headline.json")
    before = {path: path.stat().st_mtime_ns for path in folder.glob("*/seed_0/*")}
    # It takes its detector from the first.
    grounding = read_json(sp_trial("viewsrd", "--headline") / "headline.json")
    assert before and before == {path: path.stat().st_mtime_ns for path in before}
    assert {"CIDEr@0.5", "mAP@0.5"} < set(captioning) and captioning["core-hours"] > 0
    assert {"Nr3D", "ScanRefer Acc@0.5", "ScanRefer Acc@0.25", "core-hours"} < set(grounding)


def test_the_context_rows_describe_the_boxes_of_cac_sp(sp_trial):
    folder = sp_trial("cac", "--parts", "--rows", "Lorentz context", "No context block")
    base, *rows = (
        read_json(folder / name / "seed_0/metrics.json")
        for name in ("cac-sp", "lorentz-context", "no-context-block")
    )
    assert [row["mAP@0.25"] for row in rows] == [base["mAP@0.25"]] * 2 and base["mAP@0.25"] > 0
    gain = rows[0]["CIDEr@0.5"] - rows[1]["CIDEr@0.5"]
    claim = f"Lorentz context, against No context block: {gain:+.1f} ("
    assert claim in (folder / "parts/claims.md").read_text()


def test_a_row_that_only_tests_brings_the_row_that_trains_its_weights(sp_trial):
    folder = sp_trial("viewsrd", "--parts", "--rows", "One view")
    four, one = (
        read_json(folder / name / "seed_0/metrics.json")["accuracy"]
        for name in ("new-grounder", "one-view")
    )
    claim = f"New grounder, against One view: {four - one:+.1f} ("
    assert claim in (folder / "parts/claims.md").read_text()


@pytest.mark.parametrize("paper", TABLES)
def test_every_row_of_the_parts_is_in_a_claim(monkeypatch, paper):
    monkeypatch.syspath_prepend(FOLDER)
    script = runpy.run_path(str(FOLDER / "real_points_superpoints.py"))
    model, _, claims = script["PARTS"][paper]
    config = ROOT / "configs" / script["CONFIGS"][model]
    rows = read_ablation(config, config_path(f"{paper}-sp-parts")).variants
    assert {row.name for row in rows} == {name for claim in claims for name in claim}


def test_a_gains_interval_widens_with_the_differences_between_scans(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    paired_gain = runpy.run_path(str(FOLDER / "real_points_superpoints.py"))["paired_gain"]
    table = np.full((3, 32, 2), 10.0)
    assert paired_gain(table) == pytest.approx((1, 1, 1))
    table[..., 0] += 40 * (-1) ** np.arange(32)
    reach = 1.96 * 4 / math.sqrt(32)
    assert paired_gain(table) == pytest.approx((1, 1 - reach, 1 + reach), abs=0.15)


def test_no_room_is_in_two_splits(real_data, data):
    paths = data["split_scans"](real_data)
    splits = {name: [path.stem for path in own] for name, own in paths.items()}
    every_scan = set(read_boxes_by_scan(real_data / "scannet/layouts.json"))
    layouts = data["layout_only_scans"](real_data, paths, every_scan)
    assert layouts and not set(layouts) & set(splits["train"])
    splits["train"] += layouts
    rooms = [{scan_id.partition("_")[0] for scan_id in own} for own in splits.values()]
    assert all(rooms) and sum(map(len, rooms)) == len(set().union(*rooms))


def test_a_claim_is_judged_against_the_seeds_spread(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    verdict = runpy.run_path(str(FOLDER / "real_points.py"))["verdict"]
    assert verdict([45, 46, 47], [40, 41, 42]) == "+5.0, so the gain holds here."
    assert verdict([40, 41, 42], [45, 46, 47]) == "-5.0, so the gain does not hold here."
    assert verdict([41, 46, 51], [40, 41, 42]) == "+5.0, which is not significant."


def test_template_sentences_name_the_scans_own_objects_and_are_true(real_data, data):
    path = data["split_scans"](real_data)["train"][0]
    scan = data["_real_scan"](
        path, read_boxes_by_scan(real_data / "scannet/layouts.json")[path.stem]
    )
    labels = {item.id: plain_label(item.label) for item in scan.objects}
    centers = dict(zip(labels, boxes_of(scan.objects)[:, :2], strict=True))
    rows, compared = data["template_rows"](scan, 800), 0
    assert rows == data["template_rows"](scan, 800)
    for row in rows:
        assert [labels[anchor] for anchor in row["anchor_ids"]] == row["anchors_types"]
        if re.search("f[au]rthest", row["utterance"]) and len(row["anchor_ids"]) == 1:
            rivals = [i for i in labels if i and labels[i] == labels[row["target_id"]]]
            anchor = centers[row["anchor_ids"][0]]
            assert row["target_id"] == max(rivals, key=lambda i: math.dist(centers[i], anchor))
            compared += 1
    assert compared


def test_a_stand_in_fills_its_objects_box(real_data, data):
    boxes = read_boxes_by_scan(real_data / "scannet/layouts.json")
    lender, borrower = (
        data["_real_scan"](path, boxes[path.stem])
        for path in data["split_scans"](real_data)["train"][:2]
    )
    points, ids = data["StandIns"]([lender]).points_of(borrower.id, borrower.objects)
    assert set(ids) == {item.id for item in borrower.objects}
    for item, box in zip(borrower.objects, boxes_of(borrower.objects), strict=True):
        own = points[ids == item.id]
        assert (np.abs(own - box[:3]) <= 0.65 * box[3:] + 0.01).all()
        assert np.ptp(own, axis=0).max() > 0.7 * box[3:].max()
