"""Runs that are killed, run out of disk, or diverge."""

import errno
import os
import shutil
import signal
import subprocess
import sys

import pytest
import torch
from mmengine.hooks import Hook
from mmengine.registry import RUNNERS
from support import ROOT, child_env, config_path, epochs, load_config, run, weights_of

from mmlang3d.utils.errors import DivergenceError

pytestmark = pytest.mark.slow

KILLER = """
import os, signal, sys
from mmengine.runner import EpochBasedTrainLoop
from mmlang3d.commands.cli import main

MOMENT = sys.argv[1]

def fsync(file):
    if MOMENT == "saving" and "epoch_3" in os.readlink(f"/proc/self/fd/{file}"):
        os.ftruncate(file, 9000)
        os.killpg(0, signal.SIGKILL)

def run_iter(self, index, batch, run_iter=EpochBasedTrainLoop.run_iter):
    if MOMENT == "training" and (self.epoch, index) == (1, 1):
        os.killpg(0, signal.SIGKILL)
    run_iter(self, index, batch)

os.fsync, EpochBasedTrainLoop.run_iter = fsync, run_iter
main(sys.argv[2:])
"""
NOISY = {
    "cac-small_mle": {"load_from": None, "model.detector.encoder.dropout": 0.1},
    "viewsrd-small_rooms": {"train_dataloader.dataset.indices": 8, "model.fusion.dropout": 0.1},
}


def assert_same_weights(a, b):
    first, second = weights_of(a), weights_of(b)
    assert [key for key, value in first.items() if not torch.equal(value, second[key])] == []


@pytest.mark.parametrize(("name", "workers"), [("cac-small_mle", 0), ("viewsrd-small_rooms", 1)])
def test_a_run_killed_mid_epoch_and_while_saving_ends_as_an_undisturbed_one(
    viewsrd_run, tmp_path, name, workers
):
    options = {**NOISY[name], **epochs(3), "train_dataloader.num_workers": workers}
    options |= {"train_dataloader.batch_size": 4, "default_hooks.checkpoint.max_keep_ckpts": 1}
    assert run("train", name, viewsrd_run / "data", tmp_path / "calm", **options) == 0
    words = [
        "train",
        config_path(name),
        "--work-dir",
        tmp_path / "killed",
        "--resume",
        "--cfg-options",
    ]
    words += [f"{key}={value}" for key, value in options.items()]
    env = child_env(viewsrd_run / "data", OMP_NUM_THREADS=str(torch.get_num_threads()))
    for moment, left in (("training", "epoch_1.pth"), ("saving", "epoch_2.pth")):
        command = [sys.executable, "-c", KILLER, moment, *map(str, words)]
        done = subprocess.run(
            command, env=env, cwd=ROOT, capture_output=True, start_new_session=True
        )
        assert done.returncode == -signal.SIGKILL, done.stderr[-3000:]
        assert [path.name for path in tmp_path.glob("killed/*.pth")] == [left]
    assert list(tmp_path.glob("killed/.*.partial"))
    assert run("train", name, viewsrd_run / "data", tmp_path / "killed", "--resume", **options) == 0
    assert_same_weights(tmp_path / "calm/epoch_3.pth", tmp_path / "killed/epoch_3.pth")
    assert not list(tmp_path.glob("killed/.*.partial"))


def test_resuming_falls_back_to_the_last_whole_checkpoint(rooms, tmp_path, capsys):
    arguments = ("train", "cac-small_detection", rooms, tmp_path)
    assert run(*arguments) == 0
    whole = shutil.copy(last := tmp_path / "epoch_3.pth", tmp_path / "whole")
    os.truncate(last, 9000)
    assert run(*arguments, "--resume") == 0
    assert "epoch_3.pth: truncated" in capsys.readouterr().out
    assert_same_weights(whole, last)
    for path in tmp_path.glob("*.pth"):
        os.truncate(path, 9000)
    assert run(*arguments, "--resume") == 1 and "Every checkpoint" in capsys.readouterr().err


