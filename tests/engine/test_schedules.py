"""A resumed run follows the config that it is given, and no run loses another's weights."""

from uuid import uuid4

import pytest
import torch
from mmengine import Config
from mmengine.model import BaseModel
from torch.utils.data import DataLoader

from mmlang3d.engine import Lang3DRunner
from mmlang3d.utils.errors import DataError, UserError

COSINE = [
    {"type": "LinearLR", "start_factor": 0.1, "end": 1, "convert_to_iter_based": True},
    {"type": "CosineAnnealingLR", "eta_min": 1e-4, "convert_to_iter_based": True},
    {"type": "MultiStepLR", "milestones": [1, 3], "gamma": 0.5},
]


class Line(BaseModel):
    """``extra`` gives further losses, from the step's number and the main loss."""

    def __init__(self, extra=None):
        super().__init__()
        self.weight, self.extra, self.steps = torch.nn.Parameter(torch.ones(2)), extra, 0

    def forward(self, inputs, mode):
        loss, self.steps = (inputs @ self.weight).square().mean(), self.steps + 1
        return {"loss_fit": loss, **(self.extra(self.steps, loss) if self.extra else {})}


def runner_of(folder, epochs=4, batch=2, resume=None, extra=None, optimizer=(), **settings):
    data = [{"inputs": torch.tensor([1.0, row])} for row in range(4)]
    arguments = {
        "optim_wrapper": {"optimizer": {"type": "AdamW", "lr": 0.01, **dict(optimizer)}},
        "param_scheduler": settings.pop("schedule", COSINE),
        "train_cfg": settings.pop("loop", {"by_epoch": True, "max_epochs": epochs}),
        "default_hooks": {"checkpoint": {"type": "SafeCheckpointHook", "interval": 1}},
    }
    if not arguments["train_cfg"]["by_epoch"]:
        arguments["default_hooks"]["checkpoint"]["by_epoch"] = False
    return Lang3DRunner(
        Line(extra),
        str(folder),
        DataLoader(data, batch),
        resume=bool(resume),
        load_from=None if resume in (None, True) else str(resume),
        randomness={"seed": 0},
        default_scope="mmdet3d",
        log_level="ERROR",
        experiment_name=uuid4().hex,  # or runs of the same second would share their messages
        cfg=Config(settings),
        **arguments,
    )


@pytest.fixture(autouse=True)
def _no_report_of_the_machine(monkeypatch):
    monkeypatch.setattr(Lang3DRunner, "_log_env", lambda *_: None)  # it takes a second


def rates(*arguments, **options):
    """The learning rate of each step of a run."""
    runner, seen = runner_of(*arguments, **options), []
    runner.model.register_forward_pre_hook(
        lambda *_: seen.append(runner.optim_wrapper.get_lr()["lr"][0])
    )
    runner.train()
    return seen


