"""Tables of scores, as Markdown, LaTeX and CSV."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

from tabulate import tabulate

from mmlang3d.io.spreadsheet import write_csv
from mmlang3d.utils.errors import DataError, abridged
from mmlang3d.utils.files import atomic_path

# Each row's name, and the scores of each of its finished runs.
Results = Mapping[str, Sequence[Mapping[str, Any]]]

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$]")


class Spread(NamedTuple):
    """Over the seeds. ``std`` is the sample standard deviation, and None for a single seed."""

    mean: float | None
    std: float | None

    def __str__(self) -> str:
        return " ± ".join(f"{value:.1f}" for value in self if value is not None) or "-"


def spread_of(runs: Sequence[Mapping[str, Any]], score: str) -> Spread:
    values = [run[score] for run in runs if score in run]
    return Spread(fmean(values) if values else None, stdev(values) if len(values) > 1 else None)


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Cells stay text, whatever markup they hold."""
    head, *body = [
        [_MARKUP.sub(r"\\\g<0>", " ".join(str(cell).split())) for cell in row]
        for row in (header, *rows)
    ]
    return tabulate(body, head, "github", disable_numparse=True)


def write_tables(
    results: Results,
    scores: Sequence[str],
    folder: Path,
    best_epochs: Mapping[str, Sequence[float]] | None = None,
) -> str:
    """Write ``table.md``, ``table.tex`` and ``table.csv``, and return the first one's text.

    Without ``scores``, every score of the runs is a column. ``best_epochs`` has, for each row, that
    of each seed that validated.
    """
    runs = [run for own in results.values() for run in own]
    known = list(dict.fromkeys(k for run in runs for k, v in run.items() if isinstance(v, float)))
    if all(results.values()) and (absent := [name for name in scores if name not in known]):
        raise DataError(f"No run has the score {absent[0]!r}. They have {abridged(known)}.")
    scores = scores or known
    spreads = {name: [spread_of(own, score) for score in scores] for name, own in results.items()}

    epochs: dict[str, list[str]] = {name: [] for name in results}
    if best_epochs and any(best_epochs.values()):
        epochs = {
            name: [", ".join(f"{e:.4g}" for e in best_epochs[name]) or "-"] for name in results
        }
    last_column = ["Best epoch"] if any(epochs.values()) else []

    header = ["Row", "Seeds", *scores, *last_column]
    rows = [
        [name, str(len(results[name])), *map(str, own), *epochs[name]]
        for name, own in spreads.items()
    ]
    markdown = markdown_table(header, rows)
    # In braces, since LaTeX reads a row's opening bracket or star as part of the break before it.
    latex = tabulate(rows, header, "latex_booktabs", disable_numparse=True)
    latex = re.sub(r"(?m)^ ([\[*])", r" {\1}", latex).replace("±", r"$\pm$")
    for name, text in (("table.md", markdown), ("table.tex", latex)):
        with atomic_path(folder / name) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")
    write_csv(
        folder / "table.csv",
        ["row", "seeds", *(f"{score} {part}" for score in scores for part in Spread._fields)]
        + [title.lower() for title in last_column],
        (
            [
                name,
                len(results[name]),
                *(value for spread in own for value in spread),
                *epochs[name],
            ]
            for name, own in spreads.items()
        ),
    )
    return markdown
