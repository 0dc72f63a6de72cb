"""How each run of an ablation learned, from the history that training wrote."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from mmlang3d.engine.logging_hooks import HISTORY_FILE, HISTORY_VERSION
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.files import atomic_path


@dataclass
class History:
    """``losses`` and validation ``scores`` are by epoch, which may be a fraction."""

    losses: dict[float, float] = field(default_factory=dict)
    scores: dict[float, dict[str, float]] = field(default_factory=dict)
    cpu_seconds: float = 0.0

    def curve(self, score: str) -> dict[float, float]:
        return {epoch: own[score] for epoch, own in self.scores.items() if score in own}

    def best_epoch(self, score: str) -> float | None:
        """The first at which validation had its highest ``score``; None if it never had one."""
        curve = self.curve(score)
        return max(curve, key=curve.__getitem__, default=None)


def read_history(folder: Path) -> History:
    """Where a resumed run repeats some steps, their last record holds, and all their time."""
    path, history = folder / HISTORY_FILE, History()
    for line in path.read_text(encoding="utf-8").splitlines() if path.is_file() else ():
        with suppress(json.JSONDecodeError):  # a kill may cut a line short
            record = json.loads(line)
            if record["format"] > HISTORY_VERSION:
                raise DataError(f"{path} is of a newer format. Upgrade mmlang3d.")
            history.cpu_seconds += record["cpu_seconds"]
            if "loss" in record:
                history.losses[record["epoch"]] = record["loss"]
            else:
                history.scores[record["epoch"]] = record["scores"]
    return history


def plot_curves(rows: Mapping[str, Sequence[History]], scores: Sequence[str], path: Path) -> Figure:
    """A panel for the loss and for each score; a colour for each row; a line for each seed.

    A star marks each run's best value.
    """
    runs = [history for own in rows.values() for history in own]
    scores = [score for score in scores if any(history.curve(score) for history in runs)]
    figure = Figure((3 + 4.5 * (1 + len(scores)), 4.5), layout="constrained")
    loss_axes, *score_axes = figure.subplots(1, 1 + len(scores), squeeze=False)[0]
    loss_axes.set(title="Training loss", xlabel="Epoch")
    for axes, score in zip(score_axes, scores, strict=True):
        axes.set_xlabel("Epoch")
        axes.set_title(f"Validation {score}", parse_math=False)
    lines = {}
    for number, (name, histories) in enumerate(rows.items()):
        style = {"color": f"C{number % 10}", "linestyle": ("-", "--", ":")[number // 10 % 3]}
        for history in histories:
            if history.losses:
                points = zip(*sorted(history.losses.items()), strict=True)
                (lines[name],) = loss_axes.plot(*points, **style)
            for axes, score in zip(score_axes, scores, strict=True):
                if curve := history.curve(score):
                    best = history.best_epoch(score) or 0
                    axes.plot(*zip(*sorted(curve.items()), strict=True), marker=".", **style)
                    axes.plot(best, curve[best], marker="*", markersize=12, **style)
    legend = figure.legend(lines.values(), lines.keys(), loc="outside right upper")
    for text in legend.get_texts():
        text.set_parse_math(False)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, format="png")
    return figure
