"""Scans that are bare rows of numbers: arrays, ``.bin`` files, and text such as XYZ or PTS.

Nothing in them says what a column means, so each guess is checked against the values.
"""

from __future__ import annotations

import io
import re
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from mmlang3d.io.text import read_text
from mmlang3d.structures.cloud import Cloud
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.limits import check_limit

from .arrays import byte_colors, read_bin, read_npy

_GROUPS = {"points": ("x", "y", "z"), "colors": ("r", "g", "b"), "normals": ("nx", "ny", "nz")}
_LONG_NAMES = {"red": "r", "green": "g", "blue": "b"}
_REMEDY = "Name them with --columns, such as x,y,z,r,g,b,_ where _ is a column to pass over."
_MOST_COLUMNS = 12
_FEWEST_TO_JUDGE = 200  # values
_DARKEST_WHITE = 41  # whole numbers that all stay below this are class ids, not colours
Lines = list[tuple[int, str]]  # each with its number in the file


def column_names(columns: str) -> list[str]:
    """The names in "x,y,z,r,g,b,_", once they are known to make sense."""
    names = [_LONG_NAMES.get(name, name) for name in re.split(r"[\s,;]+", columns.strip().lower())]
    for group in _GROUPS.values():
        counts = {names.count(name) for name in group}
        if counts != {1} and (counts != {0} or group[0] == "x"):
            raise UserError(f"--columns must name each of {', '.join(group)} once, not {columns!r}")
    return names


def cloud_of_rows(rows: np.ndarray, place: object, columns: str | None = None) -> Cloud:
    """From (N, C) numbers. Without ``columns``, they are xyz and then whatever they look like."""
    if rows.ndim != 2 or rows.shape[1] < 3 or (rows.shape[1] > _MOST_COLUMNS and not columns):
        raise DataError(
            f"{place}: expected one row of xyz and its colour for each point, "
            f"found shape {rows.shape}"
        )
    check_limit(len(rows), "points", place)
    names = column_names(columns) if columns else _likely_names(rows, place)
    if len(names) != rows.shape[1]:
        raise DataError(f"{place}: has {rows.shape[1]} columns, but --columns names {len(names)}")
    parts = {
        key: rows[:, [names.index(name) for name in group]]
        for key, group in _GROUPS.items()
        if group[0] in names
    }
    if "colors" in parts:
        is_there = np.isfinite(parts["points"]).all(axis=1, keepdims=True)
        parts["colors"] = byte_colors(np.where(is_there, parts["colors"], 0), place)
    cloud = Cloud(parts["points"], parts.get("colors"), parts.get("normals"))
    if columns or "_" not in names:
        return cloud
    return replace(
        cloud, warnings=(f"Its columns are read as {','.join(names)}. If they are not: {_REMEDY}",)
    )


