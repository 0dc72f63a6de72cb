"""Train a paper's model on real points, row by row, and test its claims. Run it again to resume.

Every row gets its first seed before any gets a second. Epochs and the best row are chosen on train
scans that are set aside; the table's scores are those of the val scans. By default the models have
the papers' own architectures. With --headline or --parts they are CAC-SP and ViewSRD-SP.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from statistics import fmean
from typing import Any

from filelock import FileLock
from real_points_data import write_data_root
from real_points_superpoints import chosen_rows, write_headline, write_parts
from scipy.stats import ttest_ind

from mmlang3d.commands.cli import run_tool
from mmlang3d.evaluation.rows import read_scored_rows
from mmlang3d.experiments.ablation import Variant, read_ablation
from mmlang3d.experiments.launcher import Launcher
from mmlang3d.experiments.runs import Run, finish_runs
from mmlang3d.experiments.tables import markdown_table, spread_of
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import shipped

DECOUPLED_ROW = "With decoupling too"
WITH_POINTS = "accuracy where the target has points"
ONE_EPOCH = ("train_cfg.max_epochs=1", "train_cfg.val_interval=1")
TRIAL_GROUNDING = (*ONE_EPOCH, "model.fusion.num_layers=1")
TRIAL_DETECTION = (*ONE_EPOCH, "model.detector.decoder.num_layers=1")
TRIAL_CAPTIONS = (
    *TRIAL_DETECTION,
    *("model.caption_head.max_length=4", "test_evaluator.0.meteor=False"),
)
# Each row, and one that it should beat.
CLAIMS = (
    ("MVT", "One view"),
    ("With anchor rows and max pooling", "MVT"),
    ("With the text and scene modules", "With anchor rows and max pooling"),
    ("With view tokens", "With the text and scene modules"),
    (DECOUPLED_ROW, "With view tokens"),
    ("Oblique", "Dot product"),
    ("Oblique and Lorentz", "Oblique"),
    ("Oblique and Lorentz", "Lorentz forced uniform"),
    ("Lorentz with learned c and tau", "Oblique and Lorentz"),
    ("Lorentz by negated distance", "Oblique and Lorentz"),
)


@dataclass
class Table:
    """An ablation, with the ``score`` that chooses its epochs and its best row."""

    config: Path
    file: Path
    folder: Path
    score: str
    seeds: int

    def __post_init__(self) -> None:
        self.ablation = read_ablation(self.config, self.file)
        self.rows = {variant.name: variant for variant in self.ablation.variants}

    def run(self, rows: Sequence[str], seeds: int, options: Sequence[str]) -> None:
        words = [self.config, self.file, "--work-dir", self.folder, "--seeds", seeds]
        overrides = ["--cfg-options", *options] if options else []
        _tool("ablate", *words, "--rows", *rows, *overrides)
        (self.folder / "results.md").write_text(self.results(), encoding="utf-8")

    def finished(self, row: str) -> list[Run]:
        runs = (Run(self.rows[row], seed, self.folder) for seed in range(self.seeds))
        return [run for run in runs if run.scores() is not None]

    def held_out(self, row: str) -> list[float]:
        """Of each finished run, at its best epoch."""
        curves = (run.history().curve(self.score) for run in self.finished(row))
        return [max(curve.values()) for curve in curves if curve]

    def best(self, rows: Sequence[str]) -> str:
        return max(rows, key=lambda row: fmean(self.held_out(row)))

    def results(self) -> str:
        scores = {row: [_scores(run) for run in self.finished(row)] for row in self.rows}
        names = [*self.ablation.scores, *([WITH_POINTS] if self.score == "accuracy" else [])]
        header = ["Row", "Seeds", *names, f"Held-out {self.score}", "Core-hours"]
        lines = [
            [
                *(row, len(own), *(spread_of(own, score) for score in names)),
                spread_of([{self.score: value} for value in self.held_out(row)], self.score),
                f"{sum(run.history().cpu_seconds for run in self.finished(row)) / 3600:.2f}",
            ]
            for row, own in scores.items()
            if own
        ]
        values = {row: [run.get(self.score, 0.0) for run in own] for row, own in scores.items()}
        verdicts = [
            f"- {row}, against {other}: {verdict(values[row], values[other])}"
            for row, other in CLAIMS
            if values.get(row) and values.get(other)
        ]
        return "\n".join([markdown_table(header, lines), "", *verdicts, ""])


def _scores(run: Run) -> dict[str, Any]:
    scores = run.scores() or {}
    if "accuracy" in scores:  # in this data, every object but 0 has points
        rows = [row for row in read_scored_rows(run.folder) if not row.key.startswith("object 0 ")]
        scores[WITH_POINTS] = 100 * fmean(row.is_right for row in rows)
    return scores


def verdict(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """By Welch's t-test over the seeds, at 5%."""
    gain = fmean(ours) - fmean(theirs)
    if min(len(ours), len(theirs)) < 2:
        return f"{gain:+.1f}, which needs more seeds."
    if not ttest_ind(ours, theirs, equal_var=False).pvalue < 0.05:
        return f"{gain:+.1f}, which is not significant."
    return f"{gain:+.1f}, so the gain {'holds' if gain > 0 else 'does not hold'} here."


