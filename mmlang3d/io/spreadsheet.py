"""CSV files in which text stays text when a spreadsheet opens them."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Sequence
from typing import Any

from mmlang3d.utils.files import PathLike, atomic_path

_FORMULA = r"(?=\s*[=+\-@']|[\t\r])"


def write_csv(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A text that could pass for a formula gets an apostrophe before it."""
    # Excel takes a file for UTF-8 only if it has the byte order mark.
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([_guarded(cell) for cell in row] for row in (header, *rows))


def unguarded(cell: str) -> str:
    """The text that was given to :func:`write_csv`."""
    return re.sub(f"^'{_FORMULA}", "", cell)


def _guarded(cell: Any) -> Any:
    return re.sub(f"^{_FORMULA}", "'", cell) if isinstance(cell, str) else cell
