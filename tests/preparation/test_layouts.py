"""The same rooms in other code bases' layouts."""

import json
import shutil

import numpy as np
import pytest
import torch
from layout_writers import TABLE, write_mmdet3d, write_sceneverse
from mmdet3d.registry import DATASETS
from mmengine.runner import set_random_seed
from support import batch_of, build, load_config, losses_and_gradients

from mmlang3d.commands.cli import main
from mmlang3d.datasets.transforms import LoadStoredScan
from mmlang3d.io import read_scan
from mmlang3d.structures import boxes_of
from mmlang3d.structures.classes import NYU40_CLASSES
from mmlang3d.utils.errors import DataError

ROOM = "trainroom0000_00"
LAYOUTS = ("mmdet3d", "mmdet3d without scans", "sceneverse", "vil3drel")


def converted(source, folder, rooms, root):
    """A data root with nothing of ``rooms`` but its sentences."""
    for name in ("scanrefer", "referit3d"):
        shutil.copytree(rooms / name, root / name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MMLANG3D_DATA", str(root))
        assert main(["create_data", source, str(folder), "--workers", "1"]) == 0
    return root


@pytest.fixture(scope="module")
def roots(rooms, tmp_path_factory):
    new = tmp_path_factory.mktemp
    export = write_mmdet3d(rooms, new("export"), tag="mine")
    roots = {"mmdet3d without scans": converted("mmdet3d", export, rooms, new("bare"))}
    (export / "scans").symlink_to(rooms / "scannet/scans")
    roots["mmdet3d"] = converted("mmdet3d", export, rooms, new("labelled"))
    for name in ("sceneverse", "vil3drel"):
        folder = write_sceneverse(rooms, new("ScanNet"), names_as_json=name == "vil3drel")
        roots[name] = converted("sceneverse", folder, rooms, new(name))
    return roots


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_objects_lists_and_table(roots, rooms, layout):
    scan, raw = (read_scan(root / f"scannet/store/{ROOM}.npz") for root in (roots[layout], rooms))
    assert np.array_equal(scan.object_ids, raw.object_ids)
    assert np.array_equal(scan.colors, raw.colors)
    np.testing.assert_allclose(boxes_of(scan.objects), boxes_of(raw.objects), atol=1e-4)
    assert [(o.id, o.nyu40id) for o in scan.objects] == [(o.id, o.nyu40id) for o in raw.objects]
    labels = [None if "without" in layout else item.label for item in raw.objects]
    assert [item.label for item in scan.objects] == labels
    for name in (TABLE, "splits/scannetv2_train.txt", "splits/scannetv2_val.txt"):
        ours, theirs = ((root / "scannet" / name).read_text() for root in (roots[layout], rooms))
        assert ours.split() == theirs.split()


def first_step(name, root, **overrides):
    set_random_seed(0)
    model, dataset = build(load_config(name, root, **overrides))
    losses, gradients = losses_and_gradients(model, batch_of(dataset, 0, len(dataset) - 1))
    gradient = torch.cat([value.flatten() for value in gradients.values() if value is not None])
    return {key: value.item() for key, value in losses.items()}, gradient


def assert_same_step(step, raw_step):
    assert step[0] == pytest.approx(raw_step[0], rel=1e-3)
    assert (step[1] - raw_step[1]).norm() < 0.01 * raw_step[1].norm()


NO_SRD = {"train_dataloader.dataset.sentence_cache": None}


@pytest.mark.slow
def test_viewsrd_takes_the_same_first_step_wherever_there_are_raw_labels(roots, rooms):
    raw_step = first_step("viewsrd-small_rooms", rooms, **NO_SRD)
    for layout in ("mmdet3d", "sceneverse", "vil3drel"):
        assert_same_step(first_step("viewsrd-small_rooms", roots[layout], **NO_SRD), raw_step)
    losses, _ = first_step("viewsrd-small_rooms", roots["mmdet3d without scans"], **NO_SRD)
    assert losses.keys() == raw_step[0].keys() and min(losses.values()) > 0


@pytest.mark.slow
def test_cac_takes_the_same_first_step_if_it_reads_no_normals(roots, rooms):
    config = load_config("cac-small_mle", rooms)
    assert config.train_dataloader.dataset.pipeline[0].type == "LoadStoredScan"
    plain = {"train_dataloader.dataset.pipeline.0.features": ["color", "height"]}
    plain["model.detector.tokenizer.in_channels"] = 4
    steps = [first_step("cac-small_mle", root, **plain) for root in (rooms, *roots.values())]
    for step in steps[1:]:
        assert_same_step(step, steps[0])


def sentences(root, kind="Sr3DGroundingDataset", **options):
    settings = {"type": kind, "data_root": str(root), "ann_file": "referit3d/sr3d.csv"}
    settings |= {"split_file": "scannet/splits/scannetv2_train.txt"}
    settings |= {"pipeline": [{"type": "LoadCandidates"}]}
    load_config("viewsrd_sr3d", root)
    return DATASETS.build(settings | options)


@pytest.mark.parametrize("anchors", ["sr3d", "text"])
def test_without_raw_labels_objects_and_anchors_go_by_nyu40s_classes(roots, rooms, anchors):
    ours, raw = (sentences(r, anchors=anchors) for r in (roots["mmdet3d without scans"], rooms))
    assert ours.metainfo["classes"] == NYU40_CLASSES
    supervised = 0
    for index in range(0, len(raw), 5):
        row, raw_row = ours[index], raw[index]
        objects = read_scan(raw_row["scan_path"]).objects
        classes = {item.id: NYU40_CLASSES[item.nyu40id - 1] for item in objects}
        assert list(row["candidates"].labels) == list(classes.values())
        assert row["target_label"] == classes[row["target_id"]]
        for anchor, raw_anchor in zip(row["anchors"], raw_row["anchors"], strict=True):
            if "id" in anchor:
                assert (anchor["id"], anchor["label"]) == (raw_anchor["id"], classes[anchor["id"]])
                supervised += 1
    assert supervised > 5


def test_what_needs_raw_labels_refuses_scans_without_them(roots, rooms, tmp_path):
    bare = roots["mmdet3d without scans"] / f"scannet/store/{ROOM}.npz"
    with pytest.raises(DataError, match="no raw labels"):
        LoadStoredScan(classes=["chair"])({"scan_path": bare})
    shutil.copy(bare, shutil.copytree(rooms / "scannet/store", tmp_path / "mixed"))
    with pytest.raises(DataError, match=f"some scans have raw labels, but not {ROOM}"):
        sentences(rooms, store=str(tmp_path / "mixed"))


def test_a_users_own_split_list_is_kept(rooms, tmp_path, capsys):
    own = tmp_path / "data/splits/scannetv2_val.txt"
    own.parent.mkdir(parents=True)
    own.write_text("valroom0000_00\n")
    export, store = write_mmdet3d(rooms, tmp_path / "export"), tmp_path / "data/store"
    assert main(["create_data", "mmdet3d", str(export), "--out", str(store), "--workers", "1"]) == 0
    assert own.read_text() == "valroom0000_00\n" and "other scans" in capsys.readouterr().err
    assert len(own.with_name("scannetv2_train.txt").read_text().split()) == 4


def test_sceneverses_sentences_follow_its_protocol(rooms, tmp_path):
    folder = write_sceneverse(rooms, tmp_path / "SceneVerse/3RScan", list_name="{}_split.txt")
    converted("sceneverse", folder / "scan_data", rooms, tmp_path)
    rows = [
        {"item_id": f"{scan_id}_{item.id}", "scan_id": scan_id, "target_id": str(item.id)}
        | {"instance_type": item.label, "utterance": f"The {item.label} is here."}
        for scan_id in (ROOM, "valroom0000_00")
        for item in read_scan(rooms / f"scannet/store/{scan_id}.npz").objects
    ]
    chairs = [row for row in rows if row["instance_type"] == "chair" and row["scan_id"] == ROOM]
    rows = [row for row in rows if row not in chairs[1:]]
    (folder / "annotations/ssg_ref_rel2_gpt.json").write_text(json.dumps(rows))
    config = load_config("viewsrd_sceneverse-3rscan", tmp_path)
    train = DATASETS.build(config.train_dataloader.dataset)
    infos = [train.get_data_info(index) for index in range(len(train))]
    assert [info["target_id"] for info in infos] == [
        int(row["target_id"])
        for row in rows
        if row["scan_id"] == ROOM and row["instance_type"] not in ("wall", "floor")
    ]
    assert len(chairs) > 1  # of which one is described
    assert [i["groups"] for i in infos if i["target_label"] == "chair"] == [("multiple",)]
    assert DATASETS.build(config.val_dataloader.dataset)[0]["data_samples"].scan_id[:3] == "val"
