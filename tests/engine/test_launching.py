"""Several processes, and the standard script's flags."""

import os
import sys

import pytest
import torch
from engine.two_ranks import SMALL_CONFIGS
from support import ROOT, child_env, config_path, epochs, metrics_in, run, succeed
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from mmlang3d.zoo.checkpoints import find_checkpoint, read_checkpoint

# Stands in for Slurm: starts the tasks on this machine, with the variables that srun would set.
SRUN = """#!/usr/bin/env bash
while [[ $1 == --* ]]; do [[ $1 == --ntasks=* ]] && export SLURM_NTASKS=${1#*=}; shift; done
for ((i = 0; i < SLURM_NTASKS; i++)); do SLURM_PROCID=$i "$@" & tasks+=($!); done
for task in "${tasks[@]}"; do wait "$task" || exit 1; done
"""


@pytest.fixture(scope="module")
def two_ranks(both_runs, tmp_path_factory):
    out, env = (
        tmp_path_factory.mktemp("ranks"),
        child_env(both_runs / "data", PYTHONPATH=str(ROOT / "tests")),
    )
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    succeed(
        [
            sys.executable,
            *launcher,
            f"--master-port={env['PORT']}",
            ROOT / "tests/engine/two_ranks.py",
            both_runs,
            out,
        ],
        env,
    )
    return out


def test_every_stage_trains_while_one_rank_has_no_match(two_ranks):
    checkpoints = [read_checkpoint(path) for path in two_ranks.glob("*/epoch_2.pth")]
    # Four batches on each rank, accumulated in twos.
    assert [int(item["optimizer"]["state"][2]["step"]) for item in checkpoints] == [2] * 5


def test_two_ranks_score_an_odd_split_like_one(both_runs, two_ranks, tmp_path):
    assert metrics_in(two_ranks / "cac") == pytest.approx(metrics_in(both_runs / "cac"))
    odd = {"test_dataloader.dataset.indices": 11}
    assert (
        run(
            "test",
            "viewsrd-small_rooms",
            both_runs / "data",
            tmp_path,
            both_runs / "viewsrd/model.pth",
            **odd,
        )
        == 0
    )
    assert metrics_in(two_ranks / "viewsrd") == metrics_in(tmp_path)


@pytest.mark.slow
def test_the_shell_scripts_launch(rooms, tmp_path):
    (tmp_path / "srun").write_text(SRUN)
    (tmp_path / "srun").chmod(0o755)
    config, path = config_path("cac-small_detection"), f"{tmp_path}:{os.environ['PATH']}"
    train = [ROOT / "tools/slurm_train.sh", "any", "job", config, tmp_path, "--auto-scale-lr"]
    succeed(train, child_env(rooms, PATH=path, GPUS="2"))
    group = read_checkpoint(find_checkpoint(tmp_path))["optimizer"]["param_groups"][0]
    assert group["initial_lr"] == pytest.approx(2 * 3e-3)
    succeed(
        [ROOT / "tools/dist_test.sh", config, tmp_path, 2, "--work-dir", tmp_path], child_env(rooms)
    )
    assert "mAP@0.25" in metrics_in(tmp_path)


@pytest.mark.parametrize("name", [*SMALL_CONFIGS, "cac-small_scst"])
def test_amp_takes_finite_steps_in_half_precision(both_runs, tmp_path, name):
    options, types = {"load_from": None, "train_dataloader.dataset.indices": 4, **epochs(2)}, set()

    def note(module, _, output):
        if isinstance(module, torch.nn.Linear):
            types.add(output.dtype)

    with torch.nn.modules.module.register_module_forward_hook(note):
        assert run("train", name, both_runs / "data", tmp_path, "--amp", **options) == 0
    assert types & {torch.bfloat16, torch.float16} and (tmp_path / "epoch_2.pth").exists()


def test_tensorboard_gets_losses_scores_and_pictures(both_runs, tmp_path):
    (config := tmp_path / "logged.py").write_text(
        f"_base_ = [{str(config_path('viewsrd-small_rooms'))!r}]\n"
        "visualizer = dict(vis_backends=[dict(type='TensorboardVisBackend')], name='logged')\n"
        "default_hooks = dict(visualization=dict(draw=True, interval=1000))\n"
        "val_dataloader = dict(_base_.test_dataloader, _delete_=True)\n"
        "val_evaluator = _base_.test_evaluator\n"
        "val_cfg = dict(type='ValLoop', _delete_=True)\n"
    )
    assert run("train", config, both_runs / "data", tmp_path, **epochs(1)) == 0
    tags = EventAccumulator(str(next(tmp_path.glob("*/vis_data")))).Reload().Tags()
    assert {"loss_reference", "accuracy"} <= set(tags["scalars"]) and len(tags["images"]) == 1
