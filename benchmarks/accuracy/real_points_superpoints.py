"""The headline scores of CAC-SP and ViewSRD-SP on real points, and what their parts are worth."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np

from mmlang3d.evaluation.rows import read_scored_rows
from mmlang3d.experiments.ablation import Variant, read_ablation
from mmlang3d.experiments.comparison import paired_rows
from mmlang3d.experiments.launcher import Launcher
from mmlang3d.experiments.runs import Run, finish_runs, write_report
from mmlang3d.io.text import read_json
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import shipped, write_json

CONFIGS = {
    "CAC-SP": "cac/real_points/cac-sp-points_mle.py",
    "CAC-SP, self-critical": "cac/real_points/cac-sp-points_scst.py",
    "ViewSRD-SP": "viewsrd/real_points/viewsrd-sp-points_nr3d.py",
    "ViewSRD-SP, from raw points": "viewsrd/real_points/viewsrd-sp-points_scanrefer.py",
}
# For each paper: its model, the score by which rows compare, and each row with one it should beat.
PARTS = {
    "cac": (
        "CAC-SP",
        "CIDEr@0.5",
        [
            ("No pre-training", "Dot-product backbone"),
            ("Lorentz context", "No context block"),
            ("Lorentz context", "Dot-product context"),
            ("Dot-product context", "No context block"),
            ("Lorentz by negated distance", "Lorentz context"),
            ("CAC-SP", "No pre-training"),
        ],
    ),
    "viewsrd": (
        "ViewSRD-SP",
        "accuracy",
        [
            ("New grounder", "One view"),
            ("New grounder", "No view tokens"),
            ("New grounder", "No decoupling"),
            ("Pre-trained grounder", "New grounder"),
        ],
    ),
}
_RESAMPLES = 10_000


def trial_overrides(name: str) -> dict[str, Any]:
    short = {"model.caption_head.max_length": 4, "test_evaluator.0.meteor": False}
    return {"train_cfg.max_epochs": 1} | (short if name.startswith("CAC") else {})


def _finished(name: str, seed: int, folder: Path, trial: bool, **row: Any) -> Run:
    config, shared = shipped(f"configs/{CONFIGS[name]}"), trial_overrides(name) if trial else {}
    run = Run(Variant(name, config, shared=shared, **row), seed, folder)
    _finish([run])
    return run


def _finish(runs: Sequence[Run]) -> None:
    finish_runs(runs, Launcher(), lambda: None)
    if open_runs := [run for run in runs if run.scores() is None]:
        raise UserError(f"{open_runs[0]} did not finish. Its folder has the log.")


def _core_hours(*runs: Run) -> float:
    return sum(run.history().cpu_seconds for run in runs) / 3600


def cac_headline(out: Path, seed: int, trial: bool) -> dict[str, float]:
    """The scores are those of ``tools/test.py``, and some also with ``--tta``."""
    first = _finished("CAC-SP", seed, out / "cac", trial)
    last = _finished("CAC-SP, self-critical", seed, out / "cac", trial, start_from="CAC-SP")
    folder = last.folder / "tta"
    if not (folder / "metrics.json").exists():
        command = Launcher().test(str(last.config_file), str(last.folder), str(folder))
        if Launcher().run([*command, "--tta"], sys.stderr):
            raise UserError(f"{last} was not tested with --tta.")
    voted, plain = read_json(folder / "metrics.json"), last.scores() or {}
    names = ("CIDEr@0.5", "mAP@0.5", "CIDEr@0.25", "mAP@0.25")
    scores = {name: plain[name] for name in names}
    scores |= {f"{name} with TTA": voted[name] for name in names}
    scores["CIDEr@0.5 without SCST"] = (first.scores() or {})["CIDEr@0.5"]
    return scores | {"core-hours": _core_hours(first, last)}


def viewsrd_headline(out: Path, seed: int, trial: bool) -> dict[str, float]:
    """The core-hours leave out the detector, which is CAC-SP's."""
    first = _finished("ViewSRD-SP", seed, out / "viewsrd", trial)
    detector = _finished("CAC-SP", seed, out / "cac", trial).folder
    weights = {"model.object_encoder.detector.init_cfg.checkpoint": f"mmlang3d://{detector}"}
    row = {"overrides": weights, "start_from": "ViewSRD-SP"}
    last = _finished("ViewSRD-SP, from raw points", seed, out / "viewsrd", trial, **row)
    scores = {f"ScanRefer Acc@{k}": (last.scores() or {})[f"Acc@{k}"] for k in (0.5, 0.25)}
    nr3d = (first.scores() or {})["accuracy"]
    return {"Nr3D": nr3d, **scores, "core-hours": _core_hours(first, last)}