def stored(path):
    return torch.load(path, weights_only=True)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"epochs": 7},
        {"batch": 1},
        {"batch": 4},
        {"optimizer": {"lr": 0.003}},
        {"optimizer": {"type": "SGD", "momentum": 0.9}},
        {"schedule": COSINE[1:2]},
        {"schedule": None},
    ],
    ids=str,
)
def test_a_resumed_run_has_the_rates_of_a_whole_one(tmp_path, change):
    rates(tmp_path / "first")
    later = rates(tmp_path / "rest", resume=tmp_path / "first/epoch_2.pth", **change)
    assert later == rates(tmp_path / "whole", **change)[2 * 4 // change.get("batch", 2) :]


def test_a_loop_of_steps_is_resumed_for_more_steps(tmp_path):
    def steps(count):
        schedule = {"type": "CosineAnnealingLR", "by_epoch": False}
        return {"loop": {"by_epoch": False, "max_iters": count}, "schedule": schedule}

    options = {"batch": 1}  # so that the loader does not run out
    rates(tmp_path / "run", **options, **steps(2))
    later = rates(tmp_path / "run", resume=True, **options, **steps(4))
    assert later == rates(tmp_path / "whole", **options, **steps(4))[2:]


def test_the_moments_are_the_checkpoints_and_the_decay_is_the_configs(tmp_path):
    rates(tmp_path, epochs=2)
    rates(tmp_path, resume=True, optimizer={"weight_decay": 0.5})
    optimizer = stored(tmp_path / "epoch_4.pth")["optimizer"]
    assert optimizer["state"][0]["step"] == 8
    assert optimizer["param_groups"][0]["weight_decay"] == 0.5


def test_a_best_checkpoint_goes_on_and_bare_weights_are_refused(tmp_path):
    whole, checkpoint = rates(tmp_path), stored(tmp_path / "epoch_1.pth")
    del checkpoint["optimizer"], checkpoint["param_schedulers"]
    torch.save(checkpoint, best := tmp_path / "best_epoch_1.pth")
    assert rates(tmp_path / "rest", resume=best) == whole[2:]
    torch.save({"state_dict": checkpoint["state_dict"]}, best)
    with pytest.raises(DataError, match=r"weights alone.*load_from"):
        rates(tmp_path / "rest", resume=best)


def test_a_plateaus_cuts_carry_over_to_a_new_rate(tmp_path):
    plateau = {"type": "ReduceOnPlateauLR", "patience": 0, "factor": 0.5, "end": 9}
    runner = runner_of(tmp_path, epochs=1, schedule=plateau)
    runner.train()
    for loss in (1.0, 2.0):
        runner.param_schedulers[0].step({"loss": loss})
    runner.save_checkpoint(str(tmp_path), "epoch_1.pth", meta={"epoch": 1})
    later = rates(tmp_path, epochs=2, resume=True, schedule=plateau, optimizer={"lr": 0.004})
    assert later == pytest.approx([0.002] * 2)


def test_resuming_from_an_earlier_checkpoint_keeps_the_later_ones(tmp_path):
    rates(tmp_path)
    final = (tmp_path / "epoch_4.pth").read_bytes()
    rates(tmp_path, resume=tmp_path / "epoch_2.pth", optimizer={"lr": 0.1})
    aside = sorted(tmp_path.glob("before_*/*.pth"))
    assert [path.name for path in aside] == ["epoch_3.pth", "epoch_4.pth"]
    assert aside[1].read_bytes() == final != (tmp_path / "epoch_4.pth").read_bytes()


def test_a_second_run_in_a_folder_is_refused_and_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("mmlang3d.engine.processes._LOCK_SECONDS", 0)

    def start_another(step, loss):
        if step == 3:
            files = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
            with pytest.raises(UserError, match="Another run is training"):
                runner_of(tmp_path, other="config").train()
            assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == files
        return {}

    assert len(rates(tmp_path, extra=start_another)) == 8
    assert len(rates(tmp_path, epochs=5, resume=True)) == 2  # the folder is free again


def with_zero(name, but_in_step=None):
    return {"extra": lambda step, loss: {name: loss * (step == but_in_step)}, "batch": 1}


def test_a_loss_that_is_always_zero_is_an_error(tmp_path, monkeypatch):
    with pytest.raises(UserError, match=r"loss_object: exactly 0 in all 20 steps"):
        rates(tmp_path, epochs=5, **with_zero("loss_object"))
    assert (tmp_path / "epoch_5.pth").exists()
    monkeypatch.setattr("mmlang3d.engine.dead_losses._PATIENT_STEPS", 25)
    with pytest.raises(UserError, match="in all 25 steps"):
        rates(tmp_path, epochs=1000, **with_zero("loss_object"))


@pytest.mark.parametrize(
    "settings",
    [
        with_zero("loss_object", but_in_step=7),
        with_zero("s0.dir_class_loss"),
        with_zero("loss_object") | {"allow_zero_losses": "loss_obj*"},
        with_zero("loss_object") | {"model": {"loss_object": {"loss_weight": 0}}},
        with_zero("d1.loss_box") | {"model": {"head": {"loss_weights": {"box": 0.0}}}},
    ],
)
def test_a_rare_loss_and_one_that_is_switched_off_are_not(tmp_path, settings):
    assert len(rates(tmp_path, epochs=5, **settings)) == 20


def test_a_resumed_run_knows_which_losses_were_alive(tmp_path):
    rates(tmp_path, epochs=1, **with_zero("loss_object", but_in_step=1))
    assert len(rates(tmp_path, epochs=6, resume=True, **with_zero("loss_object"))) == 20
