"""Imported weights give what Vote2Cap-DETR++'s own code gives under the same weights."""

import hashlib
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import torch
import trimesh
from mmdet3d.structures import Det3DDataSample, PointData
from mmengine.structures import InstanceData
from mmlang3d.cac.beam_search import beam_search
from mmlang3d.cac.detector import scene_features
from mmlang3d.cac.importer import import_vote2cap
from support import run, weights_of
from zoo.baseline_files import WORDS, baseline_weights, save_as_baseline, save_vocabulary

from mmlang3d.apis import CaptionInferencer
from mmlang3d.apis.loading import load_model
from mmlang3d.commands.cli import main
from mmlang3d.compat.depth_boxes import to_depth_boxes
from mmlang3d.datasets.transforms import LoadStoredScan
from mmlang3d.io.store import read_stored_scan, write_stored_scan
from mmlang3d.utils.errors import DataError, MissingDataError
from mmlang3d.zoo import index
from mmlang3d.zoo.named import named_checkpoint

EOS = 3


@pytest.fixture(scope="module")
def baseline(parity):
    return dict(np.load(parity / "vote2cap/generated_room.npz"))


@pytest.fixture(scope="module")
def files(parity, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vote2cap")
    save_as_baseline(folder / "baseline.pth", baseline_weights(parity / "vote2cap"))
    words = ["--vocabulary", save_vocabulary(folder / "words.json"), "--out", folder / "ours.pth"]
    assert (
        main(["zoo", "import", "vote2cap-detr++", *map(str, [folder / "baseline.pth", *words])])
        == 0
    )
    return folder


@pytest.fixture(scope="module")
def model(files):
    return load_model(files / "ours.pth", device="cpu").model.requires_grad_(False)


@pytest.fixture(scope="module")
def inputs(baseline):
    return {"points": [torch.from_numpy(baseline["vertex_features"][baseline["sample"]])]}


@pytest.fixture(scope="module")
def output(model, inputs):
    return model.extract_feat(inputs)


def until_end(words):
    words = list(map(int, words))
    return words[: words.index(EOS)] if EOS in words else words[:31]


def test_boxes(baseline, model, output):
    for name, ours, tolerance in (
        ("token_xyz", output.token_xyz, 0),
        ("votes", output.queries.votes, 1e-4),
        ("query_xyz", output.decoded.positions[-1], 1e-4),
        ("centers", output.boxes[-1, ..., :3], 5e-4),
        ("sizes", output.boxes[-1, ..., 3:], 5e-4),
        ("class_logits", output.logits[-1], 3e-3),
        ("class_probs", output.logits[-1].softmax(-1)[..., :-1], 5e-4),
        ("objectness", 1 - output.logits[-1].softmax(-1)[..., -1], 5e-4),
    ):
        np.testing.assert_allclose(ours[0], baseline[name], rtol=0, atol=tolerance, err_msg=name)
    kept = np.flatnonzero(baseline["survives_nms"] & (baseline["objectness"] > 0.05))
    assert sorted(model.detector.select(output)[0].query_indices.tolist()) == kept.tolist()


def test_captions(baseline, model, output):
    head, queries = model.caption_head, torch.from_numpy(baseline["caption_queries"]).long()
    prefix, memory = head(scene_features(output), torch.stack([0 * queries, queries], 1))
    np.testing.assert_allclose(prefix, baseline["caption_prefix"], rtol=0, atol=5e-4)
    greedy = beam_search(head.language_model, prefix, memory, 1, head.max_length)[0][:, 0]
    assert list(map(until_end, greedy)) == list(map(until_end, baseline["greedy_words"]))
    assert head.predict(scene_features(output), torch.stack([0 * queries, queries], 1)) == [
        " ".join(head.vocabulary.decode(until_end(words))) for words in baseline["beam_words"]
    ]


def test_losses(baseline, model, inputs, monkeypatch):
    ids = torch.from_numpy(baseline["gt_object_ids"]).long()
    texts = [[[WORDS[word] for word in until_end(words)]] for words in baseline["gt_words"]]
    sample = Det3DDataSample(metainfo={"descriptions": dict(zip(ids.tolist(), texts, strict=True))})
    sample.gt_instances_3d = InstanceData(
        bboxes_3d=to_depth_boxes(baseline["gt_boxes"]),
        labels_3d=torch.from_numpy(baseline["gt_labels"]).long(),
        object_ids=ids,
        instance_ids=ids + 1,
    )
    sample.gt_pts_seg = PointData(
        pts_instance_mask=torch.from_numpy(baseline["vertex_instances"][baseline["sample"]]).long(),
        pts_semantic_mask=torch.from_numpy(baseline["vertex_classes"][baseline["sample"]]).long(),
    )
    monkeypatch.setattr(model.detector, "training", True)  # keeps every layer's boxes
    losses = {name: value.item() for name, value in model.loss(inputs, [sample]).items()}
    theirs = {name: baseline[name].item() for name in baseline if name.startswith("loss_")}
    del theirs["loss_angle"]
    assert len(theirs) == 7 and losses == pytest.approx(theirs, rel=1e-5)


def test_the_raw_mesh_gives_the_baselines_features(baseline, rooms, tmp_path):
    folder = tmp_path / "scans/scene0000_00"
    folder.mkdir(parents=True)
    mesh = trimesh.Trimesh(
        baseline["mesh_points"],
        baseline["mesh_triangles"],
        vertex_colors=baseline["mesh_colors"],
        process=False,
    )
    mesh.export(folder / "scene0000_00_vh_clean_2.ply")
    numbers = " ".join(map(repr, baseline["alignment"].ravel().tolist()))
    (folder / "scene0000_00.txt").write_text(f"axisAlignment = {numbers}\n")
    assert main(["create_data", "scannet", str(tmp_path), "--out", str(tmp_path / "store")]) == 0
    (path,) = (tmp_path / "store").glob("scene0000_00.*")
    load = LoadStoredScan(["color", "vote2cap_normal", "height"])
    points = load({"scan_path": path})["points"].tensor
    np.testing.assert_allclose(points, baseline["vertex_features"], rtol=0, atol=1e-5)

    write_stored_scan(replace(read_stored_scan(path), features={}), path)
    with pytest.raises(DataError, match="on the raw meshes again"):
        load({"scan_path": path})


def test_a_detector_alone_imports_and_other_variants_are_refused(files, baseline, tmp_path):
    weights = torch.load(files / "baseline.pth", weights_only=False)["model"]
    detector = {k: v for k, v in weights.items() if "captioner" not in k and "m_proj" not in k}
    assert len(detector) == 358
    import_vote2cap(save_as_baseline(tmp_path / "detector.pth", detector), tmp_path / "out.pth")
    points = np.hstack([baseline["mesh_points"], baseline["mesh_colors"]])
    found = CaptionInferencer(weights=tmp_path / "out.pth")(points)["predictions"][0]["objects"]
    assert found and all(item["caption"] == item["label"] for item in found)

    first = "detector.tokenizer.mlp_module.layer0.conv.weight"
    for changed, message in (
        (detector | {first: torch.zeros(64, 135, 1, 1)}, "multi-view"),
        ({k: v for k, v in detector.items() if "revoting" not in k}, "earlier Vote2Cap-DETR"),
        ({"weight": torch.zeros(1)}, "not a checkpoint of"),
    ):
        with pytest.raises(DataError, match=message):
            import_vote2cap(save_as_baseline(tmp_path / "other.pth", changed), tmp_path / "no.pth")


@pytest.fixture
def served(files, tmp_path, monkeypatch):
    """The baseline's files on a server of our own, in place of the zoo's addresses."""
    folder = tmp_path / "served"
    folder.mkdir()
    shutil.copy(files / "words.json", folder)
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, name = f"http://127.0.0.1:{server.server_port}", "vote2cap-detr++_scanrefer"
        digest = hashlib.sha256((folder / "words.json").read_bytes()).hexdigest()
        monkeypatch.setenv("MMLANG3D_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(index, "VOCABULARY_URL", f"{url}/words.json")
        monkeypatch.setattr(index, "VOCABULARY_SHA256", digest)
        monkeypatch.setitem(
            index.ENTRIES, name, replace(index.ENTRIES[name], url=f"{url}/baseline.pth")
        )
        yield folder
        server.shutdown()


def test_a_name_is_fetched_once_and_a_failure_says_what_to_do(files, served):
    with pytest.raises(MissingDataError, match=r"baseline\.pth as FILE .* zoo import"):
        named_checkpoint("vote2cap-detr++_scanrefer")
    shutil.copy(files / "baseline.pth", served)
    path = named_checkpoint("vote2cap-detr++_scanrefer")
    shutil.rmtree(served)
    assert load_model("vote2cap-detr++_scanrefer").path == path


def test_cac_fine_tunes_from_the_name(files, served, rooms, tmp_path):
    shutil.copy(files / "baseline.pth", served)
    options = {
        "train_cfg.max_epochs": 1,
        "train_dataloader.batch_size": 1,
        "train_dataloader.num_workers": 0,
        "train_dataloader.persistent_workers": False,
        "train_dataloader.dataset.indices": 2,
        **dict.fromkeys(("val_cfg", "val_dataloader", "val_evaluator"), None),
    }
    assert run("train", "cac-oh_finetune_scanrefer", rooms, tmp_path / "run", **options) == 0
    before, after = weights_of(files / "ours.pth"), weights_of(tmp_path / "run/epoch_1.pth")
    assert all(value.isfinite().all() for value in after.values())
    # The rooms' words are added after the baseline's.
    assert len(after["caption_head.language_model.embedding"]) > 3433
    moved = {
        name: (after[name][: len(value)].float() - value.float()).abs().max().item()
        for name, value in before.items()
        if "running_" not in name and "num_batches" not in name and "query_token.0.w" not in name
    }
    assert 0 < max(moved.values()) < 1e-3, max(moved, key=moved.get)
