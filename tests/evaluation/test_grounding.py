import json

import pytest

from mmlang3d.commands.cli import main
from mmlang3d.evaluation.submissions.export import export_captioning, export_grounding
from mmlang3d.evaluation.submissions.grounding import submission_record
from mmlang3d.geometry.boxes import pair_iou
from mmlang3d.utils.errors import DataError


def evaluate(capsys, pred, ann, scans):
    capsys.readouterr()
    assert main(["evaluate", "grounding", str(pred), "--ann", str(ann), "--scans", str(scans)]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.fixture
def gt(real_data):
    return real_data / "scanrefer/ScanRefer_filtered_val.json", real_data / "scannet/val_boxes"


def test_reproduces_the_expected_figures_also_with_integer_ids(real_data, gt, tmp_path, capsys):
    expected = json.loads((real_data / "scoring/expected.json").read_text())["grounding"]
    pred = real_data / "scoring/grounding_pred.json"
    assert evaluate(capsys, pred, *gt) == pytest.approx(expected, abs=0.01)
    rows = [
        row | {key: int(row[key]) for key in ("object_id", "ann_id")}
        for row in json.loads(pred.read_text())
    ]
    (tmp_path / "ints.json").write_text(json.dumps(rows))
    assert evaluate(capsys, tmp_path / "ints.json", *gt) == pytest.approx(expected, abs=0.01)


def test_a_missing_row_is_a_miss(real_data, gt, tmp_path, capsys):
    rows, scores = json.loads((real_data / "scoring/grounding_pred.json").read_text()), []
    for half in (rows[::2], rows[1::2]):
        (tmp_path / "half.json").write_text(json.dumps(half))
        scores.append(evaluate(capsys, tmp_path / "half.json", *gt)["Acc@0.25"])
    assert sum(scores) == pytest.approx(35.5806, abs=0.01)


def test_the_demos_submission_scores_as_it_did_in_testing(viewsrd_run, capsys):
    data, metrics = (
        viewsrd_run / "data",
        json.loads((viewsrd_run / "viewsrd/metrics.json").read_text()),
    )
    words = [
        "evaluate",
        "grounding",
        viewsrd_run / "viewsrd/predictions.json",
        "--ann",
        data / "referit3d/sr3d.csv",
    ]
    words += [
        "--scans",
        data / "scannet/store",
        "--split",
        data / "scannet/splits/scannetv2_val.txt",
    ]
    capsys.readouterr()
    assert main(list(map(str, words))) == 0
    scores = {k: v for k, v in json.loads(capsys.readouterr().out).items() if "accuracy" in k}
    assert scores["accuracy"] > 0 and scores == pytest.approx(
        {k: metrics[k] for k in scores}, abs=1e-3
    )


def test_iou_by_hand():
    assert pair_iou([0, 0, 0, 2, 2, 2], [1, 0, 0, 2, 2, 2]) == pytest.approx(1 / 3)
    assert pair_iou([0] * 6, [0] * 6) == 0


def test_export_refuses_what_a_server_would_score_wrongly(tmp_path):
    good, path = submission_record(("s", 1, "0"), [0, 0, 0, 2, 4, 6], ()), tmp_path / "pred.zip"
    assert good["bbox"][:5] == [[1, 2, 3], [1, -2, 3], [-1, -2, 3], [-1, 2, 3], [1, 2, -3]]
    for records, message in (
        ([good | {"object_id": 1}], "must be strings"),
        ([good | {"bbox": good["bbox"][::-1]}], "benchmark's order"),
        ([good, good], "more than one sentence"),
        ([good], "only 1 of the 2"),
    ):
        with pytest.raises(DataError, match=message):
            export_grounding(records, path, expected=2)
    with pytest.raises(DataError, match="between sos and eos"):
        export_captioning({"s": [{"caption": "a bed", "box": good["bbox"]}]}, path)
    assert not path.exists()
