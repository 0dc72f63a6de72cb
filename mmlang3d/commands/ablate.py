"""Train and test each row of an ablation with several seeds. Run it again to resume."""

from __future__ import annotations

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="mmlang3d ablate", description=__doc__)
    parser.add_argument("config", type=Path, help="the config that the rows change")
    parser.add_argument("ablation", type=Path, help="the file of named overrides")
    parser.add_argument("--seeds", type=int, default=3, help="how many; default: %(default)s")
    parser.add_argument("--work-dir", type=Path, help="default: work_dirs/ABLATION")
    parser.add_argument("--rows", nargs="+", metavar="NAME", help="run only these rows")
    parser.add_argument(
        "--cfg-options",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help="overrides for every row, as in training; a row's own win over them",
    )
    parser.add_argument("--gpus", type=int, help="launch this many processes for each run")
    parser.add_argument("--partition", help="launch through Slurm, on this partition")
    parser.add_argument("--dry-run", action="store_true", help="only list the runs that are left")
    options = parser.parse_args(arguments)
    if options.seeds < 1 or (options.gpus is not None and options.gpus < 1):
        parser.error("--seeds and --gpus must be positive")
    import_module("mmlang3d.plugin")  # a config may inherit one of ours by `mmlang3d::`
    from mmengine import DictAction

    from mmlang3d.experiments.ablation import read_ablation
    from mmlang3d.experiments.launcher import Launcher
    from mmlang3d.experiments.runs import Run, finish_runs, write_report

    if os.getcwd() not in sys.path:  # for a config's custom_imports
        sys.path.append(os.getcwd())
    DictAction([], "overrides")(parser, options, options.cfg_options)
    ablation = read_ablation(options.config, options.ablation, options.overrides)
    names = [variant.name for variant in ablation.variants]
    if unknown := set(options.rows or ()) - set(names):
        parser.error(f"{options.ablation} has no row {min(unknown)!r}; it has {names}")
    root = options.work_dir or Path("work_dirs", options.ablation.stem)
    # Seed by seed, so that the table has every row early.
    runs = [
        Run(variant, seed, root) for seed in range(options.seeds) for variant in ablation.variants
    ]
    chosen = [run for run in runs if run.variant.name in (options.rows or names)]
    if options.dry_run:
        print("\n".join(str(run) for run in chosen if run.scores() is None))
        return 0

    def report() -> str:
        return write_report(runs, ablation.scores, root)

    failed = finish_runs(chosen, Launcher(options.gpus, options.partition), report)
    print(f"{report()}\n\n{root} has the table as table.md, .tex and .csv, and curves.png.")
    if left := [run for run in chosen if run.scores() is None]:
        print(f"{len(left)} runs are not finished, of which {len(failed)} failed.")
    return int(bool(left))
