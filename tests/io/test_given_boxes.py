"""Boxes that a user gives with a scan."""

import json

import pytest

from mmlang3d.io.annotations.boxes import box_rows, check_boxes_serve, read_boxes_of_scan
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.files import write_json

BOX = {"center": [0, 0, 0], "size": [1, 1, 1], "score": 0.01}


@pytest.mark.parametrize(
    ("result", "score"),
    [
        ({"objects": [BOX]}, 0.01),
        ({"sentence": "a bed", "objects": [BOX]}, 1),
        ({"sentence": "a bed", "objects": [BOX | {"detection_score": 0.7}]}, 0.7),
    ],
)
def test_an_answers_probability_is_no_detection_score(tmp_path, result, score):
    write_json(tmp_path / "result.json", result)
    assert read_boxes_of_scan(tmp_path / "result.json", "room")[0].score == score
    assert box_rows([BOX | {"detection_score": 0.7}], "boxes")[0].score == 0.7


@pytest.mark.parametrize("content", [[BOX], {"scan": "a.ply", "objects": [BOX]}])
def test_one_scans_boxes_do_not_serve_several(tmp_path, content):
    (path := tmp_path / "boxes.json").write_text(json.dumps(content))
    check_boxes_serve(path, ["a"])
    for boxes in (path, [BOX]):
        with pytest.raises(DataError, match="boxes of one scan, but there are 2"):
            check_boxes_serve(boxes, ["a", "b"])
    write_json(path, {"a": [BOX], "b": [BOX]})
    check_boxes_serve(path, ["a", "b"])
    with pytest.raises(DataError, match="named a"):
        check_boxes_serve(path, ["a", "a"])
