"""pred_val.json and corpus_val.json."""

import json

import pytest

from mmlang3d.commands.cli import main
from mmlang3d.evaluation.functional.captioning import caption_scores
from mmlang3d.evaluation.submissions.captioning import join_submission

TEXTS = {0: "a red chair by the table .", 1: "the bed is under a window .", 2: "a lamp stands ."}
NAMES = {0: "office_chair", 1: "bed", 2: "lamp"}
CORPUS = {f"room|{n}|{NAMES[n]}": [f"sos {text} eos"] for n, text in TEXTS.items()}


@pytest.fixture
def score(tmp_path, capsys):
    rows = [
        {"scene_id": "room", "object_id": str(n), "object_name": NAMES[n], "description": text}
        for n, text in TEXTS.items()
    ]

    def score(predictions, sentences=rows):
        files = tmp_path / "pred_val.json", tmp_path / "val.json"
        for path, content in zip(files, (predictions, sentences), strict=True):
            path.write_text(json.dumps(content, indent=4))
        failed = main(["evaluate", "captioning", f"{files[0]}", f"--ann={files[1]}", "--no-meteor"])
        printed = capsys.readouterr()
        return printed.err if failed else json.loads(printed.out)

    return score


def test_captions_are_joined_by_key_and_not_by_order(score):
    backwards = dict(reversed(CORPUS.items()))
    perfect = {"CIDEr": 1000, "BLEU-4": 100, "ROUGE-L": 100, "matched": 3}
    assert score(backwards) == pytest.approx(perfect) and score(backwards, CORPUS) == score(CORPUS)


def test_an_object_that_is_left_out_is_a_miss(score):
    absent = score({key: texts for key, texts in CORPUS.items() if "lamp" not in key})
    assert absent == score(CORPUS | {"room|2|lamp": ["sos eos"]})
    assert absent["matched"] == 2 and absent["CIDEr"] == pytest.approx(2000 / 3, abs=0.01)


@pytest.mark.parametrize(
    ("predictions", "fault"),
    [
        ({"room|1|bed": ["sos a eos", "sos b eos"]}, "corpus_val.json"),
        ({"room|1|lamp": ["sos a eos"]}, "label mismatch"),
        ({"room|1": ["sos a eos"]}, "scene|object id|object name"),
        ({"hall|1|bed": ["sos a eos"]}, "none of the 3"),
        ({"room": []}, "give --scans"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(score, predictions, fault):
    assert fault in score(predictions)


def test_real_captions_score_as_they_do_with_their_boxes(real_data, score):
    sentences = real_data / "scanrefer/ScanRefer_filtered_val.json"
    files = real_data / "scoring/captioning_pred.json", sentences, real_data / "scannet/val_boxes"
    scans = dict(list(join_submission(*files).items())[:20])
    rows = [row for row in json.loads(sentences.read_text()) if row["scene_id"] in scans]
    names = {(row["scene_id"], int(row["object_id"])): row["object_name"] for row in rows}
    predictions = {
        f"{scan_id}|{object_id}|{names[scan_id, object_id]}": [caption or "sos eos"]
        for scan_id, scan in scans.items()
        for object_id, caption in scan.matched_captions(0.5).items()
    }
    boxed = caption_scores(list(scans.values()), [0.5], meteor=False)
    expected = {name.removesuffix("@0.5"): value for name, value in boxed.items()}
    assert score(predictions, rows) == pytest.approx(expected, abs=1e-3)