def write_headline(paper: str, out: Path, seeds: int, trial: bool) -> str:
    """``headline.json`` has the means, and is written again after each seed."""
    measure, by_seed = cac_headline if paper == "cac" else viewsrd_headline, []
    for seed in range(seeds):
        by_seed.append(measure(out, seed, trial))
        means = {key: fmean(scores[key] for scores in by_seed) for key in by_seed[0]}
        write_json(out / paper / "headline.json", means | {"seeds": by_seed}, indent=1)
    lines = [f"{out / paper / 'headline.json'}, over {seeds} seed{'s' * (seeds > 1)}"]
    for key, mean in means.items():
        spread = f" ± {stdev(scores[key] for scores in by_seed):.2f}" if seeds > 1 else ""
        lines.append(f"  {key:<32}{mean:.2f}{spread}")
    return "\n".join(lines)


def chosen_rows(rows: list[str], only: Sequence[str]) -> list[str]:
    """Those that ``--rows`` names, or all without it."""
    if unknown := [name for name in only if name not in rows]:
        raise UserError(f"There is no row {unknown[0]!r}. Choose from: {'; '.join(rows)}")
    return [name for name in rows if name in only or not only]


def write_parts(paper: str, out: Path, seeds: int, trial: bool, only: Sequence[str]) -> str:
    """Every row gets its first seed before any gets a second."""
    model, score, claims = PARTS[paper]
    files = (f"configs/{CONFIGS[model]}", f"configs/experiments/{paper}-sp-parts.py")
    config, file = map(shipped, files)
    ablation = read_ablation(config, file)
    rows = {row.name: row for row in ablation.variants}
    chosen = chosen_rows(list(rows), only)
    needed = {*chosen, *(rows[name].weights_of for name in chosen)}
    runs = {
        name: [_run_of(model, row, seed, out / paper, trial) for seed in range(seeds)]
        for name, row in rows.items()
        if name in needed
    }
    ordered = [run for same_seed in zip(*runs.values(), strict=True) for run in same_seed]
    _finish(ordered)
    (out / paper / "parts").mkdir(exist_ok=True)
    lines = [write_report(ordered, ablation.scores, out / paper / "parts"), ""]
    for row, other in claims:
        if row in runs and other in runs:
            gain, low, high = paired_gain(_gains(runs[other], runs[row], score))
            lines.append(f"- {row}, against {other}: {gain:+.1f} ({low:+.1f} to {high:+.1f})")
    (out / paper / "parts/claims.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return "\n".join(lines)


def _run_of(model: str, row: Variant, seed: int, folder: Path, trial: bool) -> Run:
    """A frozen detector is that of this seed's ``model``, which trains first if it has not."""
    overrides = {**row.overrides, **(trial_overrides(model) if trial else {})}
    if overrides.get("model.freeze_detector"):
        detector = _finished(model, seed, folder, trial).folder
        overrides["model.detector.init_cfg.checkpoint"] = f"mmlang3d://{detector}"
    return Run(replace(row, overrides=overrides), seed, folder)


def _gains(first: Sequence[Run], second: Sequence[Run], score: str) -> np.ndarray:
    """(seeds, scans, 2): the sum of the rows' gains in ``score``, and how many rows there are."""
    scans = sorted({row.scan_id for row in read_scored_rows(first[0].folder)})
    table = np.zeros((len(first), len(scans), 2))
    score = score.lower()  # as the rows are read
    for seed, (a, b) in enumerate(zip(first, second, strict=True)):
        for ours, theirs in paired_rows(a.folder, b.folder):
            table[seed, scans.index(ours.scan_id)] += (theirs.scores[score] - ours.scores[score], 1)
    return table


def paired_gain(table: np.ndarray) -> tuple[float, float, float]:
    """The mean gain of a row, and its 95% interval by resampling both the scans and the seeds."""
    rng = np.random.default_rng(0)
    seeds, scans = (rng.multinomial(n, [1 / n] * n, _RESAMPLES) for n in table.shape[:2])
    sums, counts = np.einsum("ra,rb,abk->kr", seeds, scans, table)
    low, high = np.percentile(sums / counts, (2.5, 97.5))
    return table[..., 0].sum() / table[..., 1].sum(), low, high
