"""Two tests side by side, and the file of rows that they are read from."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from mmlang3d.commands.cli import main
from mmlang3d.evaluation.rows import ScoredRow, read_scored_rows, write_scored_rows
from mmlang3d.experiments.comparison import differences, paired_interval, paired_rows
from mmlang3d.utils.errors import DataError

TEXTS = ["=1+1", "+a", "-b", "@c", "'quoted", 'a "b", c', "<script>alert(1)</script>", "café"]


def row(scan, number, is_right, text="the chair", group="easy"):
    prediction, scores = f"chair {int(is_right)}", {"accuracy": 100.0 * is_right}
    return ScoredRow(
        f"s{scan}", f"k{number}", text, "chair 1", prediction, is_right, (group,), scores
    )


def saved(path, rows):
    write_scored_rows(path, rows)
    return path


def test_a_run_does_not_differ_from_itself(tmp_path, capsys):
    rows = [row(n % 7, n, n % 3 == 0, group=("easy", "hard")[n % 2]) for n in range(60)]
    first, second = saved(tmp_path / "rows.csv", rows), saved(tmp_path / "b.csv", rows[::-1])
    found = differences(paired_rows(first, second))
    assert [(item.group, item.rows) for item in found] == [("all", 60), ("easy", 30), ("hard", 30)]
    assert all(item.a == item.b and item.low == item.high == 0 for item in found)
    assert main(["compare", str(tmp_path), str(second), "--out", str(tmp_path / "out")]) == 0
    assert "differ on 0 of 60 rows" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["index.html", "differences.csv"])
def test_a_comparison_replaces_only_a_comparison(tmp_path, name):
    rows = saved(tmp_path / "rows.csv", [row(0, 0, True)])
    words = ["compare", str(rows), str(rows), "--out", str(tmp_path)]
    assert main(words) == main(words) == 0
    (tmp_path / name).write_text("mine")
    assert main(words) == 1 and (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize("rows_in_a_scan", [1, 25])
def test_the_interval_is_the_binomial_one_when_scans_gain_as_wholes(rows_in_a_scan):
    # 30 of 100 scans gain on every row. More rows in a scan then add no evidence.
    scans = np.repeat(np.arange(100), rows_in_a_scan)
    interval = paired_interval(scans.astype(str), 100.0 * (scans < 30), 0.95)
    assert binom.interval(0.95, 100, 0.3) == (21, 39)
    assert interval == pytest.approx((21, 39), abs=1)


def test_one_scan_has_no_interval():
    assert paired_interval(["a", "a"], np.array([0.0, 100.0]), 0.95) == (None, None)


def test_sentences_stay_text_in_the_file_and_on_the_page(tmp_path):
    rows = [row(n, n, True, text) for n, text in enumerate(TEXTS)]
    first = saved(tmp_path / "a.csv", rows)
    assert read_scored_rows(first) == rows
    with first.open(encoding="utf-8-sig") as file:
        assert not any(record["text"][0] in "=+-@" for record in csv.DictReader(file))
    second = saved(tmp_path / "b.csv", [row(n, n, False, text) for n, text in enumerate(TEXTS)])
    assert main(["compare", str(first), str(second), "--out", str(tmp_path)]) == 0
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "Only A is right: 8" in page and "&lt;script&gt;" in page and "<script" not in page


def test_other_rows_and_newer_files_are_refused(tmp_path):
    rows = [row(0, 0, True), row(1, 1, False)]
    first = saved(tmp_path / "a.csv", rows)
    with pytest.raises(DataError, match="not tested on the same rows: 1 are in one alone"):
        paired_rows(first, saved(tmp_path / "b.csv", rows[:1]))
    with pytest.raises(DataError, match="no score in common"):
        others = [replace(item, scores={"Acc@0.5": 0.0}) for item in rows]
        paired_rows(first, saved(tmp_path / "b.csv", others))
    first.write_bytes(first.read_bytes().replace(b",1\r\n", b",2\r\n"))
    with pytest.raises(DataError, match=r"a\.csv.*format 2.*Upgrade"):
        read_scored_rows(first)