def _likely_names(rows: np.ndarray, place: object) -> list[str]:
    rows, count = rows[:: 1 + len(rows) // 50_000], rows.shape[1]
    rows = rows[np.isfinite(rows).all(axis=1)].astype(np.float64)
    if count > 3 and _starts_with_ids(rows):
        return ["_", *_likely_names(rows[:, 1:], place)]
    names = ["x", "y", "z", *["_"] * (count - 3)]
    starts = range(3, count - 2)
    normals = next((at for at in starts if _are_normals(rows[:, at : at + 3])), None)
    free = [at for at in starts if normals is None or abs(at - normals) > 2]
    fits = [at for at in free if _are_colors(rows[:, at : at + 3])]
    # Red, green and blue go together far more than any other three columns.
    colors = min(fits, key=lambda at: _discord(rows[:, at : at + 3]) + 0.02 * at, default=None)
    if count >= 6 and colors is None and normals is None:
        found = f"{rows[:, 3:6].min(initial=np.inf):g} to {rows[:, 3:6].max(initial=-np.inf):g}"
        raise DataError(
            f"{place}: the columns after xyz run from {found}, and look neither like colours "
            f"(0-1, 0-255 or 16 bits) nor like normals. {_REMEDY}"
        )
    for start, group in ((colors, "colors"), (normals, "normals")):
        if start is not None:
            names[start : start + 3] = _GROUPS[group]
    return names


def _starts_with_ids(rows: np.ndarray) -> bool:
    """Whether the first column numbers the points: it is whole and never repeats, unlike x."""
    is_whole = (rows[:, :4] == np.rint(rows[:, :4])).all(axis=0)
    if rows.size < _FEWEST_TO_JUDGE or not is_whole[0] or is_whole[1:].any():
        return False
    return len(np.unique(rows[:, 0])) == len(rows)


def _are_normals(values: np.ndarray) -> bool:
    if not (values < 0).any() or not (np.abs(values) < 2).all():
        return False
    lengths = np.linalg.norm(values, axis=1)
    return bool(((np.abs(lengths - 1) < 0.03) | (lengths == 0)).all())


def _are_colors(values: np.ndarray) -> bool:
    top, is_whole = values.max(initial=0), (values == np.rint(values)).all()
    if values.min(initial=0) < 0 or top > (65535 if is_whole else 255):
        return False
    return bool(top <= 1 or top >= _DARKEST_WHITE or values.size < _FEWEST_TO_JUDGE)


def _discord(values: np.ndarray) -> float:
    return (
        float(np.ptp(values, axis=1).sum() / max(values.max(axis=1).sum(), 1e-9))
        if len(values)
        else 0.0
    )


def read_npy_cloud(path: Path, columns: str | None = None) -> Cloud:
    return cloud_of_rows(read_npy(path), path, columns)


def read_bin_cloud(path: Path, columns: str | None = None) -> Cloud:
    """Rows of float32. MMDetection3D's have six columns, but others write three, four or seven."""
    count = len(column_names(columns)) if columns else _row_length(path)
    size = path.stat().st_size
    if size % (4 * count):
        raise DataError(
            f"{path}: its {size} bytes are not whole rows of {count} float32 values. It is cut "
            f"short, or has other columns. {_REMEDY}"
        )
    cloud = cloud_of_rows(read_bin(path, np.float32, count), path, columns)
    if columns or count == 6 or cloud.warnings:
        return cloud
    return replace(
        cloud,
        warnings=(f"Its values repeat in rows of {count}, and are read so. If not: {_REMEDY}",),
    )


def _row_length(path: Path) -> int:
    """The shortest period that sorts the file's first values into columns as well as any does."""
    from scipy.stats import rankdata  # late: it doubles the time that this package takes to import

    values = np.nan_to_num(np.fromfile(path, np.float32, 60_000))
    if len(values) < _FEWEST_TO_JUDGE:
        return 6
    ranks = rankdata(values) / len(values) - 0.5
    features = np.column_stack([ranks, np.abs(ranks), values == np.rint(values)])
    features = (features - features.mean(0)) / features.std(0).clip(0.05)
    explained = {}
    for length in range(3, _MOST_COLUMNS + 1):
        means = features[: len(features) // length * length].reshape(-1, length, 3).mean(0)
        explained[length] = np.square(means).mean()
    good_enough = 0.9 * max(explained.values()) - 12 / len(values)
    return next(length for length, share in explained.items() if share >= good_enough)


def is_rows_of_numbers(path: Path) -> bool:
    """Whether a text file starts as points do, and not as notes, a list or a camera's matrix."""
    with path.open("rb") as stream:
        lines = stream.read(16_384).replace(b"\0", b"").decode("latin-1").splitlines()[:-1]
    rows = [line for line in lines if re.fullmatch(r"(?i)([-+.\de\s,;\"]|nan)+", line)]
    return sum(len(re.split(r"[\s,;]+", row.strip())) >= 3 for row in rows) >= 20


def read_text_cloud(path: Path, columns: str | None = None) -> Cloud:
    """One point a line. A first line may name the columns, and PTS puts a count before each
    scan."""
    lines = read_text(path).replace('"', "").split("\n")
    numbered = [
        (n, line.strip())
        for n, line in enumerate(lines, 1)
        if not re.fullmatch(r"[\s\d]?\d*\s*|[\s,;]*", line)
    ]
    heading = list(takewhile(_is_heading, (line for _, line in numbered[:100])))
    numbered = numbered[len(heading) :]
    if not numbered:
        raise DataError(f"{path}: holds no points")
    if heading and not columns:
        columns, numbered = _named_columns(heading[-1], numbered, path)
    body = "\n".join(line for _, line in numbered)
    # Where semicolons, tabs or spaces part the numbers, a comma within one is its decimal mark.
    has_decimal_commas = "." not in body and re.search(r"\d,\d+[\s;]+[-+\d]", numbered[0][1])
    body = body.replace(",", "." if has_decimal_commas else " ").replace(";", " ")
    try:
        rows = np.loadtxt(io.StringIO(body), ndmin=2, comments=None)
    except ValueError:
        raise DataError(
            f"{path}, line {_first_odd_line(numbered, body)}: not a row of numbers like the first"
        ) from None
    if not columns and path.suffix.lower() == ".pts" and rows.shape[1] in (4, 7):
        columns = "x,y,z,_,r,g,b" if rows.shape[1] == 7 else "x,y,z,_"
    return cloud_of_rows(rows, path, columns)


def _named_columns(header: str, numbered: Lines, path: Path) -> tuple[str | None, Lines]:
    """The columns that we read, if the ``header`` names x, y and z, and the lines cut down to them.

    The others may hold text, or nothing.
    """
    header = re.sub(r"\(.*?\)|\[.*?\]", "", header.lower()).lstrip("/#% ")  # as in "//X (m)"
    delimiter = next((mark for mark in ";\t," if mark in header and mark in numbered[0][1]), None)
    cells = header.split(delimiter) if delimiter else re.findall(r"\w+", header)
    names = [_LONG_NAMES.get(cell.strip(), cell.strip()) for cell in cells]
    width = len(_cells(numbered[0][1], delimiter))
    fits = width <= len(names) <= (numbered[0][1].count(delimiter) + 1 if delimiter else width)
    if not {"x", "y", "z"} <= set(names) or not (fits or names[0] == "x"):
        return None, numbered
    known = [name for group in _GROUPS.values() for name in group]
    used = [at for at, name in enumerate(names) if name in known]
    for group in _GROUPS.values():
        if {names.count(name) for name in group} not in ({0}, {1}):
            raise DataError(f"{path}: its header must name each of {', '.join(group)} once")
    if width > len(names) or width <= used[-1]:
        raise DataError(f"{path}: has {width} columns, but its header names {len(names)}")
    if len(used) < len(names):
        rows = (_cells(line, delimiter) for _, line in numbered)
        cut = (
            " ".join(row[at] or "?" for at in used) if used[-1] < len(row) <= len(names) else "?"
            for row in rows
        )
        numbered = [(number, line) for (number, _), line in zip(numbered, cut, strict=True)]
    return ",".join(names[at] for at in used), numbered


def _cells(line: str, delimiter: str | None) -> list[str]:
    """A comma is a decimal mark where something else parts the numbers."""
    line = line.rstrip(",; \t")
    if delimiter:
        return line.split(delimiter)
    words = re.split(r",?[\s;]+", line)
    return words if len(words) > 1 else line.split(",")


def _is_heading(line: str) -> bool:
    """A row that is mostly numbers is a point, even with a bad cell, which is then reported."""
    words = [word for word in re.split(r"[\s,;]+", line) if word]
    return 2 * sum(bool(re.fullmatch(r"(?i)[-+]?(\.?\d[-+.\de]*|nan)", w)) for w in words) <= len(
        words
    )


def _first_odd_line(numbered: Lines, body: str) -> int:
    rows = [line.split() for line in body.split("\n")]
    for (number, _), words in zip(numbered, rows, strict=True):
        try:
            np.array(words, dtype=float).reshape(len(rows[0]))
        except ValueError:
            return number
    return numbered[0][0]
