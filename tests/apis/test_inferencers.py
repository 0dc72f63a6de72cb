import json
import shutil
from collections import Counter

import numpy as np
import pytest
import torch
import trimesh
from support import config_path, metrics_in, run

from mmlang3d import apis
from mmlang3d.commands.cli import main
from mmlang3d.io import read_references, read_scan, sources
from mmlang3d.io.formats.clouds import read_cloud
from mmlang3d.io.formats.ply import read_ply
from mmlang3d.utils.errors import DataError, UserError

ROOM = "valroom0000_00"
SENTENCE = "the chair that is near the bed"


def column(result, key):
    return np.array([item[key] for item in result["objects"]])


def infer(*words):
    return main(["infer", *map(str, words)])


@pytest.fixture(scope="module")
def captioner(cac_run):
    return apis.CaptionInferencer(weights=cac_run / "cac/model.pth")


@pytest.fixture
def folder(demo_rooms):
    return demo_rooms / "data/scannet/scans" / ROOM


@pytest.fixture
def bare(folder):
    return folder / f"{ROOM}_vh_clean_2.ply"


def test_the_real_scan_gives_the_same_boxes_in_every_form(real_data, captioner, tmp_path):
    original = real_data / "scannet/scans/scene0000_00/scene0000_00_vh_clean_2.ply"
    mesh, to_y_up = read_ply(original), np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    copy = trimesh.Trimesh(mesh.points, mesh.triangles, vertex_colors=mesh.colors, process=False)
    copy.export(tmp_path / "text.ply", encoding="ascii")
    copy.export(tmp_path / "scene.glb")
    copy.vertices = mesh.points @ to_y_up * 1000
    copy.export(tmp_path / "y-up.ply")
    first, *others = captioner([original, tmp_path / "text.ply", tmp_path / "scene.glb"])[
        "predictions"
    ]
    (turned,) = captioner(tmp_path / "y-up.ply", up="y", units="mm")["predictions"]
    for item in turned["objects"]:
        item["center"], item["size"] = (
            to_y_up @ item["center"] / 1000,
            abs(to_y_up) @ item["size"] / 1000,
        )
    assert len(first["objects"]) > 3 and "only seen generated rooms" in first["warnings"][0]
    for other in (*others, turned):
        assert column(other, "caption").tolist() == column(first, "caption").tolist()
        for key in ("center", "size"):
            np.testing.assert_allclose(column(other, key), column(first, key), atol=1e-3)


def test_inference_equals_testing_and_returns_to_the_raw_frame(
    cac_run, captioner, folder, bare, tmp_path
):
    (result,) = captioner(folder, tmp_path)["predictions"]
    tested = json.loads((cac_run / "cac/predictions.json").read_text())[ROOM]
    assert [f"sos {text} eos" for text in column(result, "caption")] == [
        e["caption"] for e in tested
    ]
    alignment = read_scan(folder).alignment
    aligned = column(result, "corners") @ alignment[:3, :3].T + alignment[:3, 3]
    np.testing.assert_allclose(aligned, [entry["box"] for entry in tested], atol=1e-4)
    np.testing.assert_allclose(
        read_cloud(tmp_path / "scene_points.ply").points, read_ply(bare).points, atol=1e-5
    )
    assert json.loads((tmp_path / "result.json").read_text()) == result


def test_in_a_folder_a_bad_scan_stops_no_other(cac_run, folder, bare, tmp_path, package_log):
    shutil.copytree(folder, tmp_path / "in" / ROOM)
    shutil.copy(bare, tmp_path / "in/b.ply")
    shutil.copy(bare, tmp_path / "in/c_vh_clean_2.ply")
    shutil.copy(bare, tmp_path / "in/b.glb")
    (tmp_path / "in/notes.txt").write_text("not a scan")
    assert (
        infer(
            "caption",
            tmp_path / "in",
            "--checkpoint",
            cac_run / "cac/model.pth",
            "--out",
            tmp_path / "out",
            "--no-pictures",
        )
        == 1
    )
    assert sorted(p.parent.name for p in tmp_path.glob("out/*/result.json")) == [
        "b.ply",
        "c_vh_clean_2",
        ROOM,
    ]
    assert any("b.glb" in message for message in package_log)


def test_ten_sentences_read_detect_and_encode_once(both_runs, bare, monkeypatch):
    texts = [row.text for row in read_references(both_runs / "data/referit3d/sr3d.csv")][:10]
    ground = apis.GroundingInferencer(
        weights=both_runs / "viewsrd/model.pth",
        detector=both_runs / "cac/model.pth",
        srd=config_path("srd-rules"),
    )
    calls = Counter()
    monkeypatch.setattr(
        sources, "read_cloud", lambda *given: calls.update(["read"]) or read_cloud(*given)
    )
    parts = {
        "detect": ground.detector.model,
        "objects": ground.model.object_encoder,
        "scene": ground.model.scene_module,
    }
    for name, part in parts.items():
        part.register_forward_hook(lambda *_, name=name: calls.update([name]))
    (together,) = ground(bare, texts)["predictions"]
    assert calls == dict.fromkeys(["read", *parts], 1)
    assert together["queries"] == [
        ground(bare, text)["predictions"][0]["queries"][0] for text in texts
    ]
    scores = column(together, "score")
    assert (np.diff(scores) <= 0).all()
    assert together["decoupled"] and together["anchors"] and "detections" in together["candidates"]