def run_viewsrd(out: Path, seeds: int, trial: bool, only: Sequence[str]) -> Table:
    config = shipped("configs/viewsrd/real_points/viewsrd-points_nr3d.py")
    file = shipped("configs/experiments/viewsrd-real-points.py")
    table = Table(config, file, out / "viewsrd", "accuracy", seeds)
    rows = [name for name, row in table.rows.items() if not (row.start_from or row.weights_of)]
    rows = chosen_rows(rows, only)
    options = TRIAL_GROUNDING if trial else ()
    for count in range(1, seeds + 1):
        for row in rows:
            if row == DECOUPLED_ROW:
                _decouple(out, "nr3d", "referit3d/nr3d.csv", trial)
            table.run([row], count, options)
    if not only:
        best = table.best(rows)
        if best == DECOUPLED_ROW:
            _decouple(out, "scanrefer", "scanrefer/val.json", trial)
        longer = f"{best}, trained longer"
        table.run([longer, f"{longer}, on ScanRefer"], seeds, options)
    return table


def run_cac(out: Path, seeds: int, trial: bool, only: Sequence[str]) -> Table:
    config = shipped("configs/cac/real_points/cac-points_mle.py")
    file = shipped("configs/experiments/cac-real-points.py")
    table = Table(config, file, out / "cac", "CIDEr@0.25", seeds)
    detectors = [name for name, row in table.rows.items() if row.start_from is None]
    captioners = [name for name, row in table.rows.items() if row.start_from in detectors]
    captioners = chosen_rows(captioners, only)
    detectors = [
        name for name in detectors if name in {table.rows[c].start_from for c in captioners}
    ]
    options = TRIAL_CAPTIONS if trial else ()
    for count in range(1, seeds + 1):
        table.run(detectors, count, TRIAL_DETECTION if trial else ())
        table.run(captioners, count, options)
    if not only:
        table.run([f"{table.best(captioners)}, self-critical"], seeds, options)
    return table


def _decouple(out: Path, name: str, file: str, trial: bool) -> None:
    """The target's class is a classifier's guess, so that no ground-truth label reaches a test."""
    cache = out / f"data/srd/{name}.sqlite"
    if cache.with_suffix(".done").exists():
        return
    config = shipped("configs/viewsrd/real_points/target-classifier-points.py")
    classifier = Run(Variant("Target classifier", config), 0, out)
    if finish_runs([classifier], Launcher(), lambda: None):
        raise UserError("The target classifier did not train.")
    srd = shipped(f"configs/viewsrd/srd/srd-{'rules' if trial else 'several-anchors'}.py")
    flags = ("--classifier", classifier.folder, "--cache", cache, "--config", srd)
    _tool("decouple", out / "data" / file, *flags)
    cache.with_suffix(".done").touch()


def _tool(name: str, *words: object) -> None:
    if run_tool(name, list(map(str, words))):
        raise UserError(f"`mmlang3d {name}` did not finish; its output is above.")


PAPERS: dict[str, Callable[[Path, int, bool, Sequence[str]], Table]] = {
    "viewsrd": run_viewsrd,
    "cac": run_cac,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paper", choices=PAPERS)
    parser.add_argument("--out", type=Path, required=True, help="for the data, runs and tables")
    parser.add_argument("--data", type=Path, default=os.environ.get("MMLANG3D_TEST_DATA"))
    parser.add_argument("--seeds", type=int, help="default: 3, or 1 in a trial")
    parser.add_argument("--rows", nargs="+", default=(), help="only these, with no later stage")
    parser.add_argument("--trial", action="store_true", help="only show that each row runs")
    models = parser.add_mutually_exclusive_group()
    models.add_argument("--headline", action="store_true", help="score the -SP model")
    models.add_argument("--parts", action="store_true", help="ablate the -SP model")
    options = parser.parse_args()
    if options.headline and options.rows:
        parser.error("--headline has no rows to choose from")
    if options.data is None:
        parser.error("give --data, or set MMLANG3D_TEST_DATA")
    if options.seeds is not None and options.seeds < 1:
        parser.error("--seeds must be positive")
    out = (options.out / "trial" if options.trial else options.out).absolute()
    out.mkdir(parents=True, exist_ok=True)
    is_dense = options.headline or options.parts
    root = out / ("dense_data" if is_dense else "data")
    os.environ["MMLANG3D_DATA"] = str(root)
    import_module("mmlang3d.plugin")
    try:
        with FileLock(out / "data.lock"):  # both papers may run at once
            write_data_root(options.data, root, options.trial, is_dense)
        settings = (out, options.seeds or (1 if options.trial else 3), options.trial)
        if options.headline:
            print(write_headline(options.paper, *settings))
        elif options.parts:
            print(write_parts(options.paper, *settings, options.rows))
        else:
            table = PAPERS[options.paper](*settings, options.rows)
            print(f"\n{table.folder / 'results.md'}\n\n{table.results()}")
    except UserError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
