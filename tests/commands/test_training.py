"""The standard scripts, run in this process to import MMDetection3D only once."""

import json
import os
import shutil

import pytest
import torch
from support import STAGES, epochs, run

from mmlang3d.commands.cli import main
from mmlang3d.structures import CLASSES
from mmlang3d.utils.errors import DataError
from mmlang3d.zoo.checkpoints import find_checkpoint, read_checkpoint


def test_demo_metrics_equal_those_of_its_submission(cac_run, capsys):
    metrics = json.loads((cac_run / "cac/metrics.json").read_text())
    assert (
        metrics["mAP@0.25"] > 0 and metrics["matched@0.25"] > 0 and "control/CIDEr@0.25" in metrics
    )
    ground_truth = [
        "--ann",
        cac_run / "data/scanrefer/ScanRefer_filtered_val.json",
        "--scans",
        cac_run / "data/scannet/store",
    ]
    assert (
        main(
            [
                "evaluate",
                "captioning",
                str(cac_run / "cac/predictions.json"),
                *map(str, ground_truth),
                "--no-meteor",
            ]
        )
        == 0
    )
    scores = json.loads(capsys.readouterr().out)
    assert scores == pytest.approx({key: metrics[key] for key in scores}, abs=1e-3)


def test_checkpoint_is_plain_and_carries_vocabulary_and_classes(cac_run):
    checkpoint = torch.load(cac_run / "cac/model.pth", weights_only=True)
    assert checkpoint["meta"]["mmlang3d_format"] == 2
    assert tuple(checkpoint["meta"]["dataset_meta"]["classes"]) == CLASSES
    words = bytes(checkpoint["state_dict"]["caption_head.language_model.words"].tolist()).decode()
    assert {"eos", "chair", "wall"} <= set(words.split("\n"))


def test_each_stage_takes_weights_but_no_optimiser_from_the_last(cac_run):
    _, mle, scst = (read_checkpoint(find_checkpoint(cac_run / "cac" / stage)) for stage in STAGES)
    for key, value in scst["state_dict"].items():
        if not key.startswith("caption_head"):
            assert torch.equal(value, mle["state_dict"][key]), key
    assert scst["meta"]["iter"] == scst["optimizer"]["state"][0]["step"] == 4


def test_testing_needs_no_training_data_and_repeats_exactly(cac_run, tmp_path):
    data = shutil.copytree(
        cac_run / "data", tmp_path / "data", ignore=shutil.ignore_patterns("*train*")
    )
    options = {"test_dataloader.num_workers": 1, "randomness.seed": 5}
    assert (
        run("test", "small/cac-small_scst", data, tmp_path, cac_run / "cac/model.pth", **options)
        == 0
    )
    again, first = (
        json.loads((p / "metrics.json").read_text()) for p in (tmp_path, cac_run / "cac")
    )
    assert again == first


def test_unlabelled_scans_are_captioned(cac_run, rooms, tmp_path):
    options = {
        "test_dataloader.dataset.ann_file": "scanrefer/ScanRefer_filtered_test.json",
        "test_evaluator.0.submission_file": tmp_path / "pred.json",
    }
    assert (
        run("test", "small/cac-small_scst", rooms, tmp_path, cac_run / "cac/model.pth", **options)
        == 0
    )
    assert list(json.loads((tmp_path / "pred.json").read_text())) == ["testroom0000_00"]


def test_resuming_continues_the_optimiser_and_keeps_the_detectors_rate(cac_run, rooms, tmp_path):
    options = {
        "load_from": shutil.copy(
            find_checkpoint(cac_run / "cac/detection"), tmp_path / "start.pth"
        ),
        "optim_wrapper.paramwise_cfg.detector.lr": 1e-5,
        "param_scheduler.0.start_factor": 1,
        "param_scheduler.1.end": 4,
    }
    arguments = ("train", "small/cac-small_mle", rooms, tmp_path)
    assert run(*arguments, **options, **epochs(1)) == 0
    assert run(*arguments, "--resume", **options, **epochs(3)) == 0
    optimizer = read_checkpoint(tmp_path / "epoch_3.pth")["optimizer"]
    assert optimizer["state"][0]["step"] == 3
    rates = {group["name"]: group["lr"] for group in optimizer["param_groups"]}
    assert rates["detector"] == pytest.approx(1e-5) and 1e-5 < rates["rest"] < 1e-3


def test_a_missing_stage_or_data_set_is_explained(rooms, tmp_path, capsys):
    assert run("train", "small/cac-small_mle", rooms, tmp_path, load_from=tmp_path / "none") == 1
    assert "train that first" in capsys.readouterr().err
    assert run("train", "small/cac-small_mle", tmp_path, tmp_path) == 1
    assert "ScanRefer_filtered_train.json is missing. Request" in capsys.readouterr().err


def test_damaged_unsafe_and_newer_checkpoints_are_refused(cac_run, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    path = tmp_path / "model.pth"
    path.write_bytes((cac_run / "cac/model.pth").read_bytes()[:5000])
    with pytest.raises(DataError, match="truncated"):
        read_checkpoint(path)
    for content, message in (
        ({"a": MakesAFolder()}, "run code"),
        ({"meta": {"mmlang3d_format": 3}}, "Upgrade"),
    ):
        torch.save(content, path)
        with pytest.raises(DataError, match=message):
            read_checkpoint(path)
    assert not (tmp_path / "ran").exists()


def test_paper_size_stages_train_and_score_on_the_real_scan(real_data, real_store, tmp_path):
    sentences = "scanrefer/ScanRefer_filtered_train_sampled1000.json"
    previous = None
    for name in ("cac_detection_scannet", "cac-oh_mle_scanrefer", "cac-oh_scst_scanrefer"):
        data = {"store": real_store, "scan_ids": "scene0000_00", "split_file": None}
        data |= {"ann_file": sentences} if previous else {}
        options = {"test_evaluator.0.meteor": False} if previous else {"param_scheduler.0.end": 2}
        for loader in ("train_dataloader", "val_dataloader", "test_dataloader"):
            options |= {f"{loader}.dataset.{key}": value for key, value in data.items()}
            options[f"{loader}.num_workers"] = 0
        options |= {"load_from": previous, "default_hooks.logger.interval": 1, **epochs(2)}
        previous = tmp_path / name
        assert run("train", name, real_data, previous, **options) == 0
        assert find_checkpoint(previous).name.startswith("best_")
        checkpoint = read_checkpoint(find_checkpoint(previous, latest=True))
        losses = checkpoint["message_hub"]["log_scalars"]["train/loss"]["values"]
        assert len(losses) == 2 and losses.isfinite().all()
        assert all(value.isfinite().all() for value in checkpoint["state_dict"].values())
    assert run("test", name, real_data, tmp_path, previous, **options) == 0
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["described"] == 4
    assert {"CIDEr@0.5", "BLEU-4@0.25", "ROUGE-L@0.5", "mAP@0.25", "AR@0.5"} <= metrics.keys()