def test_objects_come_from_labels_or_a_file_of_boxes(viewsrd_run, folder, bare, tmp_path):
    shared = [
        SENTENCE,
        "--checkpoint",
        viewsrd_run / "viewsrd/model.pth",
        "--no-srd",
        "--no-pictures",
        "--out",
    ]
    assert infer("ground", bare, *shared, tmp_path) == 0
    assert "starter-cac" in json.loads((tmp_path / "result.json").read_text())["candidates"]
    assert infer("ground", folder, *shared, tmp_path / "a") == 0
    assert (
        infer("ground", folder, *shared, tmp_path / "b", "--boxes", tmp_path / "a/result.json") == 0
    )
    a, b = (json.loads((tmp_path / name / "result.json").read_text()) for name in "ab")
    assert a["candidates"] == "labels" and len(a["objects"]) == len(read_scan(folder).objects)
    corners = [column(r, "corners")[column(r, "id").argsort()] for r in (a, b)]
    np.testing.assert_allclose(*corners, atol=1e-4)


def test_wrong_checkpoints_and_sentences_are_explained(both_runs, folder):
    with pytest.raises(UserError, match="not a checkpoint of a captioner"):
        apis.CaptionInferencer(weights=both_runs / "viewsrd/model.pth")
    with pytest.raises(UserError, match="not a checkpoint of a grounding"):
        apis.GroundingInferencer(weights=both_runs / "cac/model.pth")
    ground = apis.GroundingInferencer(weights=both_runs / "viewsrd/model.pth", srd=False)
    for text, message in ((" ?", "no words"), ("a " * 3000, "limit"), ("a \udcff", "Unicode")):
        with pytest.raises(UserError, match=message):
            ground(folder, text)
    assert ground(folder, "\u6905\u5b50 " * 40)["predictions"][0]["objects"]
    with pytest.raises(UserError, match="802 tokens, and this model reads 128"):
        ground(folder, "\u6905\u5b50 " * 400)


def test_a_checkpoints_settings_run_no_code_and_name_no_server(viewsrd_run, tmp_path):
    checkpoint, path = (
        torch.load(viewsrd_run / "viewsrd/model.pth", weights_only=True),
        tmp_path / "a.pth",
    )
    settings = checkpoint["meta"]["mmlang3d_settings"]
    checkpoint["meta"]["cfg"] = f"open({str(tmp_path / 'ran')!r}, 'w')"
    settings["decoupler"]["llm"] = {
        "type": "ServedLanguageModel",
        "name": "x",
        "base_url": "unused",
    }
    settings["model"]["text_encoder"]["name"] = str(tmp_path / "no-such-model")
    checkpoint["meta"]["dataset_meta"].pop("decoupled_by", None)
    torch.save(checkpoint, path)
    loaded = apis.load_model(path)
    assert "Served" not in str(loaded.decoupler) and "--srd" in loaded.decoupler_note
    settings["pipeline"].append({"type": "os.makedirs", "name": str(tmp_path / "ran")})
    torch.save(checkpoint, path)
    with pytest.raises(DataError, match=r"os\.makedirs"):
        apis.load_model(path)
    assert not (tmp_path / "ran").exists()


def test_a_zipped_submission_scores_as_it_did_in_testing(cac_run, tmp_path, capsys):
    data, option = cac_run / "data", {"test_evaluator.0.submission_file": tmp_path / "pred.zip"}
    assert run("test", "cac-small_scst", data, tmp_path, cac_run / "cac/model.pth", **option) == 0
    words = [
        "evaluate",
        "captioning",
        tmp_path / "pred.zip",
        "--no-meteor",
        "--scans",
        data / "scannet/store",
    ]
    capsys.readouterr()
    assert (
        main(list(map(str, [*words, "--ann", data / "scanrefer/ScanRefer_filtered_val.json"]))) == 0
    )
    scores, metrics = json.loads(capsys.readouterr().out), metrics_in(tmp_path)
    assert scores["matched@0.25"] > 0 and scores["ROUGE-L@0.25"] > 0
    assert scores == pytest.approx({k: metrics[k] for k in scores}, abs=1e-3)


def test_another_geometry_than_the_checkpoints_is_refused(cac_run, tmp_path, capsys):
    words = ("test", "cac-small_scst", cac_run / "data", tmp_path, cac_run / "cac/model.pth")
    changed = {"model.caption_head.context.attention.c": 3.0}
    assert run(*words, **changed) == 1
    assert "caption_head.context.attention.c" in capsys.readouterr().err
    assert run(*words, **changed, allow_changed_model=True) == 0


def test_a_failed_export_keeps_the_scores(cac_run, tmp_path):
    (tmp_path / "taken").write_text("a file, where a folder should be")
    option = {"test_evaluator.0.submission_file": tmp_path / "taken/pred.json"}
    words = ("test", "cac-small_scst", cac_run / "data", tmp_path, cac_run / "cac/model.pth")
    assert run(*words, **option) == 1
    assert metrics_in(tmp_path)["CIDEr@0.25"] == metrics_in(cac_run / "cac")["CIDEr@0.25"]
