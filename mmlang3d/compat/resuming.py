"""mmengine 0.10.7 resumes with the checkpoint's rates and schedule, whatever the config says.

Here only what training has learned comes from the checkpoint: the optimiser's moments, the loss
scale, and a plateau's history. The config's schedule is run forward to the point reached.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from mmengine.optim import OptimWrapper
from mmengine.runner import EpochBasedTrainLoop

OPTIMIZER_KEY = "mmlang3d_optimizer"
_PLATEAU_HISTORY = ("best", "num_bad_epochs", "cooldown_counter", "last_step")


def move_to(loop: Any, epoch: int, step: int) -> None:
    """A loop of epochs keeps the epoch, since another batch size gives it another length."""
    if isinstance(loop, EpochBasedTrainLoop):
        loop._epoch = epoch or step // len(loop.dataloader)
        loop._iter = loop.epoch * len(loop.dataloader)
    else:
        loop._iter = step


def load_moments(wrapper: OptimWrapper, checkpoint: Mapping[str, Any]) -> bool:
    """False if the checkpoint has none, or those of another optimiser or of other groups."""
    stored, own = checkpoint.get("optimizer", {}), wrapper.state_dict()
    kind = type(wrapper.optimizer).__name__
    if checkpoint["meta"].get(OPTIMIZER_KEY, kind) != kind or _members(stored) != _members(own):
        return False
    learned = {key: stored[key] for key in ("state", "loss_scaler") if key in own and key in stored}
    wrapper.load_state_dict(own | learned)
    return True


def _members(state: Mapping[str, Any]) -> list[list[int]]:
    """mmengine may store one more group for its log, which has no list of parameters."""
    groups = state.get("param_groups", ())
    return [group["params"] for group in groups if isinstance(group["params"], list)]


def replay_schedule(schedulers: Sequence[Any], loop: Any) -> None:
    """Step new schedulers as the loop would have. Each builds on the value that the last left."""
    by_step = [scheduler for scheduler in schedulers if not scheduler.by_epoch]
    by_epoch = [scheduler for scheduler in schedulers if scheduler.by_epoch]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r".*optimizer\.step\(\)")
        for done in range(1, loop.iter + 1):
            ends_epoch = loop.epoch and done % len(loop.dataloader) == 0
            for scheduler in by_step + by_epoch if ends_epoch else by_step:
                scheduler.step()


def load_plateaus(schedulers: Sequence[Any], checkpoint: Mapping[str, Any]) -> None:
    """A plateau's cuts follow from past scores, so they carry over as a share of the base value."""
    plateaus = [item for item in schedulers if getattr(item, "need_val_args", False)]
    histories = [item for item in checkpoint.get("param_schedulers", ()) if "best" in item]
    for scheduler, history in zip(plateaus, histories, strict=False):
        vars(scheduler).update({key: history[key] for key in _PLATEAU_HISTORY})
        name, base = scheduler.param_name, f"initial_{scheduler.param_name}"
        stored_groups = checkpoint.get("optimizer", {}).get("param_groups", ())
        for group, stored in zip(scheduler.optimizer.param_groups, stored_groups, strict=False):
            if stored.get(base):
                group[name] = group[base] * stored[name] / stored[base]
