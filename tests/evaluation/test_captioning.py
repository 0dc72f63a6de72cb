import json
import os
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest

from mmlang3d.commands.cli import main
from mmlang3d.evaluation.functional.captioning import CaptionedScan, caption_scores, shuffled_cider
from mmlang3d.evaluation.functional.meteor import meteor_scores
from mmlang3d.evaluation.submissions.captioning import read_submission
from mmlang3d.geometry.boxes import box_corners
from mmlang3d.io import read_references, read_scan
from mmlang3d.structures import boxes_of
from mmlang3d.utils.errors import DataError

needs_java = pytest.mark.skipif(
    not shutil.which("java") and not os.environ.get("CI"), reason="needs Java"
)


def cubes(*xs):
    return np.array([(x, 0.0, 0, 1, 1, 1) for x in xs]).reshape(-1, 6)


SENTENCES = ["a red chair by the door", "one blue sofa under some windows"]
PERFECT = CaptionedScan(
    cubes(0, 5),
    SENTENCES,
    cubes(0, 5),
    [7, 3],
    {7: [SENTENCES[0].split()], 3: [SENTENCES[1].split()]},
)


def evaluate(capsys, pred, ann, scans, *options):
    assert (
        main(
            [
                "evaluate",
                "captioning",
                str(pred),
                "--ann",
                str(ann),
                "--scans",
                str(scans),
                *options,
            ]
        )
        == 0
    )
    return json.loads(capsys.readouterr().out)


@needs_java
def test_real_submission_gives_the_expected_figures(real_data, capsys):
    files = (
        "scoring/captioning_pred.json",
        "scanrefer/ScanRefer_filtered_val.json",
        "scannet/val_boxes",
    )
    expected = json.loads((real_data / "scoring/expected.json").read_text())["captioning"]
    assert evaluate(capsys, *(real_data / name for name in files)) == pytest.approx(
        expected, abs=0.01
    )


def test_a_missed_object_scores_as_an_empty_caption():
    scores = caption_scores([replace(PERFECT, boxes=cubes(0, 5.5))], meteor=False)  # IoU 1 and 1/3
    assert (scores["matched@0.25"], scores["matched@0.5"]) == (2, 1)
    assert (scores["CIDEr@0.25"], scores["CIDEr@0.5"]) == pytest.approx((1000, 500))
    missed = (1 + 1.2**2) * (2 / 8) / (2 / 8 + 1.2**2)  # "sos eos" against eight words
    assert scores["ROUGE-L@0.5"] == pytest.approx(100 * (1 + missed) / 2)


def test_a_box_goes_to_its_closest_object_even_an_undescribed_one():
    scan = CaptionedScan(cubes(0.3), ["x"], cubes(0, 0.4), [0, 1], {0: [("a",)]})
    assert scan.matched_captions(0.25) == {0: None}


def test_an_object_takes_its_best_box_and_the_threshold_is_strict():
    scan = CaptionedScan(cubes(0.3, 0, 0.2), ["x", "y", "z"], cubes(0), [4], {4: [("a",)]})
    assert scan.matched_captions(0.25) == {4: "y"}
    assert scan.matched_captions(1.0) == {4: None}


def test_markers_newlines_and_separators_make_no_difference():
    odd = replace(
        PERFECT, captions=["sos a red\nchair ||| by the  door eos", f" {SENTENCES[1]}\r\n"]
    )
    assert caption_scores([odd], meteor=False) == caption_scores([PERFECT], meteor=False)


def test_the_control_deals_captions_at_random():
    assert 300 < shuffled_cider([PERFECT], 0.25, rounds=40) < 700


@needs_java
@pytest.mark.slow
def test_meteor_survives_awkward_text_and_a_comma_locale(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
    references = [["a red\nchair"], ["the ||| café"]]
    sets = [["a red chair", "the café"], ["a\r\nred ||| chair", "the\u2028café"], ["", "x"]]
    assert meteor_scores(references, sets, timeout=300) == [1, 1, 0]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "no `java` on PATH"),
        ("echo out of heap >&2; exit 1", "out of heap"),
        ("while read line; do echo Error; done", "Java failed"),
        ("/bin/sleep 60 & wait", "no result within 1 s"),
    ],
)
def test_a_bad_java_costs_only_meteor(tmp_path, monkeypatch, package_log, script, message):
    if script:
        (tmp_path / "java").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "java").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    started = time.monotonic()
    assert caption_scores([PERFECT], meteor_timeout=1) == caption_scores([PERFECT], meteor=False)
    assert time.monotonic() - started < 50  # it did not sit out the sleep
    assert message in package_log[-1]


@pytest.mark.parametrize("scans", ["store", "scans"])
def test_a_scan_left_out_counts_as_missed(rooms, tmp_path, capsys, package_log, scans):
    ann, room = rooms / "scanrefer/ScanRefer_filtered_val.json", "valroom0000_00"
    texts = {r.target_id: " ".join(r.tokens) for r in read_references(ann) if r.scan_id == room}
    corners = box_corners(boxes_of(read_scan(rooms / f"scannet/store/{room}.npz").objects))
    pred, split = tmp_path / "pred.json", tmp_path / "split.txt"
    pred.write_text(
        json.dumps({room: [{"caption": t, "box": corners[i].tolist()} for i, t in texts.items()]})
    )
    split.write_text(room)
    arguments = (capsys, pred, ann, rooms / "scannet" / scans, "--no-meteor")
    whole = evaluate(*arguments)
    assert "leaves out 2 of the 3" in package_log[-1]
    alone = evaluate(*arguments, "--split", str(split))
    assert whole["matched@0.5"] == alone["matched@0.5"] == len(texts)
    assert alone["ROUGE-L@0.5"] == 100 > whole["ROUGE-L@0.5"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([], "expected an object"),
        ({"a": [{"box": [[0] * 3] * 8}]}, "a, detection 0: needs a caption"),
        ({"a": [{"caption": "x", "box": [0] * 6}]}, "a, detection 0: box must be 8 corners"),
        ({"a": [{"caption": "x", "box": [[float("nan")] * 3] * 8}]}, "finite"),
    ],
)
def test_a_bad_submission_is_named(tmp_path, content, message):
    (tmp_path / "pred.json").write_text(json.dumps(content))
    with pytest.raises(DataError, match=f"pred.json.*{message}"):
        read_submission(tmp_path / "pred.json")
