"""Two tests of the same rows, side by side."""

from __future__ import annotations

import html
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.stats import bootstrap
from tabulate import tabulate

from mmlang3d.evaluation.rows import ScoredRow, read_scored_rows
from mmlang3d.io.exported_files import check_unedited, exported_path
from mmlang3d.io.spreadsheet import write_csv
from mmlang3d.utils.errors import DataError

from .tables import markdown_table

Pair = tuple[ScoredRow, ScoredRow]

_RESAMPLES = 10_000
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>Two runs compared</title>
<link rel="icon" href="data:,">
<style>
body {{ font: 15px/1.4 sans-serif; margin: 1em; }}
table {{ border-collapse: collapse; }}
td, th {{ border-bottom: 1px solid #ddd; padding: 0.2em 0.8em; text-align: left; }}
</style></head><body>
<h1>Two runs compared</h1>
<p>A is {first}, and B is {second}. The interval comes from resampling whole scans.</p>
{summary}
{sections}
</body></html>
"""


class Difference(NamedTuple):
    """Of one score in one group. ``low`` and ``high`` bound B less A, and need two scans."""

    score: str
    group: str
    rows: int
    scans: int
    a: float
    b: float
    low: float | None
    high: float | None


def paired_rows(first: Path, second: Path) -> list[Pair]:
    """Each row of one test beside the same row of the other, in whatever order the files are."""
    ours, theirs = _by_identity(read_scored_rows(first)), _by_identity(read_scored_rows(second))
    if odd := sorted(ours.keys() ^ theirs.keys()):
        raise DataError(
            f"{first} and {second} were not tested on the same rows: {len(odd)} are in one alone, "
            f"such as {odd[0][1]} of {odd[0][0]}."
        )
    pairs = [(ours[identity], theirs[identity]) for identity in sorted(ours)]
    if not any(a.scores.keys() & b.scores.keys() for a, b in pairs):
        raise DataError(f"{first} and {second} have no score in common.")
    return pairs


def _by_identity(rows: Sequence[ScoredRow]) -> dict[tuple[str, str, int], ScoredRow]:
    """A file of sentences may repeat an id. Such rows pair in the order of their texts."""
    seen: Counter[tuple[str, str]] = Counter()
    found = {}
    for row in sorted(rows, key=lambda row: row.text):
        seen[row.scan_id, row.key] += 1
        found[row.scan_id, row.key, seen[row.scan_id, row.key]] = row
    return found


def differences(pairs: Sequence[Pair], confidence: float = 0.95) -> list[Difference]:
    members = defaultdict(list)
    for a, b in pairs:
        for score in a.scores.keys() & b.scores.keys():
            for group in ("", *a.groups):
                members[score, group].append((a.scan_id, a.scores[score], b.scores[score]))
    found = []
    for (score, group), own in sorted(members.items()):
        scans, ours, theirs = zip(*own, strict=True)
        interval = paired_interval(scans, np.subtract(theirs, ours), confidence)
        means = (fmean(ours), fmean(theirs))
        found.append(
            Difference(score, group or "all", len(own), len(set(scans)), *means, *interval)
        )
    return found


def paired_interval(
    scans: Sequence[str], gains: np.ndarray, confidence: float
) -> tuple[float | None, float | None]:
    """The percentile bootstrap of the mean of ``gains``, one for each row.

    Whole scans are resampled, since the rows about one room succeed or fail together.
    """
    _, places = np.unique(scans, return_inverse=True)
    if places.max() == 0:
        return None, None
    result = bootstrap(
        (np.bincount(places, gains), np.bincount(places)),
        lambda totals, counts, axis: totals.sum(axis) / counts.sum(axis),
        paired=True,
        vectorized=True,
        n_resamples=_RESAMPLES,
        batch=1000,
        confidence_level=confidence,
        method="percentile",
        random_state=np.random.default_rng(0),
    )
    return float(result.confidence_interval.low), float(result.confidence_interval.high)


def write_comparison(first: Path, second: Path, out: Path, confidence: float = 0.95) -> str:
    """Write ``differences.csv`` and ``index.html`` into ``out``, and return a table as Markdown."""
    for name in ("index.html", "differences.csv"):
        check_unedited(out / name)
    pairs = paired_rows(first, second)
    found = differences(pairs, confidence)
    with exported_path(out / "differences.csv") as scratch:
        write_csv(scratch, Difference._fields, found)
    header = ["Score", "Group", "Rows", "A", "B", "B - A", f"{100 * confidence:g}% interval"]
    summary = [
        [
            *(item.score, item.group, item.rows),
            *(f"{item.a:.1f}", f"{item.b:.1f}", f"{item.b - item.a:+.1f}"),
            "one scan" if item.low is None else f"{item.low:+.1f} to {item.high:+.1f}",
        ]
        for item in found
    ]
    differing = [
        (a, b) for a, b in pairs if (a.prediction, a.is_right) != (b.prediction, b.is_right)
    ]
    sections = {
        "Only A is right": [(a, b) for a, b in differing if a.is_right > b.is_right],
        "Only B is right": [(a, b) for a, b in differing if a.is_right < b.is_right],
        "Other differing answers": [(a, b) for a, b in differing if a.is_right == b.is_right],
    }
    page = _PAGE.format(
        first=html.escape(str(first)),
        second=html.escape(str(second)),
        summary=tabulate(summary, header, "html", disable_numparse=True),
        sections="\n".join(_section(title, own) for title, own in sections.items()),
    )
    with exported_path(out / "index.html") as scratch:
        scratch.write_text(page, encoding="utf-8")
    table = markdown_table(header, summary)
    return f"{table}\n\nThe answers differ on {len(differing)} of {len(pairs)} rows."


def _section(title: str, pairs: Sequence[Pair]) -> str:
    header = ["Scan", "Text", "Ground truth", "A", "B", "Groups"]
    rows = [
        [a.scan_id, a.text, a.truth, a.prediction, b.prediction, ", ".join(a.groups)]
        for a, b in pairs
    ]
    table = tabulate(rows, header, "html", disable_numparse=True) if rows else ""
    return f"<h2>{title}: {len(rows)}</h2>\n{table}"
