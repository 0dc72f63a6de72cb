"""Train and test each row of an ablation with each seed, through the standard scripts."""

from __future__ import annotations

import fcntl
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from pprint import pformat
from typing import IO, Any

from mmlang3d.io.text import read_json
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import atomic_path
from mmlang3d.utils.log import logger

from .ablation import Variant, folder_name, read_config
from .curves import History, plot_curves, read_history
from .launcher import Launcher
from .tables import write_tables

_PLOTTED_SCORES = 3


@dataclass(frozen=True)
class Run:
    """One row with one seed, under the ablation's work folder ``root``."""

    variant: Variant
    seed: int
    root: Path

    def __str__(self) -> str:
        return f"{self.variant.name}, seed {self.seed}"

    @property
    def folder(self) -> Path:
        return self._folder_of(self.variant.name)

    @property
    def config_file(self) -> Path:
        return self.folder.with_suffix(".py")

    def scores(self) -> dict[str, Any] | None:
        """None until the run has finished."""
        path = self.folder / "metrics.json"
        return read_json(path) if path.is_file() else None

    def history(self) -> History:
        return read_history(self.folder)

    def best_epoch(self, scores: Sequence[str]) -> float | None:
        """By the score that its config keeps checkpoints by, or else the first of ``scores``."""
        history = self.history()
        if not history.scores:
            return None
        hooks = read_config(self.config_file).get("default_hooks") or {}
        kept_by = (hooks.get("checkpoint") or {}).get("save_best")
        names = [str(kept_by), *scores, *next(iter(history.scores.values()))]
        return next((history.best_epoch(name) for name in names if history.curve(name)), None)

    def write_config(self) -> None:
        """Refuses to mix a changed config with what an earlier one has trained or scored."""
        config = self.variant.merged_config()
        config.merge_from_dict({"randomness.seed": self.seed})
        if self.variant.start_from:
            config.load_from = str(self._folder_of(self.variant.start_from))
        has_results = self.scores() is not None or any(self.folder.glob("*.pth"))
        if not (has_results and self.config_file.is_file()):
            with atomic_path(self.config_file) as scratch:
                scratch.write_text(_config_text(config.to_dict()), encoding="utf-8")
        elif self.config_file.read_text(encoding="utf-8") != _config_text(config.to_dict()):
            raise UserError(
                f"{self} ran with another config, which is {self.config_file}. "
                f"Remove {self.folder}, rename the row, or choose another --work-dir."
            )

    def finish(self, launcher: Launcher) -> bool:
        """Do what is left of this run, unless another process is at it. False if a step failed."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "console.log").open("a") as console:
            try:  # the scripts inherit the lock, so it also holds for one that outlives a kill
                fcntl.flock(console, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                logger.info("%s: another process is running it.", self)
                return True
            return self.scores() is not None or self._train_and_test(launcher, console)

    def _train_and_test(self, launcher: Launcher, console: IO[str]) -> bool:
        def succeeds(step: str, command: list[str]) -> bool:
            logger.info("%s: %s\n  $ %s", self, step, shlex.join(command))
            if failed := launcher.run(command, console):
                logger.error("%s failed. %s says why.", self, console.name)
            return not failed

        earlier = self.variant.start_from or self.variant.weights_of
        if earlier and not (self._folder_of(earlier) / "trained").exists():
            logger.info("%s: %s must be trained first.", self, earlier)
            return True
        config, folder = str(self.config_file), str(self.folder)
        weights = self._folder_of(self.variant.weights_of or self.variant.name)
        if not (weights / "trained").exists():
            if not succeeds("training", [*launcher.train(config, folder), "--resume"]):
                return False
            (weights / "trained").touch()
        return succeeds("testing", launcher.test(config, str(weights), folder))

    def _folder_of(self, name: str) -> Path:
        return self.root / folder_name(name) / f"seed_{self.seed}"


def _config_text(config: dict[str, Any]) -> str:
    """mmengine's own dump takes seconds, which every run would pay at every start."""
    return "".join(f"{key} = {pformat(value, sort_dicts=False)}\n" for key, value in config.items())


def finish_runs(runs: Sequence[Run], launcher: Launcher, report: Callable[[], Any]) -> list[Run]:
    """Finish all that can be, calling ``report`` after each. Returns the runs that failed."""
    for run in runs:
        run.write_config()
    failed = []
    for run in runs:
        if run.scores() is None:
            if not run.finish(launcher):
                failed.append(run)
            report()
    return failed


def write_report(runs: Sequence[Run], scores: Sequence[str], root: Path) -> str:
    """Write the tables of the finished runs and the curves of all. Returns the Markdown table."""
    results: dict[str, list[dict[str, Any]]] = {run.variant.name: [] for run in runs}
    best_epochs: dict[str, list[float]] = {name: [] for name in results}
    histories: dict[str, list[History]] = {name: [] for name in results}
    for run in runs:
        histories[run.variant.name].append(run.history())
        if (own := run.scores()) is not None:
            results[run.variant.name].append(own)
            if (epoch := run.best_epoch(scores)) is not None:
                best_epochs[run.variant.name].append(epoch)
    validated = [
        name for own in histories.values() for h in own for s in h.scores.values() for name in s
    ]
    plotted = [name for name in scores if name in validated] or list(dict.fromkeys(validated))
    plot_curves(histories, plotted[:_PLOTTED_SCORES], root / "curves.png")
    return write_tables(results, scores, root, best_epochs)
