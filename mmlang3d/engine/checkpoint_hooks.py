"""Hooks about what a checkpoint holds, and about going on from one."""

from __future__ import annotations

from itertools import accumulate
from pathlib import Path
from typing import Any

from mmdet3d.registry import HOOKS
from mmengine.dist import is_main_process
from mmengine.hooks import Hook
from mmengine.runner import EpochBasedTrainLoop
from torch import Tensor, nn

from mmlang3d import __version__
from mmlang3d.compat.checkpoint_order import LateRemovalCheckpointHook
from mmlang3d.compat.plain_checkpoint import make_plain
from mmlang3d.compat.resuming import OPTIMIZER_KEY
from mmlang3d.compat.runner import bare_model, built_dataset, is_resuming, is_training, validates
from mmlang3d.datasets.wrappers import data_roots, metainfo_of
from mmlang3d.models.contracts import GrowsWhenFineTuned, SentenceClassifier
from mmlang3d.synthetic.manifest import holds_generated_rooms
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.log import logger
from mmlang3d.zoo.fine_tuning import adapt_checkpoint
from mmlang3d.zoo.format import (
    FORMAT_KEY,
    FORMAT_VERSION,
    check_classes,
    check_weights_fit,
    unfit_weights,
)
from mmlang3d.zoo.settings import (
    GENERATED_KEY,
    SETTINGS_KEY,
    as_plain_data,
    check_same_model,
    settings_of,
)


@HOOKS.register_module()
class SafeCheckpointHook(LateRemovalCheckpointHook):
    """``CheckpointHook``, but an old checkpoint goes only once its successor is on the disk."""


class CheckpointContentHook(Hook):
    """Writes our keys into each checkpoint, and holds a loaded one against the run."""

    priority = "LOWEST"  # so that it covers what other hooks have added

    def __init__(self) -> None:
        self._started_from_generated = True

    def before_train(self, runner: Any) -> None:
        if is_main_process():
            for leftover in Path(runner.work_dir).glob(".*.pth.*.partial"):
                leftover.unlink()  # of a run that was killed while it saved

    def after_load_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        if is_training(runner) and not is_resuming(runner):
            classes = metainfo_of(built_dataset(runner)).get("classes", ())
            adapt_checkpoint(checkpoint, bare_model(runner), classes)
            for module in bare_model(runner).modules():
                if isinstance(module, GrowsWhenFineTuned):
                    module.prepare_for_fine_tuning()

    def after_load_weights(self, runner: Any, checkpoint: dict[str, Any], path: Path) -> None:
        meta, model = checkpoint.get("meta", {}), bare_model(runner)
        self._started_from_generated = meta.get(GENERATED_KEY, False)
        stored = checkpoint.get("state_dict", checkpoint)
        weights = {name.removeprefix("module."): value for name, value in stored.items()}
        # A classifier checks its own class list as it loads.
        if FORMAT_KEY in meta and not isinstance(model, SentenceClassifier):
            check_classes(meta, metainfo_of(built_dataset(runner)), path)
        if is_resuming(runner) or not is_training(runner):
            check_weights_fit(model, weights, path)
            check_same_model(meta, runner.cfg, path)
        elif fresh := _fresh_weights(model, weights):
            if len(fresh) == len(model.state_dict()):
                raise DataError(
                    f"{path} has no weights that fit this model. `mmlang3d zoo import` converts "
                    "those of Vote2Cap-DETR++ and MVT."
                )
            parts = ", ".join(_whole_parts(fresh, list(model.state_dict())))
            logger.info("%s has no weights that fit these, which start afresh: %s", path, parts)

    def before_save_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        roots = data_roots(runner.train_dataloader.dataset)
        is_generated = all(root is not None and holds_generated_rooms(root) for root in roots)
        is_generated |= metainfo_of(runner.train_dataloader.dataset).get("is_generated", False)
        checkpoint["meta"] |= {
            FORMAT_KEY: FORMAT_VERSION,
            "mmlang3d_version": __version__,
            OPTIMIZER_KEY: type(runner.optim_wrapper.optimizer).__name__,
            SETTINGS_KEY: as_plain_data(settings_of(runner.cfg)),
            GENERATED_KEY: is_generated and self._started_from_generated,
        }
        make_plain(checkpoint)


def _fresh_weights(model: nn.Module, stored: dict[str, Tensor]) -> list[str]:
    """Those that do not fit, but for a vocabulary's, which took the stored rows and said so."""

    def has_grown(name: str) -> bool:
        owner, _, own_name = name.rpartition(".")
        module = model.get_submodule(owner)
        if name not in stored or not isinstance(module, GrowsWhenFineTuned):
            return False
        return stored[name].shape[1:] == module.state_dict()[own_name].shape[1:]

    return [name for name in unfit_weights(model, stored) if not has_grown(name)]


def _whole_parts(some: list[str], names: list[str]) -> list[str]:
    """The largest modules, or else tensors, that hold ``some`` of the ``names`` and no others."""

    def holders(name: str) -> list[str]:
        return list(accumulate(name.split("."), "{}.{}".format))

    shared = {holder for name in set(names) - set(some) for holder in holders(name)}
    return sorted({next(part for part in holders(name) if part not in shared) for name in some})


class ResumedValidationHook(Hook):
    """A checkpoint is saved before its validation. So a resumed run repeats that validation, or
    one that was killed during it would never weigh this checkpoint as its best."""

    priority = "LOWEST"

    def before_train(self, runner: Any) -> None:
        loop = runner.train_loop
        by_epoch = isinstance(loop, EpochBasedTrainLoop)
        done, total = (loop.epoch, loop.max_epochs) if by_epoch else (loop.iter, loop.max_iters)
        if (
            done
            and validates(runner)
            and done >= loop.val_begin
            and (done % loop.val_interval == 0 or done == total)
        ):
            runner.val_loop.run()
