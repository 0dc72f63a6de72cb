"""Train and test each row of an ablation with several seeds. Run it again to resume."""

from __future__ import annotations

import argparse
from importlib import import_module
from pathlib import Path


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="mmlang3d ablate", description=__doc__)
    parser.add_argument("config", type=Path, help="the config that the rows change")
    parser.add_argument("ablation", type=Path, help="the file of named overrides")
    parser.add_argument("--seeds", type=int, default=3, help="how many; default: %(default)s")
    parser.add_argument("--work-dir", type=Path, help="default: work_dirs/ABLATION")
    parser.add_argument("--rows", nargs="+", metavar="NAME", help="run only these rows")
    parser.add_argument("--gpus", type=int, help="launch this many processes for each run")
    parser.add_argument("--partition", help="launch through Slurm, on this partition")
    parser.add_argument("--dry-run", action="store_true", help="only list the runs that are left")
    options = parser.parse_args(arguments)
    if options.seeds < 1 or (options.gpus is not None and options.gpus < 1):
        parser.error("--seeds and --gpus must be positive")
    import_module("mmlang3d.plugin")  # a config may inherit one of ours by `mmlang3d::`
    from mmlang3d.experiments.ablation import read_ablation
    from mmlang3d.experiments.runs import Launcher, Run, finish_runs
    from mmlang3d.experiments.tables import write_tables

    ablation = read_ablation(options.config, options.ablation)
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
        results: dict[str, list[dict[str, float]]] = {name: [] for name in names}
        for run in runs:
            if (scores := run.scores()) is not None:
                results[run.variant.name].append(scores)
        return write_tables(results, ablation.scores, root)

    failed = finish_runs(chosen, Launcher(options.gpus, options.partition), report)
    print(f"{report()}\n\nThe table is in {root}, as table.md, table.tex and table.csv.")
    if left := [run for run in chosen if run.scores() is None]:
        print(f"{len(left)} runs are not finished, of which {len(failed)} failed.")
    return int(bool(left))
