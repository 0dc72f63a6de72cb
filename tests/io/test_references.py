import csv
import io
import json
import shutil
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmlang3d.io import read_references, read_scan
from mmlang3d.io.annotations.descriptions import join_descriptions, references_by_scan
from mmlang3d.io.scannet.metadata import read_split
from mmlang3d.utils.errors import DataError, MissingDataError

HEADER = ["scan_id", "target_id", "utterance", "tokens", "stimulus_id", "instance_type"]
ROWS = [
    ["room_0", "5", "Left bin; it's gray, né", "['left', 'grey']", "room_0-bin-3-5-1-2", "bin"],
    ["room_0", "0", 'the "big" one', "['big']", "room_0-trash_can-2-0-7", "trash can"],
]


def table(header=HEADER, rows=ROWS, **options):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n", **options}).writerows([header, *rows])
    return stream.getvalue()


def read(tmp_path, content):
    path = tmp_path / "sentences.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [replace(reference, place="") for reference in read_references(path)]


def test_fields_by_hand(tmp_path):
    hard, easy = read(tmp_path, table())
    assert (hard.scan_id, hard.target_id, hard.tokens) == ("room_0", 5, ("left", "grey"))
    assert hard.caption_tokens == ("left", "bin", ";", "it", "'", "s", "gray", ",", "n", "é")
    assert (hard.is_hard, hard.is_view_dependent, hard.distractor_ids) == (True, True, (1, 2))
    assert (easy.is_hard, easy.is_view_dependent, easy.text) == (False, False, 'the "big" one')


RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
FORMS = {
    "bom": table().encode("utf-8-sig"),
    "utf-16": table().encode("utf-16"),
    "crlf": table(lineterminator="\r\n"),
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "upper-case header": table([name.upper() for name in HEADER]),
    "title": "Exported sentences\n\n" + table(),
    "bracketed title": "[draft] sentences\n" + table(),
    "empty rows": table(rows=[[], ROWS[0], [""] * 6, ROWS[1], []]),
    "other columns": table(["note", *HEADER[::-1]], [["x", *row[::-1]] for row in ROWS]),
    "float ids": table().replace(",5,", ",5.0,"),
    "json": json.dumps(RECORDS, indent=1),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_the_way_a_file_was_saved_makes_no_difference(tmp_path, content):
    assert read(tmp_path, content) == read(tmp_path, table())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table().replace(",5,", ",5.5,"), "line 2: the object id must be a whole number"),
        (table().replace("['big']", "__import__('os').getcwd()"), "line 3: tokens must be a list"),
        (table().replace("bin-3", "bin-4"), "line 2: stimulus_id"),
        (table() + 'room_0,1,"cut off', "line 4: broken quoting"),
        (table() + "room_0,1\n", "line 4: no value for utterance"),
        (table() + "room_0,1,a,b,c,d,e\n", "line 4: 7 cells under 6 columns"),
        (table().replace("target_id", "goal"), "no header .* target_id or object_id"),
        (table().encode("cp1252"), "line 2: not utf-8"),
        ('[{"scene_id": "a",', "line 1, column 19: not valid JSON"),
        ("[3]", "record 1: expected an object"),
        ("[" * 100_000, "not usable JSON"),
    ],
    ids=range(11),
)
def test_faults_name_file_place_and_cause(tmp_path, content, message):
    with pytest.raises(DataError, match=f"sentences.csv.*{message}"):
        read(tmp_path, content)


@given(st.integers(0, len(table())), st.integers(0, 9), st.text('",\n[]{}\\\0-x', max_size=4))
def test_damage_gives_rows_or_a_data_error(tmp_path_factory, start, cut, inserted):
    for text in (table(), json.dumps(RECORDS)):
        with suppress(DataError):
            rows = read(
                tmp_path_factory.getbasetemp(), text[:start] + inserted + text[start + cut :]
            )
            assert all(row.text and row.target_id >= 0 for row in rows)


def test_decomposed_accents_give_the_same_words(tmp_path):
    decomposed, composed = (read(tmp_path, table().replace("é", e))[0] for e in ("e\u0301", "é"))
    assert decomposed.caption_tokens == composed.caption_tokens


@pytest.mark.parametrize("text", ["", "// sentences\n[]"])
def test_a_broken_json_file_is_not_taken_for_a_table(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(DataError, match="line 1, column 1: not valid JSON"):
        read_references(tmp_path / "a.json")


def test_a_missing_data_set_says_how_to_get_it(tmp_path):
    for name, site in (("ScanRefer_filtered_val.json", "daveredrum"), ("nr3d.csv", "referit3d")):
        with pytest.raises(MissingDataError, match=f"{name} is missing.*{site}"):
            read_references(tmp_path / name)


@pytest.mark.parametrize("text", ["b\na\n", "a\r\n\r\nb", '["b", "a"]'])
def test_split_lists_in_each_form(tmp_path, text):
    (tmp_path / "split.txt").write_text(text)
    assert read_split(tmp_path / "split.txt") == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "counts"),
    [("nr3d_test", (7485, 3816, 2478)), ("sr3d_test_part", (7792, 2568, 284))],
)
def test_real_referit3d_counts(real_data, name, counts):
    rows = read_references(real_data / f"referit3d/{name}.csv")
    assert (
        len(rows),
        sum(r.is_hard for r in rows),
        sum(r.is_view_dependent for r in rows),
    ) == counts


def test_real_scanrefer_counts(real_data):
    rows = read_references(real_data / "scanrefer/ScanRefer_filtered_val.json")
    assert (len(rows), len({(r.scan_id, r.target_id) for r in rows})) == (9508, 2068)


def test_an_unknown_object_or_another_label_is_refused(rooms):
    rows = references_by_scan(rooms / "scanrefer/ScanRefer_filtered_val.json")["valroom0000_00"]
    objects = read_scan(rooms / "scannet/store/valroom0000_00.npz").objects
    with pytest.raises(DataError, match="record 1: unknown object id: no object 99 of valroom0000"):
        join_descriptions([replace(rows[0], target_id=99)], objects)
    wrong = [replace(rows[0], target_label="piano")]
    with pytest.raises(DataError, match=r"record 1: label mismatch: .* 'piano'"):
        join_descriptions(wrong, objects)
    assert list(join_descriptions(wrong, objects, check_labels=False)) == [0]


def test_the_older_labelling_of_a_real_scan_is_refused(real_data, tmp_path):
    source = real_data / "scannet/scans/scene0000_00"
    older = real_data / "awkward/scene0000_00.older.aggregation.json"
    for path in source.iterdir():
        shutil.copyfile(older if "aggregation" in path.name else path, tmp_path / path.name)
    for name in (
        "scanrefer/ScanRefer_filtered_train_sampled1000.json",
        "referit3d/sr3d_train_part.csv",
    ):
        rows = references_by_scan(real_data / name)["scene0000_00"]
        assert join_descriptions(rows, read_scan(source).objects)
        with pytest.raises(DataError, match="label mismatch"):
            join_descriptions(rows, read_scan(tmp_path).objects)
