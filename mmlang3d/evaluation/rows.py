"""``rows.csv``: how each sentence or described object fared in a test."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

from mmlang3d.io.spreadsheet import unguarded, write_csv
from mmlang3d.io.tables import Row, read_rows
from mmlang3d.utils.errors import DataError

ROWS_FILE = "rows.csv"
FORMAT_VERSION = 1
_TEXTS = ("text", "truth", "prediction")
_REQUIRED = {name: (name,) for name in ("scan_id", "key", "right", "format")}


@dataclass(frozen=True)
class ScoredRow:
    """``key`` names the row within its scan. Over all rows, ``scores`` average to the test's."""

    scan_id: str
    key: str
    text: str
    truth: str
    prediction: str
    is_right: bool
    groups: tuple[str, ...]
    scores: Mapping[str, float]


@runtime_checkable
class ScoresRows(Protocol):
    """A metric that keeps the rows of its last evaluation, for the runner to write."""

    rows: list[ScoredRow]


def write_scored_rows(path: Path, rows: Sequence[ScoredRow]) -> None:
    names = list(dict.fromkeys(name for row in rows for name in row.scores))
    write_csv(
        path,
        ["scan_id", "key", *_TEXTS, "right", "groups", *names, "format"],
        (
            [
                *(row.scan_id, row.key, row.text, row.truth, row.prediction),
                *(int(row.is_right), "; ".join(row.groups)),
                *(row.scores.get(name) for name in names),
                FORMAT_VERSION,
            ]
            for row in rows
        ),
    )


def read_scored_rows(path: Path) -> list[ScoredRow]:
    """From the file, or from the work folder that holds it. Scores' names are in lower case."""
    path = path / ROWS_FILE if path.is_dir() else path
    optional = {name: (name,) for name in (*_TEXTS, "groups")}
    rows = [_scored_row(row) for row in read_rows(path, _REQUIRED, optional)]
    if not rows:
        raise DataError(f"{path} has no rows")
    return rows


def _scored_row(row: Row) -> ScoredRow:
    if (version := _number(row, "format")) != FORMAT_VERSION:
        raise DataError(
            f"{row.place}: format {version:g} is not this release's {FORMAT_VERSION}. "
            "Upgrade mmlang3d."
        )
    cells = {name: unguarded(str(cell)) for name, cell in row.fields.items()}
    names = [name for name in row.record if name == "accuracy" or "@" in name]
    return ScoredRow(
        scan_id=cells["scan_id"],
        key=cells["key"],
        text=cells.get("text", ""),
        truth=cells.get("truth", ""),
        prediction=cells.get("prediction", ""),
        is_right=bool(_number(row, "right")),
        groups=tuple(filter(None, cells.get("groups", "").split("; "))),
        scores={name: _number(row, name) for name in names if row.record[name] != ""},
    )


def _number(row: Row, column: str) -> float:
    try:
        value = float(str(row.record[column]).replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise DataError(f"{row.place}: {column} must be a number, not {row.record[column]!r:.60}")
    return value