def test_resuming_without_a_checkpoint_starts_from_the_stage_before(rooms, tmp_path, capsys):
    assert run("train", "cac-small_mle", rooms, tmp_path, "--resume", load_from="absent") == 1
    assert "no checkpoint at absent" in capsys.readouterr().err


def runner_of(rooms, tmp_path, **overrides):
    settings = {"work_dir": str(tmp_path), "default_hooks.checkpoint.max_keep_ckpts": 1}
    return RUNNERS.build(load_config("cac-small_detection", rooms, **settings, **overrides))


def test_a_full_disk_leaves_the_previous_checkpoint(rooms, tmp_path, monkeypatch):
    def fsync(descriptor):
        if (tmp_path / "epoch_1.pth").exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match=r"No space left.*epoch_2\.pth"):
        runner_of(rooms, tmp_path).train()
    assert [path.name for path in tmp_path.glob("*pth*")] == ["epoch_1.pth"]
    assert weights_of(tmp_path / "epoch_1.pth")


@pytest.mark.parametrize("moment", ["before_train_epoch", "after_train_epoch"])
@pytest.mark.parametrize("part", ["tokenizer", "box_head"])
def test_divergence_stops_the_run_before_it_saves(rooms, tmp_path, moment, part):
    def poison(runner):
        if runner.epoch == 1:
            next(getattr(runner.model.detector, part).parameters()).data.fill_(torch.nan)

    runner = runner_of(rooms, tmp_path)
    runner.register_hook(type("Poison", (Hook,), {moment: staticmethod(poison)})())
    with pytest.raises(DivergenceError, match="epoch 2"):
        runner.train()
    assert [path.name for path in tmp_path.glob("*pth*")] == ["epoch_1.pth"]


def test_workers_draw_anew_in_each_epoch(rooms, tmp_path):
    drawn = []

    class Note(Hook):
        def before_train_iter(self, runner, batch_idx, data_batch=None):
            drawn.append(data_batch["inputs"]["points"][0].sum().item())

    runner = runner_of(
        rooms,
        tmp_path,
        **{"train_dataloader.num_workers": 1, "train_dataloader.dataset.indices": 1},
    )
    runner.register_hook(Note())
    runner.train()
    assert len(set(drawn)) == 3


def test_another_class_list_vocabulary_or_stage_is_named(both_runs, rooms, tmp_path, capsys):
    checkpoint = torch.load(both_runs / "cac/model.pth", weights_only=True)
    checkpoint["meta"]["dataset_meta"]["classes"] = ["cabinet", "cot"]
    torch.save(checkpoint, tmp_path / "other.pth")
    assert run("test", "cac-small_scst", rooms, tmp_path, tmp_path / "other.pth") == 1
    assert "class 1 is 'cot' there and 'bed' here" in capsys.readouterr().err
    assert run("test", "cac-small_scst", rooms, tmp_path, both_runs / "cac/detection") == 1
    assert "another stage or config" in capsys.readouterr().err
    words = {"model.caption_head.vocabulary": "[wardrobe,bed]"}
    assert run("test", "cac-small_scst", rooms, tmp_path, both_runs / "cac/model.pth", **words) == 0
    assert "has another vocabulary" in capsys.readouterr().out


def test_a_stop_during_validation_leaves_the_same_best_checkpoint(rooms, tmp_path, monkeypatch):
    def train(name):
        config = load_config(
            "cac-small_detection", rooms, work_dir=str(tmp_path / name), resume=True
        )
        config.val_dataloader, config.val_evaluator = config.test_dataloader, config.test_evaluator
        config.val_cfg = {"type": "ValLoop"}
        config.train_cfg.update(max_epochs=1, val_interval=1)
        config.default_hooks.checkpoint.save_best = "mAP@0.25"
        RUNNERS.build(config).train()
        return sorted(path.name for path in tmp_path.glob(f"{name}/*.pth"))

    def stop(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("mmengine.runner.ValLoop.run_iter", stop)
        train("stopped")
    assert train("stopped") == train("calm") == ["best_mAP@0.25_epoch_1.pth", "epoch_1.pth"]
