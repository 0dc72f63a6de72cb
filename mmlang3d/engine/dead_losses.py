"""Stop a run in which a loss has nothing to learn from."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from mmengine.dist import all_gather_object
from mmengine.hooks import Hook

from mmlang3d.utils.errors import UserError
from mmlang3d.utils.log import logger

_FEWEST_STEPS = 20  # in a shorter run, a loss may be zero by chance
_PATIENT_STEPS = 500  # by then an untrained detector has matched some object
_SEEN_KEY = "nonzero_losses"
# MMDetection3D's heads report these even for boxes without a heading, and H3DNet's lines no size.
_ZERO_BY_DESIGN = ("*dir_class_loss*", "*dir_res_loss*", "size_loss_line")
_COMMON_WORDS = {"loss", "losses", "weight", "weights", ""}


class DeadLossHook(Hook):
    """A loss that was zero in every step is an error: after a pass over the data and at least 500
    steps, or else at the run's end. One whose weight the config sets to 0 is meant to be.

    Args:
        allowed: names of further losses that may stay zero, with shell wildcards.
    """

    priority = "LOWEST"  # after the checkpoint is saved

    def __init__(self, allowed: Sequence[str] | str = ()) -> None:
        self.allowed = (*_ZERO_BY_DESIGN, *([allowed] if isinstance(allowed, str) else allowed))
        self._was_nonzero: dict[str, bool] = {}
        self._steps = 0

    def before_train(self, runner: Any) -> None:
        self._was_nonzero = dict.fromkeys(runner.message_hub.get_info(_SEEN_KEY, ()), True)

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        for name, value in (outputs or {}).items():
            if "loss" in name and name != "loss" and not self._was_nonzero.get(name):
                self._was_nonzero[name] = bool(value)
        seen = [name for name, was_nonzero in self._was_nonzero.items() if was_nonzero]
        runner.message_hub.update_info(_SEEN_KEY, seen)  # for a run that resumes this one
        self._steps += 1
        if self._steps == max(_PATIENT_STEPS, len(runner.train_dataloader)):
            self._check(runner)

    def after_train(self, runner: Any) -> None:
        self._check(runner)

    def _check(self, runner: Any) -> None:
        ranks = all_gather_object(self._was_nonzero)
        switched_off = list(_words_of_zero_weights(runner.cfg.get("model", {})))
        dead = [
            name
            for name in sorted(set().union(*ranks))
            if not any(rank.get(name) for rank in ranks)
            and not any(fnmatchcase(name, pattern) for pattern in self.allowed)
            and not any(words <= _words(name) for words in switched_off)
        ]
        if not dead:
            return
        finding = f"{', '.join(dead)}: exactly 0 in all {self._steps} steps."
        if self._steps < _FEWEST_STEPS:
            logger.warning("%s A run of %d steps or more would fail.", finding, _FEWEST_STEPS)
            return
        raise UserError(
            f"{finding} Such a loss trains nothing. Most likely the data lacks its labels, or no "
            "prediction ever matched one. If you mean it, remove the loss or add "
            f"`--cfg-options allow_zero_losses={','.join(dead)}`."
        )


def _words(name: str) -> set[str]:
    return set(re.split(r"[._]", name)) - _COMMON_WORDS


def _words_of_zero_weights(config: Any, parent: str = "") -> Iterator[set[str]]:
    """{"box"} for ``loss_box.loss_weight``, ``box_weight`` or ``loss_weights.box``, if it is 0."""
    if isinstance(config, list | tuple):
        for item in config:
            yield from _words_of_zero_weights(item, parent)
    elif isinstance(config, Mapping):
        for key, value in config.items():
            if value == 0 and "weight" in f"{parent}.{key}":
                if words := _words(str(key)) or _words(parent):
                    yield words
            else:
                yield from _words_of_zero_weights(value, str(key))
